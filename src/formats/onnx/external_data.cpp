#include "formats/onnx/external_data.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include "base/file_pages.h"
#include "formats/onnx/foreign_file.h"
#include "tensor/data_type.h"
#include "tensor/shape.h"
#include "tensor/weights.h"

namespace tercel {
namespace {

/// Calls a function on each tensor of a model, wherever it is stored.
struct StoredTensorWalk {
  FunctionRef<void(NamedTensor&)> visit;

  void walk(NamedTensor& tensor) const { visit(tensor); }
  void walk(SparseTensor& tensor) const {
    visit(tensor.values);
    visit(tensor.indices);
  }
  void walk(Attribute& attribute) const {
    walk_all(attribute.tensors, attribute.sparse_tensors, attribute.graphs);
  }
  void walk(Node& node) const { walk_all(node.attributes); }
  void walk(Graph& graph) const { walk_all(graph.initializers, graph.sparse_initializers, graph.nodes); }
  void walk(Function& function) const { walk_all(function.attribute_defaults, function.nodes); }
  void walk(ModelDef& model) const {
    walk(model.graph);
    walk_all(model.functions);
  }

  template <class... Lists>
  void walk_all(Lists&... lists) const {
    (std::for_each(lists.begin(), lists.end(), [this](auto& item) { this->walk(item); }), ...);
  }
};

std::optional<std::string_view> external_entry(const NamedTensor::External& external, std::string_view key) {
  std::optional<std::string_view> found;
  for (const auto& [name, value] : external.entries) {
    if (name == key) found = value;
  }
  return found;
}

std::optional<int64_t> external_number(const NamedTensor::External& external, std::string_view key) {
  const auto text = external_entry(external, key);
  if (!text) return std::nullopt;
  int64_t number = 0;
  const char* const end = text->data() + text->size();
  const auto [stop, error] = std::from_chars(text->data(), end, number);
  if (error != std::errc() || stop != end || number < 0) {
    fail(ErrorCode::InvalidModel, "its {} should be a count of bytes, but is '{}'", key, *text);
  }
  return number;
}

std::filesystem::path external_location(const NamedTensor::External& external) {
  const std::string_view text = external_entry(external, "location").value_or("");
  if (text.empty() || text.find('\0') != std::string_view::npos) {
    fail(ErrorCode::InvalidModel, "it has no file name as its location");
  }
  const std::filesystem::path location(text);
  if (location.has_root_path() || std::find(location.begin(), location.end(), "..") != location.end()) {
    fail(ErrorCode::InvalidModel,
         "its location '{}' is refused: it must be relative to the model's folder, and have no '..'", text);
  }
  return location.lexically_normal();
}

/// Follows symbolic links, which may lead to a file under the model's folder. If the model is itself a link,
/// as in a Hugging Face cache, they may also lead to a file right beside its target.
void check_link_target(const std::filesystem::path& path, const std::filesystem::path& model) {
  std::error_code error;
  const auto resolved = [&](const std::filesystem::path& each) {
    std::filesystem::path result = std::filesystem::canonical(each, error);
    if (error) fail(ErrorCode::Io, "cannot read {}: {}", each.string(), error.message());
    return result;
  };
  const std::filesystem::path target = resolved(path);
  const std::filesystem::path folder = resolved(model.parent_path() / ".");
  if (std::mismatch(folder.begin(), folder.end(), target.begin(), target.end()).first == folder.end()) return;
  if (target.parent_path() == resolved(model).parent_path()) return;
  fail(ErrorCode::InvalidModel,
       "{} is refused: a symbolic link leads out of the model's folder, to {}; if you trust it, copy that "
       "file in",
       path.string(), target.string());
}

SharedBytes open_data_file(const std::filesystem::path& path, const std::filesystem::path& model,
                           FileReading& reading) {
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(path, error);
  if (status.type() == std::filesystem::file_type::not_found) {
    fail(ErrorCode::Io, "{} is missing; copy or download it along with the model", path.string());
  }
  check_link_target(path, model);
  // Opening a pipe could wait for ever.
  if (!error && !is_regular_file(status)) fail(ErrorCode::Io, "{} is not a regular file", path.string());
  SharedBytes file = reading.open(path);
  if (is_lfs_pointer(file.bytes))
    fail(ErrorCode::InvalidModel, "{} is {}", path.string(), *foreign_file_text(file.bytes));
  return file;
}

Tensor read_external_tensor(const NamedTensor::External& external, const std::filesystem::path& path,
                            const SharedBytes& file) {
  const int64_t offset = external_number(external, "offset").value_or(0);
  const int64_t length = bytes_in_file(external.type, element_count(external.shape));
  // ONNX Runtime takes a length of 0 to mean that none is given.
  if (const int64_t stated = external_number(external, "length").value_or(0);
      stated != 0 && stated != length) {
    fail(ErrorCode::InvalidModel, "its type and shape take {} bytes, but its length is {}", length, stated);
  }
  if (length > std::ssize(file.bytes) - offset) {
    fail(ErrorCode::InvalidModel,
         "it takes {} bytes from byte {} of {}, which has only {}; that file is cut short, or is another "
         "model's",
         length, offset, path.string(), file.bytes.size());
  }
  return tensor_in_place({file.bytes.subspan(offset, length), file.owner}, external.shape, external.type);
}

}  // namespace

void load_external_data(ModelDef& model, const std::optional<std::filesystem::path>& model_path,
                        FileReading& reading) {
  std::map<std::filesystem::path, SharedBytes> files;
  const auto load = [&](NamedTensor& tensor) {
    if (!tensor.external) return;
    try {
      const std::filesystem::path location = external_location(*tensor.external);
      if (!model_path) {
        fail(ErrorCode::InvalidModel,
             "a model given as bytes has no folder in which to find '{}'; load the model by its path",
             location.string());
      }
      const std::filesystem::path path = model_path->parent_path() / location;
      const auto [file, is_new] = files.try_emplace(path);
      if (is_new) file->second = open_data_file(path, *model_path, reading);
      tensor.tensor = read_external_tensor(*tensor.external, path, file->second);
      tensor.external.reset();
    } catch (const Error& error) {
      fail(error.code() == ErrorCode::Io ? ErrorCode::Io : ErrorCode::InvalidModel,
           "the external data of tensor '{}': {}", tensor.name, error.what());
    }
  };
  StoredTensorWalk{load}.walk(model);
}

std::set<std::filesystem::path> external_locations(ModelDef model) {
  std::set<std::filesystem::path> locations;
  const auto note = [&](const NamedTensor& tensor) {
    if (tensor.external) locations.insert(external_location(*tensor.external));
  };
  StoredTensorWalk{note}.walk(model);
  return locations;
}

void copy_sizes_and_indices(ModelDef& model) {
  // Floats give sizes too, as in Resize and Range, but no more than two for an axis.
  constexpr int64_t kMostSizes = 128;
  const auto copy = [](NamedTensor& named) {
    Tensor& tensor = named.tensor;
    const bool may_index = tensor.type() == DataType::Int64 || tensor.type() == DataType::Int32;
    if ((may_index || tensor.size() <= kMostSizes) && is_in_mapped_file(tensor.data())) {
      const Tensor mapped = std::exchange(tensor, tensor.clone());
      drop_file_pages(mapped);
    }
  };
  StoredTensorWalk{copy}.walk(model);
}

void store_external_data(ModelDef& model, const std::string& location, ByteSink sink) {
  // Small tensors hold shapes and axes, which tools expect to find in the model itself.
  constexpr size_t kSmallestExternal = 1024;
  // Other runtimes map each tensor by itself, so each starts on a page.
  static constexpr std::array<std::byte, 4096> kPage{};
  int64_t written = 0;
  const auto store = [&](NamedTensor& named) {
    if (named.tensor.type() == DataType::String || named.tensor.byte_size() < kSmallestExternal) return;
    const Tensor tensor = std::exchange(named.tensor, {});
    const int64_t offset = round_up(written, std::ssize(kPage));
    const int64_t length = bytes_in_file(tensor.type(), tensor.size());
    sink(std::span(kPage).first(offset - written));
    write_elements(tensor, sink);
    written = offset + length;
    named.external = NamedTensor::External{
        tensor.type(),
        tensor.shape(),
        {{"location", location}, {"offset", std::to_string(offset)}, {"length", std::to_string(length)}}};
  };
  StoredTensorWalk{store}.walk(model);
}

}  // namespace tercel
