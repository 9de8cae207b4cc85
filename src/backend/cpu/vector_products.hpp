// A vector times a matrix, in the best instruction set that the processor has.
#pragma once

#include <cstddef>
#include <cstdint>

#include <phalanx/dtype.hpp>

namespace phalanx::backend::cpu {

/// Adds to each of `count` sums the products of `x` and a column of a matrix that has `length` rows. `sums`
/// and `x` have the widened dtype. `leading` is the stride between its rows, or its columns if it is
/// transposed.
using ProductLoop = void (*)(void* sums, const void* x, const void* matrix, std::int64_t leading,
                             std::size_t length, std::size_t count);

/// `dtype` is the matrix's, a real float.
[[nodiscard]] ProductLoop product_loop(DType dtype, bool transposed);

}  // namespace phalanx::backend::cpu
