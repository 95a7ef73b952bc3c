#include "formats/keras/files/hdf5_file.h"

#include <hdf5.h>

#include <array>
#include <cstring>

#include "base/arithmetic.h"
#include "base/fork.h"
#include "base/mapped_file.h"
#include "tensor/access.h"
#include "tensor/shape.h"

namespace tercel {
namespace {

static_assert(std::is_same_v<hid_t, int64_t>, "HDF5 1.10 or newer is needed");

ForkSafeMutex& hdf5_mutex() {
  static ForkSafeMutex mutex;
  return mutex;
}

[[noreturn]] void fail_damaged_hdf5(std::string_view cause) {
  fail(ErrorCode::InvalidModel, "the HDF5 data is cut short or damaged ({}); copy or save the model again",
       cause);
}

[[noreturn]] void fail_hdf5_feature(std::string_view feature) {
  fail(ErrorCode::Unsupported, "it {}, which Keras never does; save the model again with model.save()",
       feature);
}

/// Passes on a call's result, unless it is negative.
template <class Result>
Result hdf5_checked(Result result) {
  if (result >= 0) return result;
  std::array<char, 128> cause{"no cause given"};
  const H5E_walk2_t note_innermost = [](unsigned depth, const H5E_error2_t* error, void* text) {
    if (depth == 0) *static_cast<hid_t*>(text) = error->min_num;
    return 0;
  };
  hid_t message = -1;
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_innermost, &message);
  if (message >= 0) H5Eget_msg(message, nullptr, cause.data(), cause.size());
  fail_damaged_hdf5(cause.data());
}

/// The library copies an image several times, unless these make each copy the original. It only reads it.
H5FD_file_image_callbacks_t hdf5_in_place_callbacks(void* image) {
  return {.image_malloc = [](size_t, H5FD_file_image_op_t, void* original) { return original; },
          .image_memcpy = [](void* to, const void*, size_t, H5FD_file_image_op_t, void*) { return to; },
          .image_realloc = [](void*, size_t, H5FD_file_image_op_t, void*) -> void* { return nullptr; },
          .image_free = [](void*, H5FD_file_image_op_t, void*) { return 0; },
          .udata_copy = [](void* original) { return original; },
          .udata_free = [](void*) { return 0; },
          .udata = image};
}

Hdf5Handle open_hdf5_image(std::span<const std::byte> bytes) {
  if (!is_hdf5(bytes)) fail_damaged_hdf5("its signature is missing");
  void* image = const_cast<std::byte*>(bytes.data());
  H5FD_file_image_callbacks_t callbacks = hdf5_in_place_callbacks(image);
  const Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS));
  hdf5_checked(H5Pset_fapl_core(access.id(), 1, false));
  hdf5_checked(H5Pset_file_image_callbacks(access.id(), &callbacks));
  hdf5_checked(H5Pset_file_image(access.id(), image, bytes.size()));
  // An image needs a name that no file has.
  return Hdf5Handle(H5Fopen("/dev/null/image", H5F_ACC_RDONLY, access.id()));
}

std::vector<std::string> read_variable_texts(const Hdf5Handle& attribute, const Hdf5Handle& stored_type,
                                             size_t count) {
  const Hdf5Handle type(H5Tcopy(H5T_C_S1));
  hdf5_checked(H5Tset_size(type.id(), H5T_VARIABLE));
  hdf5_checked(H5Tset_cset(type.id(), H5Tget_cset(stored_type.id())));
  std::vector<char*> pointers(count);
  hdf5_checked(H5Aread(attribute.id(), type.id(), static_cast<void*>(pointers.data())));
  std::vector<std::string> texts;
  for (char* pointer : pointers) {
    texts.emplace_back(pointer == nullptr ? "" : pointer);
    H5free_memory(pointer);
  }
  return texts;
}

/// The longest text has no terminator.
std::vector<std::string> read_padded_texts(const Hdf5Handle& attribute, const Hdf5Handle& type,
                                           size_t count) {
  const size_t width = H5Tget_size(type.id());
  std::string all(count * width, '\0');
  hdf5_checked(H5Aread(attribute.id(), type.id(), all.data()));
  std::vector<std::string> texts;
  for (size_t i = 0; i < count; ++i) texts.emplace_back(&all[i * width], strnlen(&all[i * width], width));
  return texts;
}

/// Elements are read as they are stored, so that the library converts nothing by a damaged description.
DataType hdf5_element_type(const Hdf5Handle& type) {
  const std::array<std::pair<hid_t, DataType>, 4> plain{{{H5T_IEEE_F32LE, DataType::Float32},
                                                         {H5T_IEEE_F64LE, DataType::Float64},
                                                         {H5T_STD_I32LE, DataType::Int32},
                                                         {H5T_STD_I64LE, DataType::Int64}}};
  for (const auto& [id, element] : plain) {
    if (H5Tequal(type.id(), id) > 0) return element;
  }
  const H5T_class_t kind = H5Tget_class(type.id());
  const bool is_short = H5Tget_size(type.id()) == 2;
  if (kind == H5T_OPAQUE && is_short) return DataType::BFloat16;  // NumPy has no such type to tell h5py of.
  if (kind != H5T_FLOAT) return DataType::Undefined;
  constexpr size_t kHalfExponentBias = 15;
  if (!is_short || H5Tget_order(type.id()) != H5T_ORDER_LE || H5Tget_ebias(type.id()) != kHalfExponentBias) {
    fail_hdf5_feature("stores numbers in an unusual format");
  }
  return DataType::Float16;
}

/// How many times larger than their stored bytes the elements can be. Refuses data kept in other files.
uint64_t hdf5_expansion(const Hdf5Handle& data) {
  constexpr uint64_t kDeflateExpansion = 1032;
  const Hdf5Handle layout(H5Dget_create_plist(data.id()));
  if (H5Pget_layout(layout.id()) == H5D_VIRTUAL || H5Pget_external_count(layout.id()) != 0) {
    fail_hdf5_feature("keeps its data in another file");
  }
  const int filters = hdf5_checked(H5Pget_nfilters(layout.id()));
  bool is_deflated = false;
  for (int i = 0; i < filters; ++i) {
    const H5Z_filter_t filter =
        H5Pget_filter2(layout.id(), i, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
    if (filter != H5Z_FILTER_DEFLATE && filter != H5Z_FILTER_SHUFFLE && filter != H5Z_FILTER_FLETCHER32) {
      fail_hdf5_feature(fmt::format("is packed with HDF5 filter {}", filter));
    }
    if (filter == H5Z_FILTER_DEFLATE && std::exchange(is_deflated, true))
      fail_hdf5_feature("is compressed twice");
  }
  return filters > 0 ? kDeflateExpansion : 1;
}

Shape hdf5_shape(const Hdf5Handle& data) {
  const Hdf5Handle space(H5Dget_space(data.id()));
  if (H5Sget_simple_extent_type(space.id()) == H5S_NULL) return {0};
  std::vector<hsize_t> sizes(hdf5_checked(H5Sget_simple_extent_ndims(space.id())));
  hdf5_checked(H5Sget_simple_extent_dims(space.id(), sizes.data(), nullptr));
  return {sizes.begin(), sizes.end()};
}

/// The library unpacks a whole chunk, which may be far larger than its data set.
Shape hdf5_chunk_shape(const Hdf5Handle& data) {
  const Hdf5Handle layout(H5Dget_create_plist(data.id()));
  if (H5Pget_layout(layout.id()) != H5D_CHUNKED) return {0};
  std::array<hsize_t, H5S_MAX_RANK> sizes{};
  const int rank = hdf5_checked(H5Pget_chunk(layout.id(), H5S_MAX_RANK, sizes.data()));
  return {sizes.begin(), sizes.begin() + std::min(rank, H5S_MAX_RANK)};
}

/// Weights hardly compress, so a file that unpacks to more than this holds something else.
uint64_t hdf5_unpacking_limit(uint64_t file_bytes) { return (uint64_t{256} << 20) + 4 * file_bytes; }

bool fits_in_bytes(const Shape& shape, DataType type, uint64_t limit) {
  uint64_t bytes = element_size(type);
  for (const int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(bytes, size, &bytes)) return false;
  }
  return bytes <= limit;
}

}  // namespace

bool is_hdf5(std::span<const std::byte> bytes) { return as_text(bytes).starts_with("\x89HDF"); }

Hdf5Handle::Hdf5Handle(int64_t id) : id_(hdf5_checked(id)) {}

Hdf5Handle::~Hdf5Handle() {
  if (id_ >= 0) H5Idec_ref(id_);
}

Hdf5File::LibraryLock::LibraryLock() : lock_(hdf5_mutex()) {
  // Printing stays off, or the library would complain at exit of what a damaged file made it leak.
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  H5PLget_loading_state(&plugin_state_);
  H5PLset_loading_state(0);
}

Hdf5File::LibraryLock::~LibraryLock() { H5PLset_loading_state(plugin_state_); }

Hdf5File::Hdf5File(std::span<const std::byte> bytes)
    : file_(open_hdf5_image(bytes)),
      size_(bytes.size()),
      unread_bytes_(size_),
      unpacked_bytes_left_(hdf5_unpacking_limit(size_)) {}

/// Goes one link at a time, because the library would follow any kind.
std::optional<Hdf5Handle> Hdf5File::find(const std::string& path) const {
  Hdf5Handle object(H5Oopen(file_.id(), "/", H5P_DEFAULT));
  for (size_t start = 0; start < path.size();) {
    const size_t end = std::min(path.find('/', start), path.size());
    const std::string name = path.substr(start, end - start);
    start = end + 1;
    if (name.empty()) continue;
    if (hdf5_checked(H5Lexists(object.id(), name.c_str(), H5P_DEFAULT)) == 0) return std::nullopt;
    H5L_info_t link;
    hdf5_checked(H5Lget_info(object.id(), name.c_str(), &link, H5P_DEFAULT));
    if (link.type != H5L_TYPE_HARD) fail_hdf5_feature(fmt::format("makes '{}' a link to elsewhere", name));
    object = Hdf5Handle(H5Oopen(object.id(), name.c_str(), H5P_DEFAULT));
  }
  return object;
}

Hdf5Handle Hdf5File::open(const std::string& path) const {
  std::optional<Hdf5Handle> object = find(path);
  if (!object) fail_damaged_hdf5(fmt::format("'{}' is missing", path));
  return std::move(*object);
}

bool Hdf5File::has_attribute(const std::string& path, const std::string& name) const {
  return hdf5_checked(H5Aexists(open(path).id(), name.c_str())) > 0;
}

std::vector<std::string> Hdf5File::texts(const std::string& path, const std::string& name) const {
  const Hdf5Handle attribute(H5Aopen(open(path).id(), name.c_str(), H5P_DEFAULT));
  const Hdf5Handle space(H5Aget_space(attribute.id()));
  const auto count = static_cast<size_t>(hdf5_checked(H5Sget_simple_extent_npoints(space.id())));
  if (count == 0) return {};  // An empty list has the type float64.
  const Hdf5Handle type(H5Aget_type(attribute.id()));
  if (H5Tget_class(type.id()) != H5T_STRING) fail_damaged_hdf5(fmt::format("'{}' is not text", name));
  if (count > size_ / std::max<size_t>(H5Tget_size(type.id()), 1)) {
    fail_damaged_hdf5(fmt::format("'{}' is larger than the file", name));
  }
  return H5Tis_variable_str(type.id()) > 0 ? read_variable_texts(attribute, type, count)
                                           : read_padded_texts(attribute, type, count);
}

std::optional<std::string> Hdf5File::text(const std::string& path, const std::string& name) const {
  if (!has_attribute(path, name)) return std::nullopt;
  std::vector<std::string> all = texts(path, name);
  if (all.size() != 1) fail_damaged_hdf5(fmt::format("'{}' is not one text", name));
  return std::move(all.front());
}

std::optional<Tensor> Hdf5File::numbers(const std::string& path) {
  try {
    return read_numbers(open(path));
  } catch (const Error& error) {
    rethrow_in(fmt::format("weight '{}'", path), error);
  }
}

std::optional<Tensor> Hdf5File::read_numbers(const Hdf5Handle& data) {
  const uint64_t expansion =
      hdf5_expansion(data);  // First, since even a virtual data set's shape opens files.
  const Hdf5Handle stored_type(H5Dget_type(data.id()));
  const DataType type = hdf5_element_type(stored_type);
  if (type == DataType::Undefined) return std::nullopt;

  const Shape shape = hdf5_shape(data);
  const uint64_t stored = H5Dget_storage_size(data.id());
  if (stored > unread_bytes_ || !fits_in_bytes(shape, type, stored * expansion)) {
    fail_damaged_hdf5("it declares more numbers than it holds");
  }
  const Shape chunk = hdf5_chunk_shape(data);
  if (!fits_in_bytes(shape, type, unpacked_bytes_left_) ||
      !fits_in_bytes(chunk, type, unpacked_bytes_left_)) {
    fail(ErrorCode::Unsupported,
         "the weights unpack to more than {} MB, the limit for a file of this size; save them without "
         "compression",
         hdf5_unpacking_limit(size_) >> 20);
  }
  unread_bytes_ -= stored;
  unpacked_bytes_left_ -= std::max(element_count(shape), element_count(chunk)) * element_size(type);
  Tensor tensor = TensorAccess::allocate(type, shape);
  if (tensor.size() > 0) {
    hdf5_checked(H5Dread(data.id(), stored_type.id(), H5S_ALL, H5S_ALL, H5P_DEFAULT, tensor.mutable_data()));
  }
  return type == DataType::Float32 ? tensor : tensor.cast(DataType::Float32);
}

}  // namespace tercel
