// Kernels that are written once, as C++ lambdas, and run on every device.
#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <tuple>
#include <vector>

#include <phalanx/array.hpp>
#include <phalanx/kernel_extent.hpp>
#include <phalanx/kernel_memory.hpp>
#include <phalanx/kernel_threads.hpp>
#include <phalanx/kernel_values.hpp>

#pragma GCC visibility push(default)
namespace phalanx::kernels {

namespace detail {

template <class T>
Buffer<T> declare(std::type_identity<Buffer<T>> /*type*/) {
  return Access::make<Buffer<T>>(buffer_argument(dtype_of<std::remove_const_t<T>>, !std::is_const_v<T>));
}

template <class T>
Value<T> declare(std::type_identity<Value<T>> /*type*/) {
  return value<T>(scalar_argument(dtype_of<T>));
}

template <class... Parameters>
void trace(const std::function<void(Parameters...)>& body) {
  // Braces keep the order.
  std::tuple<std::remove_cvref_t<Parameters>...> arguments{
      declare(std::type_identity<std::remove_cvref_t<Parameters>>())...};
  std::apply(body, arguments);
}

}  // namespace detail

/// Copies are the same kernel. It is compiled for a device at its first launch there. Thread-safe.
///
///     const Kernel saxpy("saxpy", 256, [](Buffer<float> y, Buffer<const float> x, Float a) {
///       const Int i = global_index();
///       if_(i < y.size(), [&] { y[i] += a * x[i]; });
///     });
///     saxpy.launch(y.size(), y, x, 2.5);
class Kernel {
 public:
  /// Calls `body` once, now. Its parameters are Buffers, at least one, and Values. `name` is an identifier,
  /// and `group` gives the threads of a group.
  template <class Body>
  Kernel(std::string_view name, Extent group, const Body& body)
      : state_(trace(name, group, [&] { detail::trace(std::function(body)); })) {}

  // A move is a copy, so that no Kernel is ever empty.
  Kernel(const Kernel&) = default;
  Kernel& operator=(const Kernel&) = default;
  ~Kernel() = default;

  /// Starts `grid` threads, rounded up to whole groups, on the device of the arrays and in order with other
  /// work. Each Buffer takes an array of its dtype, and each Value a number. Arrays may share storage. One
  /// that is not contiguous is copied, and if writable, copied back; a writable one may not be a broadcast.
  template <std::convertible_to<Operand>... Arguments>
  void launch(Extent grid, const Arguments&... arguments) const {
    launch(grid, std::vector<Operand>{Operand(arguments)...});
  }
  void launch(Extent grid, const std::vector<Operand>& arguments) const;

 private:
  struct [[gnu::visibility("hidden")]] State;
  static std::shared_ptr<State> trace(std::string_view name, Extent group, const std::function<void()>& body);

  std::shared_ptr<State> state_;
};

}  // namespace phalanx::kernels
#pragma GCC visibility pop
