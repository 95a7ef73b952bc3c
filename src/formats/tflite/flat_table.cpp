#include "formats/tflite/flat_table.h"

#include <flatbuffers/flatbuffers.h>

#include <bit>

#include "base/error.h"
#include "base/mapped_file.h"

namespace tercel {

static_assert(std::endian::native == std::endian::little);

class FlatBuffer {
 public:
  /// Weights may lie past the 2 GB that a FlatBuffer can span.
  explicit FlatBuffer(std::span<const std::byte> all)
      : bytes(all.first(std::min<std::size_t>(all.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1))),
        verifier(at(0), bytes.size(), /*max_depth=*/UINT32_MAX, /*max_tables=*/UINT32_MAX),
        bytes_left((std::size_t{1} << 20) + 4 * bytes.size()) {}

  const std::uint8_t* at(std::size_t position) const {
    return reinterpret_cast<const std::uint8_t*>(bytes.data()) + position;
  }

  std::span<const std::byte> bytes;
  flatbuffers::Verifier verifier;
  std::size_t bytes_left;
};

FlatTable FlatTable::root(std::span<const std::byte> bytes, std::string place) {
  auto buffer = std::make_shared<FlatBuffer>(bytes);
  // The first table is never at 0, so that makes the constructor fail.
  const std::size_t position = buffer->verifier.VerifyOffset(0);
  return {std::move(buffer), position, std::move(place)};
}

FlatTable::FlatTable(std::shared_ptr<FlatBuffer> buffer, std::size_t position, std::string place)
    : buffer_(std::move(buffer)), position_(position), place_(std::move(place)) {
  constexpr std::size_t kUsualTableBytes = 32;
  spend(kUsualTableBytes);
  if (position_ == 0 || !buffer_->verifier.VerifyTableStart(buffer_->at(position_)))
    fail_damaged("it is no valid table");
}

void FlatTable::fail_damaged(std::string_view fault) const {
  fail(ErrorCode::InvalidModel,
       "the file is cut short or damaged ({}, at byte {}: {}); copy or convert it again", place_, position_,
       fault);
}

void FlatTable::fail_field(std::string_view name, std::size_t position) const {
  fail_damaged(fmt::format("its {}, at byte {}, is misaligned or does not fit in the {} bytes that there are",
                           name, position, buffer_->bytes.size()));
}

void FlatTable::spend(std::size_t bytes) const {
  if (bytes > buffer_->bytes_left) {
    fail(
        ErrorCode::Unsupported,
        "{}: the file shares its parts so often that they come to more than four times its size; convert the "
        "model again",
        place_);
  }
  buffer_->bytes_left -= bytes;
}

const std::byte* FlatTable::field(int id, std::string_view name, std::size_t size) const {
  const auto& table = *reinterpret_cast<const flatbuffers::Table*>(buffer_->at(position_));
  const flatbuffers::voffset_t offset =
      table.GetOptionalFieldOffset(flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(id)));
  if (offset == 0) return nullptr;
  if (!buffer_->verifier.VerifyFieldStruct(buffer_->at(position_), offset, size, size))
    fail_field(name, position_ + offset);
  return &buffer_->bytes[position_ + offset];
}

std::size_t FlatTable::follow(std::size_t position, std::string_view name) const {
  const std::size_t distance = buffer_->verifier.VerifyOffset(position);
  if (distance == 0) fail_field(name, position);
  return position + distance;
}

std::optional<std::size_t> FlatTable::target(int id, std::string_view name) const {
  const std::byte* offset = field(id, name, sizeof(flatbuffers::uoffset_t));
  return offset ? std::optional(follow(offset - buffer_->bytes.data(), name)) : std::nullopt;
}

std::span<const std::byte> FlatTable::vector_bytes(int id, std::string_view name,
                                                   std::size_t element_size) const {
  const std::optional<std::size_t> start = target(id, name);
  if (!start) return {};
  std::size_t end = 0;
  if (!buffer_->verifier.VerifyVectorOrString(buffer_->at(*start), element_size, &end))
    fail_field(name, *start);
  return buffer_->bytes.first(end).subspan(*start + sizeof(flatbuffers::uoffset_t));
}

std::string FlatTable::text(int id, std::string_view name) const {
  const std::string_view characters = as_text(bytes(id, name));
  spend(characters.size());
  return std::string(characters);
}

std::optional<FlatTable> FlatTable::table(int id, std::string_view name) const {
  const std::optional<std::size_t> position = target(id, name);
  if (!position) return std::nullopt;
  return FlatTable(buffer_, *position, fmt::format("{}, {}", place_, name));
}

void FlatTable::for_each_table(int id, std::string_view noun,
                               FunctionRef<void(const FlatTable&)> visit) const {
  constexpr std::size_t kOffsetBytes = sizeof(flatbuffers::uoffset_t);
  const std::span<const std::byte> offsets = vector_bytes(id, fmt::format("{} list", noun), kOffsetBytes);
  for (std::size_t i = 0; i < offsets.size() / kOffsetBytes; ++i) {
    const std::string name = fmt::format("{} {}", noun, i);
    visit(FlatTable(buffer_, follow(&offsets[i * kOffsetBytes] - buffer_->bytes.data(), name),
                    fmt::format("{}, {}", place_, name)));
  }
}

}  // namespace tercel
