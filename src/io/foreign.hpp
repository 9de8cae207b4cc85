// What `wrap`, DLPack and the bindings have in common.
#pragma once

#include <optional>
#include <string_view>

#include <phalanx/exchange.hpp>

#include "backend/interop.hpp"
#include "core/layout.hpp"

namespace phalanx::io {

/// The positions of foreign elements, counted from the one at index 0. Their bytes can be counted without
/// overflow. Throws ValueError.
[[nodiscard]] core::Layout foreign_layout(std::string_view op, const Shape& shape,
                                          const std::optional<Shape>& strides);

/// Whether `device` can use elements at this address in place.
[[nodiscard]] bool is_aligned(const void* data, DType dtype, Device device);

/// Whether other code must not write to the memory of `x`.
[[nodiscard]] bool is_read_only(const Array& x);

/// As `native_memory`, with the values there for the stream `consumer`, if one is given.
[[nodiscard]] NativeMemory expose(const Array& x, std::optional<backend::Stream> consumer);

/// The device that can use such memory in place, if there is one. Throws NoAccelerator or InvalidDevice.
[[nodiscard]] std::optional<Device> home_of(DLPackDevice device);

/// What `from_dlpack` gives for these arguments, where `x` shares the producer's memory.
[[nodiscard]] Array as_requested(const Array& x, std::optional<Device> device, std::optional<bool> copy);

}  // namespace phalanx::io
