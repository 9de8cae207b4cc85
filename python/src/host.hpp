// Copies between arrays and NumPy, which is imported on first use.
#pragma once

#include <optional>

#include "convert.hpp"

namespace phalanx::python {

[[nodiscard]] nb::module_ numpy();

/// Whether `value` is an instance of `numpy.<type>`. Does not import NumPy.
[[nodiscard]] bool is_numpy(nb::handle value, const char* type);

/// Whether `value` is a NumPy array, a list or a tuple.
[[nodiscard]] bool is_host_array(nb::handle value);

/// Copies whatever `numpy.asarray` takes. Without a dtype, arrays keep theirs, and numbers and lists of
/// numbers give bool, int64, float32 or complex64.
[[nodiscard]] Array from_host(nb::handle value, std::optional<DType> dtype, std::optional<Device> device,
                              const char* op);

/// Waits for `x` and copies it into a new NumPy array. NumPy has no bfloat16, so that becomes float32.
[[nodiscard]] nb::object to_numpy(const Array& x);

}  // namespace phalanx::python
