#include "formats/arrays/arrays.h"

#include "base/atomic_file.h"
#include "base/file_pages.h"
#include "formats/arrays/npy.h"
#include "formats/arrays/zip_archive.h"
#include "formats/onnx/foreign_file.h"
#include "formats/onnx/reader.h"
#include "formats/onnx/tensor_proto.h"
#include "formats/recording/file_format.h"
#include "tensor/access.h"
#include "tensor/weights.h"

namespace tercel {
namespace {

constexpr std::string_view kNpyExtension = ".npy";

std::vector<NamedTensor> read_npz(const SharedBytes& file) {
  std::vector<NamedTensor> arrays;
  for_each_zip_entry(file.bytes, [&](std::string_view name, const SharedBytes& content) {
    if (!is_npy(content.bytes)) {
      fail(ErrorCode::InvalidArgument, "it is not a NumPy array; write the archive with numpy.savez");
    }
    if (name.ends_with(kNpyExtension)) name.remove_suffix(kNpyExtension.size());
    arrays.push_back({.name = std::string(name), .tensor = decode_npy(content)});
  });
  return arrays;
}

/// A TensorProto has no signature, so whatever is not NumPy's ends up here.
NamedTensor read_tensor_file(const SharedBytes& file) {
  if (file.bytes.empty() || is_lfs_pointer(file.bytes)) {
    fail(ErrorCode::InvalidArgument, "the file is {}", *foreign_file_text(file.bytes));
  }
  if (const auto name = binary_format_name(as_text(file.bytes)))
    fail(ErrorCode::InvalidArgument, "the file is {}, not an array", *name);
  if (has_model_fields(file.bytes)) fail(ErrorCode::InvalidArgument, "the file is a model, not an array");
  NamedTensor array;
  try {
    array = decode_tensor(file);
  } catch (const Error& error) {
    rethrow_in("expected .npy, .npz or an ONNX tensor (.pb); read as the last, it fails", error);
  }
  if (array.external) {
    fail(ErrorCode::Unsupported, "the tensor's data is in another file; save it with the data inside");
  }
  array.tensor = aligned(array.tensor);
  return array;
}

std::vector<NamedTensor> decode_arrays(const SharedBytes& file) {
  if (is_npy(file.bytes)) return {{.tensor = decode_npy(file)}};
  if (is_zip(file.bytes)) return read_npz(file);
  return {read_tensor_file(file)};
}

}  // namespace

std::vector<NamedTensor> read_arrays(const std::filesystem::path& path) {
  return read_in_place({}, [&](FileReading& reading) {
    const SharedBytes file = reading.open(path);
    try {
      std::vector<NamedTensor> arrays = decode_arrays(file);
      // A run must not see its input change.
      for (NamedTensor& array : arrays) {
        if (is_in_mapped_file(array.tensor.data())) array.tensor = lasting_copy(array.tensor);
      }
      return arrays;
    } catch (const Error& error) {
      rethrow_in(path.string(), error);
    }
  });
}

void write_npz(const std::filesystem::path& path, std::span<const NamedTensor> arrays) {
  std::vector<ZipEntry> entries;
  for (const NamedTensor& array : arrays) {
    try {
      entries.push_back({array.name + std::string(kNpyExtension), encode_npy(array.tensor)});
    } catch (const Error& error) {
      rethrow_in(fmt::format("cannot write '{}' to {}", array.name, path.string()), error);
    }
  }
  AtomicFile file(path);
  write_zip(entries, [&](std::span<const std::byte> bytes) { file.write(bytes); });
  file.commit();
}

}  // namespace tercel
