#include "formats/keras/files/stored_weight.h"

#include "base/excerpt.h"

namespace tercel {

std::optional<Tensor> read_stored_weight(Hdf5File& file, const Hdf5Object& group, std::string_view path) {
  try {
    std::optional<Tensor> weight = file.numbers(file.open(group, path));
    if (!weight || weight->type() == DataType::Float32 || weight->type() == DataType::Float64) return weight;
    return weight->cast(DataType::Float32);
  } catch (const Error& error) {
    rethrow_in(fmt::format("weight {}", quoted_excerpt(path)), error);
  }
}

}  // namespace tercel
