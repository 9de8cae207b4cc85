// Running a routine of the device's library of solvers on arrays.
#pragma once

#include <string_view>

#include <phalanx/array.hpp>

#include "backend/solver.hpp"

namespace phalanx::linalg {

using backend::Routine;

[[nodiscard]] bool has_routine(Device device, Routine routine);

/// Whether a library would take the matrices of `stack` one at a time, each too small to fill the device.
[[nodiscard]] bool is_many_small(const Array& stack, std::int64_t longest_side);

/// The operands of a backend::Problem that a routine uses. The first axis of each is the batch. Those that it
/// writes are from `working_copy` or `working_space`, or if they are not matrices, dense.
struct Operands {
  const Array* a;
  const Array* b = nullptr;
  const Array* c = nullptr;
  const Array* values = nullptr;
  const Array* pivots = nullptr;
};

/// Starts `problem`, whose dtype, batch, m and n it takes from `a`. Gives the `info` of each matrix.
Array run_routine(std::string_view op, backend::Problem problem, const Operands& operands);

/// An `info` that reports nothing.
[[nodiscard]] Array clean_info(const Array& stack);

}  // namespace phalanx::linalg
