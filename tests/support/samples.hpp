// Operands that bring out the faults of arithmetic.
#pragma once

#include <cstddef>
#include <random>
#include <vector>

#include "support/loose_driver.hpp"

namespace phalanx::testing {

/// Of a float32 or float64.
[[nodiscard]] double float_value(core::Bits bits, DType dtype);
[[nodiscard]] core::Bits float_bits(double value, DType dtype);

/// The ends of the range, small whole numbers, ties and the like, with both signs.
[[nodiscard]] Column special_values(DType dtype);
/// One column of those, or two that hold every pair.
[[nodiscard]] std::vector<Column> special_operands(DType dtype, int arity);

/// Of every size, and often with a long run of ones or zeros.
[[nodiscard]] core::Bits random_bits(std::mt19937_64& random, DType dtype);

/// Whether a driver that flushes would be excused for a row that holds this value.
[[nodiscard]] bool is_flushed(const LooseDriver& driver, const Column& column, std::size_t row);

}  // namespace phalanx::testing
