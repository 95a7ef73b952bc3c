// Matrix products that the GEMM does not serve: of doubles and integers, with a vector, or of distances.
#pragma once

#include <cstdint>
#include <tuple>

#include "kernels/strided_matrix.h"

namespace tercel::kernels {

/// What is summed for an element of each side.
enum class Pairing { Product, SquaredDifference };

/// c[rows, columns] from a[rows, depth] and b[depth, columns], which are read where they lie. No size is 0.
template <class T>
struct TypedProduct {
  StridedMatrix<const T> a;
  StridedMatrix<const T> b;
  /// Its column stride is 1.
  StridedMatrix<T> c;
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  std::int64_t columns = 0;
  /// Integers have only products.
  Pairing pairing = Pairing::Product;
};

/// Computes the rows and columns in these ranges. An element's result does not depend on them.
template <class T>
using TypedProductKernel = void (*)(const TypedProduct<T>& product, std::int64_t row_begin,
                                    std::int64_t row_end, std::int64_t column_begin, std::int64_t column_end);

/// Unsigned arithmetic wraps, and is right for signed integers too.
using TypedProductKernels = std::tuple<TypedProductKernel<float>, TypedProductKernel<double>,
                                       TypedProductKernel<std::uint32_t>, TypedProductKernel<std::uint64_t>>;

/// For the instruction set in use.
const TypedProductKernels& typed_product_kernels();

}  // namespace tercel::kernels
