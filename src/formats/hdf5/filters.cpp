#include "formats/hdf5/filters.h"

#include <zlib.h>

#include <algorithm>

#include "formats/hdf5/checksums.h"

namespace tercel {
namespace {

constexpr size_t kFletcherBytes = 4;

std::span<const std::byte> without_fletcher32(std::span<const std::byte> bytes, const Hdf5Cursor& place) {
  place.require(bytes.size() >= kFletcherBytes, "has no room for its checksum");
  const std::span<const std::byte> data = bytes.first(bytes.size() - kFletcherBytes);
  Hdf5Cursor checksum(bytes.last(kFletcherBytes), place.start(), "chunk", place.widths());
  place.require(matches_fletcher32(data, static_cast<std::uint32_t>(checksum.number(kFletcherBytes))),
                "does not match its checksum");
  return data;
}

}  // namespace

std::vector<Hdf5Filter> read_hdf5_filters(Hdf5Cursor message) {
  const uint64_t version = message.byte_in("version", 1, 2);
  const uint64_t count = message.number(1);
  if (version == 1) message.align();
  std::vector<Hdf5Filter> filters;
  while (filters.size() < count) {
    const uint64_t id = message.number(2);
    if (id < 1 || id > 3) fail_hdf5_feature(fmt::format("is packed with HDF5 filter {}", id));
    const auto filter = static_cast<Hdf5Filter>(id);
    if (std::find(filters.begin(), filters.end(), filter) != filters.end()) {
      fail_hdf5_feature(filter == Hdf5Filter::Deflate ? "is compressed twice"
                                                      : fmt::format("applies HDF5 filter {} twice", id));
    }
    filters.push_back(filter);
    const uint64_t name_size = version == 1 ? message.number(2) : 0;
    message.skip(2);                                  // Whether it is optional.
    message.skip(name_size + 4 * message.number(2));  // Its name and settings.
    if (version == 1) message.align();
  }
  return filters;
}

std::span<const std::byte> Hdf5ChunkDecoder::decode(Hdf5Cursor stored, uint64_t skipped) {
  std::span<const std::byte> bytes = stored.take(stored.left());
  for (size_t i = filters_.size(); i-- > 0;) {
    if ((skipped >> i & 1) != 0) continue;
    switch (filters_[i]) {
      case Hdf5Filter::Deflate: bytes = inflated(bytes, stored); break;
      case Hdf5Filter::Shuffle: bytes = unshuffled(bytes); break;
      case Hdf5Filter::Fletcher32: bytes = without_fletcher32(bytes, stored); break;
    }
  }
  stored.require(bytes.size() == chunk_size_, "holds {} bytes, not {}", bytes.size(), chunk_size_);
  return bytes;
}

std::span<const std::byte> Hdf5ChunkDecoder::inflated(std::span<const std::byte> bytes,
                                                      const Hdf5Cursor& place) {
  place.require(chunk_size_ / kBestHdf5Compression <= bytes.size(), "is too short to hold {} bytes",
                chunk_size_);
  inflated_.resize(chunk_size_ + kFletcherBytes);  // The checksum may have been added first.
  auto size = static_cast<uLongf>(inflated_.size());
  const int status =
      uncompress(reinterpret_cast<Bytef*>(inflated_.data()), &size,
                 reinterpret_cast<const Bytef*>(bytes.data()), static_cast<uLong>(bytes.size()));
  if (status == Z_MEM_ERROR) throw std::bad_alloc();
  place.require(status == Z_OK, "does not inflate to {} bytes", chunk_size_);
  return std::span(inflated_).first(size);
}

/// Shuffling puts the first bytes of all elements first, then the second ones, and so on.
std::span<const std::byte> Hdf5ChunkDecoder::unshuffled(std::span<const std::byte> bytes) {
  unshuffled_.assign(bytes.begin(), bytes.end());  // What is less than an element at the end stays.
  const size_t count = bytes.size() / element_size_;
  for (size_t byte = 0; byte < element_size_; ++byte) {
    for (size_t i = 0; i < count; ++i) unshuffled_[i * element_size_ + byte] = bytes[byte * count + i];
  }
  return unshuffled_;
}

}  // namespace tercel
