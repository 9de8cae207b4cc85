// Reductions over any axes. Each gives the same bits on every run on one device. Float16 and bfloat16
// accumulate in float32, and are rounded once.
#pragma once

#include <cstdint>
#include <optional>

#include <phalanx/array.hpp>

#pragma GCC visibility push(default)
namespace phalanx {

/// Without a dtype, unsigned integers accumulate in uint64, and bool and the other integers in int64.
[[nodiscard]] Array sum(const Array& x, const Axes& axes = {}, bool keepdims = false,
                        std::optional<DType> dtype = {});
[[nodiscard]] Array prod(const Array& x, const Axes& axes = {}, bool keepdims = false,
                         std::optional<DType> dtype = {});

/// Bool and integers give float32.
[[nodiscard]] Array mean(const Array& x, const Axes& axes = {}, bool keepdims = false);
/// Divides by the count less `correction`. For complex numbers, the result is real.
[[nodiscard]] Array var(const Array& x, const Axes& axes = {}, bool keepdims = false, double correction = 0);
[[nodiscard]] Array std(const Array& x, const Axes& axes = {}, bool keepdims = false, double correction = 0);

/// NaN wins. These four throw ValueError when they would reduce no elements.
[[nodiscard]] Array max(const Array& x, const Axes& axes = {}, bool keepdims = false);
[[nodiscard]] Array min(const Array& x, const Axes& axes = {}, bool keepdims = false);
/// The first position of the extreme, as int64. Over several axes it counts through them in row-major order.
[[nodiscard]] Array argmax(const Array& x, const Axes& axes = {}, bool keepdims = false);
[[nodiscard]] Array argmin(const Array& x, const Axes& axes = {}, bool keepdims = false);

[[nodiscard]] Array any(const Array& x, const Axes& axes = {}, bool keepdims = false);
[[nodiscard]] Array all(const Array& x, const Axes& axes = {}, bool keepdims = false);
/// As int64. NaN is not zero.
[[nodiscard]] Array count_nonzero(const Array& x, const Axes& axes = {}, bool keepdims = false);

/// Each element less the one before it, `n` times over; for bool, whether they differ. `prepend` and `append`
/// are joined to `x` first, and may be single numbers.
[[nodiscard]] Array diff(const Array& x, int axis = -1, std::int64_t n = 1,
                         const std::optional<Operand>& prepend = {},
                         const std::optional<Operand>& append = {});

}  // namespace phalanx
#pragma GCC visibility pop
