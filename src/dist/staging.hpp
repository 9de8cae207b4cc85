// Moves parts of arrays to and from host memory, whatever their device and layout.
#pragma once

#include <cstddef>
#include <span>

#include <phalanx/array.hpp>

namespace phalanx::dist {

/// An array of unspecified values that holds its memory already. Throws BudgetExceeded or OutOfMemory.
[[nodiscard]] Array reserve(const Shape& shape, DType dtype, Device device);

/// Copies out the row-major bytes of `x` from `offset` on. Both ends fall between elements.
void read_bytes(const Array& x, std::size_t offset, std::span<std::byte> out);

/// The reverse of `read_bytes`. It may take as much device memory again as `bytes` while it runs.
void write_bytes(const Array& x, std::size_t offset, std::span<const std::byte> bytes);

}  // namespace phalanx::dist
