// Adds nodes to the graph. Callers have checked shapes, dtypes and devices. Each function takes the device's
// lock.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <phalanx/array.hpp>
#include <phalanx/matmul_mode.hpp>

#include "core/layout.hpp"
#include "core/operations.hpp"

namespace phalanx::exec {

[[nodiscard]] const core::Layout& layout_of(const Array& x);
/// Whether `x` is a view that repeats elements, or a part of one.
[[nodiscard]] bool is_broadcast(const Array& x);
/// `layout` must stay within the positions of `x`.
[[nodiscard]] Array with_layout(const Array& x, const core::Layout& layout);

[[nodiscard]] Array constant(Device device, DType dtype, const Shape& shape, core::Bits bits);
/// 0, 1, 2 and so on, as int64.
[[nodiscard]] Array iota(Device device, std::int64_t count);
/// Memory with unspecified values, taken now.
[[nodiscard]] Array allocate(Device device, DType dtype, const Shape& shape);
/// A dense array whose elements `read` gives, when and as far as they are needed. `explain` shows
/// `origin`. `dtype` is not complex.
[[nodiscard]] Array deferred(Device device, DType dtype, const Shape& shape,
                             std::function<void(const core::Layout&, std::span<std::byte>)> read,
                             std::string origin = {});

/// For an array whose values come from the host. Inside a capture, `make` runs for real, and the result is a
/// copy, so that each replay starts from the same values.
[[nodiscard]] Array make_outside_capture(const std::function<Array()>& make);

/// An array, which is broadcast and cast to `dtype`, or else the constant `bits`.
struct Input {
  DType dtype;
  const Array* array = nullptr;
  core::Bits bits = 0;
  core::Bits imaginary = 0;  ///< Of a complex constant, whose real part is `bits`.
};

/// `value` is a constant.
[[nodiscard]] Array constant(Device device, const Shape& shape, const Input& value);

/// At least one input is an array.
[[nodiscard]] Array apply(core::Op op, DType result, const Shape& shape, std::span<const Input> inputs);

/// A new array with the values of `x`.
[[nodiscard]] Array cast(const Array& x, DType dtype);
/// In these two, all dtypes are the same real float, and `shape` ends in 2, for the two parts of a complex
/// number. This one takes the first part from the first input, and the second from the second.
[[nodiscard]] Array interleave(Device device, const Shape& shape, std::span<const Input, 2> inputs);
/// The parts of a complex `op`.
[[nodiscard]] Array apply_to_pairs(core::Op op, const Shape& shape, std::span<const Input> inputs);

/// The axes that are not marked, and then those that are.
[[nodiscard]] std::vector<std::size_t> marked_last(const std::vector<bool>& axes);
/// Reduces `x`, cast to `dtype`, which is not narrow, over the marked axes. They hold at least two elements.
[[nodiscard]] Array reduce(core::Reduction reduction, const Array& x, DType dtype,
                           const std::vector<bool>& axes);

/// `shape` is that of `x`, with the shape of `indices` in the place of `axis`. That axis has elements.
/// The indices are int32 or int64.
[[nodiscard]] Array gather(const Array& x, const Array& indices, std::size_t axis, const Shape& shape);
/// `values` broadcasts to `shape`, which is as for `gather` and has elements. `x` is not narrow.
[[nodiscard]] Array scatter_add(const Array& x, const Array& indices, const Input& values, std::size_t axis,
                                const Shape& shape);

/// Whether arrays of this dtype can be made on this device.
[[nodiscard]] bool supports(Device device, DType dtype);

/// Whether `multiply` can be used on arrays like `x`, and if the product is `thin`, should be.
[[nodiscard]] bool has_blas(const Array& x, bool thin);
/// The products of (batch, m, k) and (batch, k, n), of one dtype. Each extent is at least 1, and fits in an
/// int. Only float32 has a `mode`.
[[nodiscard]] Array multiply(const Array& a, const Array& b, MatmulMode mode = MatmulMode::Plain);

/// Writes `value` into `x`, which repeats no position.
void assign(const Array& x, const Input& value);

}  // namespace phalanx::exec
