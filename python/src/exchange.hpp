// Arrays from other libraries' objects.
#pragma once

#include <optional>

#include "convert.hpp"

namespace phalanx::python {

/// What `asarray` gives for another library's object if `copy` is false, or if the object is on a GPU.
/// Otherwise nothing, and NumPy is to read it.
[[nodiscard]] std::optional<Array> from_foreign(nb::handle value, std::optional<DType> dtype,
                                                std::optional<Device> device, std::optional<bool> copy);

/// An array in the memory of an object that has the buffer protocol. Throws BufferError.
[[nodiscard]] Array from_buffer(nb::handle value);

}  // namespace phalanx::python
