#include "formats/hdf5/file.h"

#include <algorithm>

#include "base/excerpt.h"
#include "base/mapped_file.h"
#include "tensor/access.h"

namespace tercel {

// Weights hardly compress, so a file that unpacks to more than this holds something else.
Hdf5File::Hdf5File(std::span<const std::byte> bytes)
    : image_(bytes),
      unread_bytes_(bytes.size()),
      most_unpacked_bytes_((uint64_t{256} << 20) + 4 * uint64_t{bytes.size()}) {}

const Hdf5Object& Hdf5File::object_at(uint64_t address) {
  const auto found = objects_.find(address);
  if (found != objects_.end()) return found->second;
  return objects_.emplace(address, read_hdf5_object(image_, address)).first->second;
}

const Hdf5Object* Hdf5File::find(const Hdf5Object& group, std::string_view path) {
  const Hdf5Object* object = &group;
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(name.size() + 1, path.size()));
    if (name.empty() || name == ".") continue;
    const auto link = object->links.find(name);
    if (link == object->links.end()) return nullptr;
    if (!link->second) fail_hdf5_feature(fmt::format("makes {} a link to elsewhere", quoted_excerpt(name)));
    object = &object_at(*link->second);
  }
  return object;
}

const Hdf5Object& Hdf5File::open(const Hdf5Object& group, std::string_view path) {
  if (const Hdf5Object* object = find(group, path)) return *object;
  fail_damaged_hdf5(
      fmt::format("{} is missing from the group at byte {}", quoted_excerpt(path), group.header.start()));
}

Hdf5Datatype Hdf5File::datatype_of(const Hdf5Message& message) {
  if (!message.is_shared) return read_hdf5_datatype(message.body);
  const Hdf5Object& named = object_at(named_type_address(message.body));
  return read_hdf5_datatype(named.message(Hdf5MessageType::Datatype, "datatype").own_body());
}

void Hdf5File::count_read(uint64_t bytes, const Hdf5Cursor& place) {
  place.require(bytes <= unread_bytes_, "is used so often that the contents come to more than the file");
  unread_bytes_ -= bytes;
}

std::vector<std::string> Hdf5File::texts(const Hdf5Object& object, std::string_view name) {
  const auto found = object.attributes.find(name);
  object.header.require(found != object.attributes.end(), "has no attribute '{}'", name);
  const Hdf5Attribute& attribute = found->second;
  const uint64_t count = saturating_product(read_hdf5_dataspace(attribute.dataspace.own_body()).sizes);
  if (count == 0) return {};  // An empty list has the type float64.
  const Hdf5Datatype type = datatype_of(attribute.datatype);
  attribute.datatype.body.require(type.element == DataType::String, "says that '{}' is not text", name);

  Hdf5Cursor elements = Hdf5Cursor(attribute.data).part(saturating_mul(count, type.size));
  count_read(elements.left(), elements);
  std::vector<std::string> all;
  while (elements.left() > 0) {
    std::string_view one;
    if (type.has_variable_length) {
      one = global_heap_.text(image_, elements.part(type.size, "string"));
      count_read(one.size(), elements);
    } else {
      one = as_text(elements.take(type.size));
    }
    all.emplace_back(one.substr(0, one.find('\0')));
  }
  return all;
}

std::optional<std::string> Hdf5File::text(const Hdf5Object& object, std::string_view name) {
  if (!object.attributes.contains(name)) return std::nullopt;
  std::vector<std::string> all = texts(object, name);
  object.header.require(all.size() == 1, "has {} texts as '{}', not one", all.size(), name);
  return std::move(all.front());
}

void Hdf5File::count_unpacked(const Hdf5Dataset& dataset, const Hdf5Cursor& place) {
  const uint64_t stored = dataset.stored_bytes();
  count_read(stored, place);
  // Narrow numbers are going to be widened, and a chunk may be far larger than its part of the data set.
  const uint64_t count = saturating_product(dataset.shape);
  const uint64_t bytes = std::max(saturating_mul(count, std::max<uint64_t>(dataset.type.size, sizeof(float))),
                                  saturating_mul(dataset.chunks.written.size(), dataset.chunks.bytes));
  if (bytes > most_unpacked_bytes_ - unpacked_bytes_) {
    place.require(count / kBestHdf5Compression <= stored, "declares more numbers than it holds");
    fail(ErrorCode::Unsupported,
         "the weights unpack to more than {} MB, the limit for a file of this size; save them without "
         "compression",
         most_unpacked_bytes_ >> 20);
  }
  unpacked_bytes_ += bytes;
}

std::optional<Tensor> Hdf5File::numbers(const Hdf5Object& object) {
  const Hdf5Datatype type = datatype_of(object.message(Hdf5MessageType::Datatype, "datatype"));
  if (type.element == DataType::Undefined || type.element == DataType::String) return std::nullopt;
  if (!datasets_.contains(&object)) datasets_.emplace(&object, locate_hdf5_dataset(image_, object, type));
  const Hdf5Dataset& dataset = datasets_.at(&object);
  count_unpacked(dataset, object.header);
  Tensor tensor = TensorAccess::allocate(type.element, Shape(dataset.shape.begin(), dataset.shape.end()));
  if (tensor.size() > 0)
    unpack_hdf5_dataset(dataset, {static_cast<std::byte*>(tensor.mutable_data()), tensor.byte_size()});
  return tensor;
}

}  // namespace tercel
