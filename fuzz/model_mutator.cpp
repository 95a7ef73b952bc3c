#include <algorithm>
#include <cstring>

#include "base/mapped_file.h"
#include "formats/onnx/reader.h"
#include "formats/onnx/writer.h"
#include "mutators.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

class ModelMutator {
 public:
  explicit ModelMutator(Dice& dice) : dice_(dice) {}

  void change(ModelDef& model) {
    if (!model.opsets.empty() && dice_.one_in(16)) {
      dice_.pick(model.opsets).version = dice_.below(28);
    } else {
      change(model.graph);
    }
  }

 private:
  /// Changes, adds or drops one item.
  template <class Item>
  void change_list(std::vector<Item>& items) {
    if (items.empty() || dice_.one_in(8)) {
      items.push_back(items.empty() ? Item{} : dice_.pick(items));
    } else if (dice_.one_in(8)) {
      items.erase(items.begin() + dice_.below(items.size()));
    } else {
      change(dice_.pick(items));
    }
  }

  void change(std::int64_t& number) { number = dice_.integer(); }
  void change(float& number) { number = static_cast<float>(dice_.real()); }
  void change(std::string& name) { name = dice_.pick(names_); }
  void change(DeclaredDim& dim) {
    dim.size = dice_.one_in(4) ? std::nullopt : std::optional(dice_.integer());
  }
  DataType any_type() { return data_type_numbered(1 + dice_.below(data_type_names().size() - 1)); }

  void change(Graph& graph) {
    names_ = {""};
    for (const Node& node : graph.nodes) names_.insert(names_.end(), node.inputs.begin(), node.inputs.end());
    const std::size_t part = dice_.below(graph.inputs.size() + graph.initializers.size() + 2);
    if (part < graph.inputs.size()) return change(graph.inputs[part].type);
    if (part >= graph.inputs.size() + 2) return change(dice_.pick(graph.initializers).tensor);
    if (!graph.nodes.empty()) change(dice_.pick(graph.nodes));
  }

  void change(Type& type) {
    if (dice_.one_in(8)) {
      type.element = any_type();
    } else if (!type.shape || dice_.one_in(16)) {
      type.shape = type.shape ? std::nullopt : std::optional(std::vector<DeclaredDim>());
    } else {
      change_list(*type.shape);
    }
  }

  void change(Node& node) {
    if (node.attributes.empty() || dice_.one_in(8)) {
      return change_list(dice_.one_in(3) ? node.outputs : node.inputs);
    }
    if (dice_.one_in(16)) return node.attributes.pop_back();
    Attribute& attribute = dice_.pick(node.attributes);
    if (attribute.kind == AttributeKind::Ints) return change_list(attribute.ints);
    if (attribute.kind == AttributeKind::Floats) return change_list(attribute.floats);
    if (attribute.kind == AttributeKind::Strings) return change_list(attribute.strings);
    for (std::int64_t& number : attribute.ints) change(number);
    for (float& number : attribute.floats) change(number);
    for (std::string& text : attribute.strings) text = mutate_token(text, dice_);
    for (NamedTensor& named : attribute.tensors) change(named.tensor);
    for (Graph& graph : attribute.graphs) change(graph);
  }

  void change(Tensor& tensor) {
    if (!is_number(tensor.type())) return;
    tensor = tensor.clone();
    if (dice_.one_in(16)) {
      tensor = tensor.cast(any_type());
    } else if (tensor.size() == 0 || dice_.one_in(is_float(tensor.type()) ? 2 : 5)) {
      tensor = resized(tensor);
    } else {
      const Tensor value = is_float(tensor.type()) ? Tensor::constant<double>({}, dice_.real())
                                                   : Tensor::constant<std::int64_t>({}, dice_.integer());
      const Tensor element = value.cast(tensor.type());
      const std::size_t offset = dice_.below(tensor.size()) * element.byte_size();
      std::memcpy(static_cast<std::byte*>(tensor.mutable_data()) + offset, element.data(),
                  element.byte_size());
    }
  }

  /// With as many of the old elements as fit. An axis may be huge only if another one is empty.
  Tensor resized(const Tensor& tensor) {
    Shape shape = tensor.shape();
    change_list(shape);
    double count = 1;
    for (const std::int64_t size : shape) count *= static_cast<double>(size);
    if (count < 0 || count > 1000) return tensor;
    Tensor result = Tensor::zeros(shape, tensor.type());
    std::copy_n(static_cast<const std::byte*>(tensor.data()),
                std::min(tensor.byte_size(), result.byte_size()),
                static_cast<std::byte*>(result.mutable_data()));
    return result;
  }

  Dice& dice_;
  std::vector<std::string> names_;
};

}  // namespace

std::string mutate_model(std::string_view input, Dice& dice) {
  ModelDef model = decode_model({.bytes = bytes_of(input)});
  ModelMutator(dice).change(model);
  return std::string(as_text(encode_model(model)));
}

}  // namespace tercel
