#pragma once

#include <cstdint>

namespace tercel::kernels {

/// A NaN makes any of them NaN.
enum class Reduction { Sum, SumOfSquares, SumOfSizes, Product, Max, Min, LogSumExp };

/// Reduces each of `rows` consecutive runs of `length` floats to one float.
void reduce_rows(Reduction reduction, const float* x, std::int64_t rows, std::int64_t length, float* y);

/// Reduces one or more runs of `columns` floats, which start `stride` apart, to one run.
void reduce_columns(Reduction reduction, const float* x, std::int64_t rows, std::int64_t stride,
                    std::int64_t columns, float* y);

}  // namespace tercel::kernels
