// Memory that is shared with other code. It can change unseen, so an operation that reads it is not deferred.
// On a GPU, each such operation runs in order with the work of the vendor's default stream.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include <phalanx/array.hpp>
#include <phalanx/errors.hpp>

// The structures of DLPack's own header, which only a program that looks inside them needs.
struct DLManagedTensor;
struct DLManagedTensorVersioned;

#pragma GCC visibility push(default)
namespace phalanx {

struct WrapOptions {
  /// In elements. By default those of row-major order.
  std::optional<Shape> strides = std::nullopt;
  bool read_only = false;
  /// Called once, when the last view is gone and the device is done with the memory, or if `wrap` throws. It
  /// may use the library, and must not throw.
  std::function<void()> deleter = nullptr;
};

/// An array in the caller's own memory on the CPU, CUDA or ROCm, which no budget counts. `data` is the
/// element at index 0, and is aligned for `dtype`. A bool must be 0 or 1. Throws BufferError.
[[nodiscard]] Array wrap(void* data, DType dtype, const Shape& shape, Device device,
                         WrapOptions options = {});

/// An array on the CPU in the memory of `values`, in row-major order. It is read-only if they are const.
template <class T, std::size_t Extent>
  requires Element<std::remove_const_t<T>>
[[nodiscard]] Array wrap(std::span<T, Extent> values, const Shape& shape,
                         std::function<void()> deleter = nullptr);

/// An array's own memory. While a copy of this lives, the array stays alive and counts as shared.
struct NativeMemory {
  std::shared_ptr<void> data;  ///< The element at index 0, or null if there is none.
  Shape strides;               ///< In elements.
  bool read_only = false;
};

/// Starts the pending work of `x`. On a GPU, the values are there for work in `native_stream` or in the
/// default stream. Throws BufferError on Vulkan and Metal.
[[nodiscard]] NativeMemory native_memory(const Array& x);

/// The `cudaStream_t` or `hipStream_t` that runs all work of `device`. Null for other accelerators.
[[nodiscard]] void* native_stream(Device device);

struct DLPackDevice {
  std::int32_t type;  ///< A `DLDeviceType`.
  std::int32_t id;

  friend bool operator==(const DLPackDevice&, const DLPackDevice&) = default;
};

[[nodiscard]] DLPackDevice dlpack_device(Device device);

/// The arguments of Python's `__dlpack__`, with the meanings that the Array API standard gives them.
struct DLPackRequest {
  std::optional<std::intptr_t> stream = std::nullopt;
  std::optional<DLPackDevice> device = std::nullopt;
  std::optional<bool> copy = std::nullopt;
};

/// Shares the memory of `x` until the result's deleter is called. From Vulkan and Metal it gives a copy on
/// the host. Throws BufferError.
[[nodiscard]] DLManagedTensorVersioned* to_dlpack(const Array& x, const DLPackRequest& request = {});
/// The form from before DLPack 1.0. It has no flag for memory that is read-only, so that is copied.
[[nodiscard]] DLManagedTensor* to_legacy_dlpack(const Array& x, const DLPackRequest& request = {});

/// Takes `tensor` over, even if it throws. On a GPU, its values must be there for work in `native_stream` or
/// in the default stream. Throws BufferError.
[[nodiscard]] Array from_dlpack(DLManagedTensorVersioned* tensor, std::optional<Device> device = {},
                                std::optional<bool> copy = {});
[[nodiscard]] Array from_dlpack(DLManagedTensor* tensor, std::optional<Device> device = {},
                                std::optional<bool> copy = {});

namespace detail {
[[nodiscard]] Array wrap_host(const void* data, std::size_t count, DType dtype, const Shape& shape,
                              WrapOptions options);
}

template <class T, std::size_t Extent>
  requires Element<std::remove_const_t<T>>
Array wrap(std::span<T, Extent> values, const Shape& shape, std::function<void()> deleter) {
  return detail::wrap_host(values.data(), values.size(), dtype_of<std::remove_const_t<T>>, shape,
                           {.read_only = std::is_const_v<T>, .deleter = std::move(deleter)});
}

}  // namespace phalanx
#pragma GCC visibility pop
