// Recording a function's work once, to replay it at little cost to the host.
#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include <phalanx/array.hpp>

#pragma GCC visibility push(default)
namespace phalanx {

namespace detail {
class [[gnu::visibility("hidden")]] CaptureMemory;
class [[gnu::visibility("hidden")]] Replay;
}  // namespace detail

class CapturePool;
class Graph;

using CapturedFunction = std::function<std::vector<Array>(const std::vector<Array>& arguments)>;

/// Records what `function` does with arguments of the shapes, dtypes and device of `examples`, and runs none
/// of it. Arrays that it closes over are evaluated first, and are then read and written at each replay.
/// Scalars are frozen. Inside it, reading a value on the host, `dist`, a capture and a replay throw
/// InvalidState, and so does any later use of an array that was made there.
[[nodiscard]] Graph capture(const CapturedFunction& function, const std::vector<Array>& examples);
/// Throws InvalidState if the pool is sealed.
[[nodiscard]] Graph capture(const CapturePool& pool, const CapturedFunction& function,
                            const std::vector<Array>& examples);

/// Lets graphs share the memory of their temporaries. Copies are the same pool. Thread-safe.
class CapturePool {
 public:
  /// Without a device, it takes the one that is the default now.
  explicit CapturePool(std::optional<Device> device = {});

  [[nodiscard]] Device device() const;
  /// From now on a capture on it throws InvalidState. Its graphs still replay.
  void seal() const;
  [[nodiscard]] bool sealed() const;

 private:
  friend Graph capture(const CapturePool& pool, const CapturedFunction& function,
                       const std::vector<Array>& examples);

  std::shared_ptr<detail::CaptureMemory> memory_;
};

/// Recorded work. It holds its memory, and the arrays that its function closed over, until its last copy is
/// gone. Thread-safe.
class Graph {
 public:
  /// Starts the work, and gives new arrays. Writes to an argument reach the caller's array. Throws TypeError
  /// for another number of arguments or another dtype, ShapeMismatch, DeviceMismatch, and ValueError if an
  /// array that is written overlaps another.
  std::vector<Array> operator()(const std::vector<Array>& arguments) const;

  template <std::derived_from<Array>... Arrays>
  std::vector<Array> operator()(const Arrays&... arguments) const {
    return (*this)(std::vector<Array>{arguments...});
  }

  [[nodiscard]] Device device() const;

 private:
  friend Graph capture(const CapturedFunction& function, const std::vector<Array>& examples);
  friend Graph capture(const CapturePool& pool, const CapturedFunction& function,
                       const std::vector<Array>& examples);
  explicit Graph(std::shared_ptr<const detail::Replay> replay) : replay_(std::move(replay)) {}

  std::shared_ptr<const detail::Replay> replay_;
};

namespace detail {

/// `function` takes `count` arrays, and gives nothing, an array or a vector of them.
template <class Function, std::size_t... I>
CapturedFunction spread_arguments(Function& function, std::index_sequence<I...> /*count*/) {
  return [&function](std::vector<Array> arguments) -> std::vector<Array> {
    if constexpr (std::is_void_v<decltype(function(arguments[I]...))>) {
      function(arguments[I]...);
      return {};
    } else {
      return {function(arguments[I]...)};
    }
  };
}

}  // namespace detail

/// For a function with one parameter for each example, which gives nothing, an array or a vector of them.
template <class Function, std::derived_from<Array>... Arrays>
[[nodiscard]] Graph capture(Function&& function, const Arrays&... examples) {
  return capture(detail::spread_arguments(function, std::index_sequence_for<Arrays...>()),
                 std::vector<Array>{examples...});
}

template <class Function, std::derived_from<Array>... Arrays>
[[nodiscard]] Graph capture(const CapturePool& pool, Function&& function, const Arrays&... examples) {
  return capture(pool, detail::spread_arguments(function, std::index_sequence_for<Arrays...>()),
                 std::vector<Array>{examples...});
}

}  // namespace phalanx
#pragma GCC visibility pop
