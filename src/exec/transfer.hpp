// Moving elements between the host and arrays. Each function takes the device's lock.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include <phalanx/array.hpp>

namespace phalanx::exec {

/// Throws InvalidState inside a capture.
void refuse_host_read();

/// Fills part of an array from `allocate`, which nothing reads yet, outside any capture. `offset` counts
/// bytes.
void upload(const Array& x, std::size_t offset, std::span<const std::byte> bytes);

/// Waits for the elements and copies them out in row-major order. Throws IndexError if they stem from a bad
/// index.
void download(const Array& x, std::span<std::byte> out);

/// Likewise, in parts of bounded size.
void download_parts(const Array& x, const std::function<void(std::span<const std::byte>)>& take);

}  // namespace phalanx::exec
