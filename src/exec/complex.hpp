// Complex arrays. Each is a view of a real node, in which the two parts of a number lie side by side, so no
// node, plan or backend knows a complex dtype.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "exec/graph.hpp"

namespace phalanx::exec {

/// `shape` with a last axis for the two parts.
[[nodiscard]] Shape with_parts(Shape shape);
/// Where the real numbers lie that make up the elements of `dtype` at `layout`.
[[nodiscard]] core::Layout real_layout(DType dtype, const core::Layout& layout);
/// The reverse for a complex dtype, if the last axis of `parts` runs over aligned pairs.
[[nodiscard]] std::optional<core::Layout> complex_layout(const core::Layout& parts);

/// A view of the complex `z` that is real, and has one more axis, of 2.
[[nodiscard]] Array as_real(const Array& z);
/// The reverse, for float32 or float64. It is a view if `complex_layout` allows, and else a copy.
[[nodiscard]] Array as_complex(const Array& parts);
/// A view of the real (0) or the imaginary (1) parts of the complex `z`.
[[nodiscard]] Array part_of(const Array& z, int part);
/// The complex array of `shape` with these parts, which have one dtype, float32 or float64.
[[nodiscard]] Array join_parts(Device device, const Shape& shape, const Input& real, const Input& imaginary);

/// Whether the complex `op` is the real one on each part.
[[nodiscard]] bool works_part_by_part(core::Op op);

/// Whether its dtype or its array is complex.
[[nodiscard]] bool involves_complex(const Input& input);
/// `as_real` of an input of a complex dtype. It is yet to be broadcast, and cast to the width of that dtype.
[[nodiscard]] Array parts_of(Device device, const Input& input);

// The functions of graph.hpp for complex dtypes. A cast from one to a real dtype but bool is a TypeError.
[[nodiscard]] Array complex_constant(Device device, const Shape& shape, const Input& value);
[[nodiscard]] Array complex_apply(Device device, core::Op op, DType result, const Shape& shape,
                                  std::span<const Input> inputs);
[[nodiscard]] Array complex_reduce(core::Reduction reduction, const Array& x, DType dtype,
                                   std::vector<bool> axes);
void complex_assign(const Array& x, const Input& value);

}  // namespace phalanx::exec
