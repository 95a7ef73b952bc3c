#include "tensor/weights.h"

#include <algorithm>

#include "base/file_pages.h"
#include "base/lasting_buffer.h"

namespace tercel {
namespace {

std::span<const std::byte> memory_of_weights(const Tensor& tensor) {
  return {static_cast<const std::byte*>(tensor.data()), tensor.byte_size()};
}

}  // namespace

void drop_file_pages(const Tensor& tensor) {
  if (tensor.type() != DataType::String) drop_file_pages(memory_of_weights(tensor));
}

Tensor lasting_copy(const Tensor& tensor) {
  constexpr size_t kPieceBytes = size_t{4} << 20;
  if (tensor.type() == DataType::String) return tensor.clone();
  const std::span<const std::byte> source = memory_of_weights(tensor);
  const auto copy = std::make_shared<LastingBuffer>(source.size());
  for (size_t done = 0; done < source.size(); done += kPieceBytes) {
    const std::span<const std::byte> piece =
        source.subspan(done, std::min(kPieceBytes, source.size() - done));
    std::copy(piece.begin(), piece.end(), copy->data() + done);
    drop_file_pages(piece);
  }
  return Tensor::borrow(std::span(copy->data(), copy->size()), tensor.shape(), tensor.type(), copy);
}

}  // namespace tercel
