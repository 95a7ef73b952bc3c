#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tercel/tensor.h"

namespace tercel {

struct ModelDef;

/// One axis of an input or output: a size, a name such as "batch", or neither.
struct Dimension {
  std::optional<std::int64_t> size;
  std::string name;
};

/// What a model declares about one of its inputs or outputs.
struct ValueSpec {
  std::string name;
  /// In ONNX's notation: "tensor(float)", "seq(tensor(int64))".
  std::string type;
  /// `Undefined` unless the value is a tensor.
  DataType element_type = DataType::Undefined;
  /// Absent when not even the rank is declared.
  std::optional<std::vector<Dimension>> shape;
};

/// A model as its file describes it. `Session` checks it and runs it.
class TERCEL_API Model {
 public:
  /// The format is told by the content. A large file is mapped, and its weights are read in place. If it is
  /// overwritten while the model lives, whatever needs them fails with `ErrorCode::Io`. Renaming is harmless.
  static Model load(const std::filesystem::path& path);
  /// Reads weights in place, so `bytes` must outlive the model. A `Session` needs neither once it is made.
  static Model from_bytes(std::span<const std::byte> bytes);

  /// The extension chooses the format. If saving fails, an earlier file at `path` stays whole. Of the
  /// model's `files`, it replaces only the model's own.
  void save(const std::filesystem::path& path) const;
  /// Binary ONNX, with all weights inside.
  std::vector<std::byte> to_bytes() const;

  /// The absolute paths of all that was read for it: its own file and then its external data, or the files of
  /// an unzipped Keras model.
  std::vector<std::filesystem::path> files() const;

  /// The inputs that a run needs: those without a default value.
  std::vector<ValueSpec> inputs() const;
  std::vector<ValueSpec> outputs() const;
  std::map<std::string, std::string> metadata() const;

  /// Class names, kept in the metadata. Empty if there are none.
  std::vector<std::string> labels() const;
  void set_labels(const std::vector<std::string>& labels);

  /// Fixes the whole shape of one input, or a named dimension wherever it appears.
  void pin_shape(std::string_view input, const Shape& shape);
  void pin_dimension(std::string_view name, std::int64_t size);

 private:
  friend struct ModelAccess;

  explicit Model(std::shared_ptr<const ModelDef> definition) : definition_(std::move(definition)) {}

  std::shared_ptr<const ModelDef> definition_;
};

}  // namespace tercel
