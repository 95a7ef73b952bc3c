#include "formats/arrays/zip_archive.h"

#include <zip.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <memory>

#include "base/aligned_buffer.h"
#include "base/arithmetic.h"

namespace tercel {
namespace {

/// The record that ends an archive, and is the whole of one without entries.
constexpr std::array<char, 22> kEmptyZip{'P', 'K', 5, 6};

/// Deflate cannot do better than this, so an entry that claims more is refused before it is allocated.
constexpr uint64_t kBestDeflateRatio = 1032;
/// Beyond a size that does no harm, an archive must be about as compressible as real data is.
constexpr uint64_t kAlwaysUnpackedBytes = uint64_t{512} << 20;
constexpr uint64_t kLargestZipRatio = 100;
constexpr uint64_t kMostUnpackedBytes = uint64_t{8} << 30;

template <auto kRelease>
struct ZipRelease {
  void operator()(auto* handle) const { kRelease(handle); }
};
using ZipSource = std::unique_ptr<zip_source_t, ZipRelease<zip_source_free>>;
using ZipHandle = std::unique_ptr<zip_t, ZipRelease<zip_discard>>;
using ZipFile = std::unique_ptr<zip_file_t, ZipRelease<zip_fclose>>;

[[noreturn]] void fail_damaged_zip(std::string_view cause) {
  fail(ErrorCode::InvalidArgument, "the archive is cut short or damaged ({}); copy or save it again", cause);
}

ZipSource zip_source_over(std::string_view bytes) {
  ZipSource source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr));
  if (!source) throw std::bad_alloc();
  return source;
}

ZipHandle open_zip(const ZipSource& source, int flags) {
  zip_error_t error;
  zip_error_init(&error);
  ZipHandle archive(zip_open_from_source(source.get(), flags, &error));
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  if (!archive) fail_damaged_zip(cause);
  zip_source_keep(source.get());  // The archive has taken over the caller's reference.
  return archive;
}

zip_stat_t zip_entry_at(zip_t* archive, zip_int64_t index) {
  zip_stat_t entry;
  if (zip_stat_index(archive, index, 0, &entry) != 0) fail_damaged_zip(zip_strerror(archive));
  return entry;
}

/// Adds up what the entries declare, before any is unpacked. Counting packed bytes stops entries that share
/// them.
void check_zip_sizes(zip_t* archive, uint64_t packed) {
  const uint64_t limit = std::clamp(kLargestZipRatio * packed, kAlwaysUnpackedBytes, kMostUnpackedBytes);
  uint64_t unpacked = limit;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive, 0); ++index) {
    const zip_stat_t entry = zip_entry_at(archive, index);
    const bool is_known_method = entry.comp_method == ZIP_CM_STORE || entry.comp_method == ZIP_CM_DEFLATE;
    if (!is_known_method) continue;  // It is refused by name when its turn comes.
    if (entry.comp_size > packed || entry.size / kBestDeflateRatio > entry.comp_size) {
      fail_damaged_zip(
          fmt::format("it cannot hold the {} bytes that entry '{}' declares", entry.size, entry.name));
    }
    if (entry.size > unpacked) {
      fail(ErrorCode::Unsupported,
           "the archive unpacks to more than {} MB, the limit for one of its size; {}", limit >> 20,
           limit < kMostUnpackedBytes ? "save it without compression" : "split it");
    }
    packed -= entry.comp_size;
    unpacked -= entry.size;
  }
}

SharedBytes unpack_zip_entry(zip_t* archive, const zip_stat_t& entry) {
  if (entry.encryption_method != ZIP_EM_NONE)
    fail(ErrorCode::Unsupported, "it is encrypted; unpack it first");
  if (entry.comp_method != ZIP_CM_STORE && entry.comp_method != ZIP_CM_DEFLATE) {
    fail(ErrorCode::Unsupported, "compression method {} is not supported; use deflate", entry.comp_method);
  }
  const ZipFile file(zip_fopen_index(archive, entry.index, 0));
  if (!file) fail_damaged_zip(zip_strerror(archive));

  // The checksum is compared only by a read that meets the end, so there is room for one byte more.
  const auto buffer = std::make_shared<AlignedBuffer>(entry.size + 1);
  uint64_t filled = 0;
  while (filled < buffer->size()) {
    const zip_int64_t count = zip_fread(file.get(), buffer->data() + filled, buffer->size() - filled);
    if (count < 0) fail_damaged_zip(zip_file_strerror(file.get()));
    if (count == 0) break;
    filled += static_cast<uint64_t>(count);
  }
  if (filled != entry.size)
    fail_damaged_zip(fmt::format("its size is not the {} bytes declared", entry.size));
  return {{buffer->data(), entry.size}, buffer};
}

/// Noon on 1 January 1980. An archive holds local time, so this gives the same bytes in every time zone.
std::time_t fixed_zip_time() {
  std::tm date{};
  date.tm_year = 80;
  date.tm_mday = 1;
  date.tm_hour = 12;
  date.tm_isdst = -1;
  return std::mktime(&date);
}

void add_zip_entry(zip_t* archive, const ZipEntry& entry) {
  constexpr size_t kLongestName = 0xFFFF;
  const auto refuse = [&](std::string_view cause) {
    fail(ErrorCode::InvalidArgument, "cannot put '{}' in an archive: {}", entry.name.substr(0, 200).c_str(),
         cause);
  };
  if (entry.name.size() > kLongestName || entry.name.find('\0') != std::string::npos) {
    refuse("the name is too long, or has a zero byte");
  }
  ZipSource content = zip_source_over(entry.content);
  const zip_int64_t index = zip_file_add(archive, entry.name.c_str(), content.get(), ZIP_FL_ENC_UTF_8);
  if (index < 0) {
    refuse(zip_error_code_zip(zip_get_error(archive)) == ZIP_ER_EXISTS ? "the name is used twice"
                                                                       : "the name is not UTF-8");
  }
  zip_source_keep(content.get());
  if (zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) != 0 ||
      zip_file_set_mtime(archive, index, fixed_zip_time(), 0) != 0) {
    refuse(zip_strerror(archive));
  }
}

void drain_zip_source(zip_source_t* source, ByteSink sink) {
  std::array<std::byte, 16384> chunk;
  zip_int64_t count = zip_source_open(source);
  while (count >= 0 && (count = zip_source_read(source, chunk.data(), chunk.size())) > 0) {
    sink(std::span(chunk).first(count));
  }
  if (count < 0) fail(ErrorCode::Internal, "libzip failed: {}", zip_error_strerror(zip_source_error(source)));
}

}  // namespace

bool is_zip(std::span<const std::byte> bytes) {
  return as_text(bytes).starts_with("PK\3\4") || as_text(bytes).starts_with("PK\5\6");
}

void for_each_zip_entry(std::span<const std::byte> bytes,
                        FunctionRef<void(std::string_view, const SharedBytes&)> visit) {
  const ZipHandle archive = open_zip(zip_source_over(as_text(bytes)), ZIP_RDONLY);
  check_zip_sizes(archive.get(), bytes.size());
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    const zip_stat_t entry = zip_entry_at(archive.get(), index);
    const std::string_view name = entry.name;
    if (name.ends_with('/')) continue;
    try {
      visit(name, unpack_zip_entry(archive.get(), entry));
    } catch (const Error& error) {
      rethrow_in(fmt::format("entry '{}'", name), error);
    }
  }
}

void write_zip(std::span<const ZipEntry> entries, ByteSink sink) {
  // libzip takes an archive without entries as one to delete.
  if (entries.empty()) return sink(std::as_bytes(std::span(kEmptyZip)));
  size_t bytes = 0;
  for (const ZipEntry& entry : entries) bytes += entry.content.size();
  const MemoryCharge charge(bytes);
  const ZipSource memory = zip_source_over({});
  ZipHandle archive = open_zip(memory, ZIP_TRUNCATE);
  for (const ZipEntry& entry : entries) add_zip_entry(archive.get(), entry);
  zip_t* const closing = archive.release();
  if (zip_close(closing) != 0) {
    archive.reset(closing);
    fail(ErrorCode::Io, "cannot make the archive: {}", zip_strerror(closing));
  }
  drain_zip_source(memory.get(), sink);
}

}  // namespace tercel
