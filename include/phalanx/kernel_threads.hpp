// The threads of the kernel language: where each one is, its branches and loops, and its subgroup.
#pragma once

#include <functional>

#include <phalanx/kernel_values.hpp>

#pragma GCC visibility push(default)
namespace phalanx::kernels {

namespace detail {
template <Integer T>
using Counter = std::conditional_t<(sizeof(T) < 4), std::int32_t, T>;
template <class T>
using Sum = std::conditional_t<std::same_as<T, bool>, std::int32_t, T>;
}  // namespace detail

// `axis` is 0 for x, along which neighbouring threads lie, 1 for y, or 2 for z.

/// The thread's position in the grid.
[[nodiscard]] Int global_index(int axis = 0);
/// The thread's position in its group.
[[nodiscard]] Int local_index(int axis = 0);
/// The group's position among the groups.
[[nodiscard]] Int group_index(int axis = 0);
[[nodiscard]] Int group_count(int axis = 0);
[[nodiscard]] int group_size(int axis = 0);

// Each body is traced once. C++'s own `if` and `for` run while tracing, so they specialize and unroll.
// NOLINTBEGIN(readability-identifier-naming): the plain names are keywords
void if_(const Bool& condition, const std::function<void()>& body,
         const std::function<void()>& otherwise = nullptr);

/// Calls `body` with each integer from `begin`, below `end`, by `step`, which is positive. It counts in the
/// type that the three combine to, or in int32 if that is narrower. The first value that is not below `end`
/// must fit that type too.
template <class A, class B, class Step, class Body,
          class T = detail::Counter<detail::CommonOfThree<A, B, Step>>>
void for_(A&& begin, B&& end, Step&& step, Body&& body) {
  using detail::Access;
  const detail::Token first = Access::read_as<T>(begin);
  const detail::Token limit = Access::read_as<T>(end);
  detail::count(first, limit, Access::read_as<T>(step), [&](detail::Token i) { body(detail::value<T>(i)); });
}

template <class A, class B, class Body, detail::Integer = detail::Common<A, B>>
void for_(A&& begin, B&& end, Body&& body) {
  for_(std::forward<A>(begin), std::forward<B>(end), 1, body);
}

/// Asks `condition` before each round.
void while_(const std::function<Bool()>& condition, const std::function<void()>& body);

/// Leaves the innermost `for_` or `while_`.
void break_();  // NOLINTEND(readability-identifier-naming)

// A subgroup is an aligned run of a group's threads, counted along x first. Every thread of it must reach the
// same call. A kernel that uses subgroups needs a multiple of 64 threads in a group, so that all are whole.

/// A power of two from 1 to 64, which depends on the device.
[[nodiscard]] Int subgroup_size();
/// The thread's position in its subgroup.
[[nodiscard]] Int subgroup_lane();

/// `x` of another lane, which counts modulo the size.
template <detail::Traced X, class T = detail::ElementOf<X>>
[[nodiscard]] Value<T> subgroup_shuffle(X&& x, const Int& lane) {
  using detail::Access;
  return detail::value<T>(detail::shuffle(Access::read_as<T>(x), Access::read_as<std::int32_t>(lane)));
}

/// `x` of lane 0.
template <detail::Traced X>
[[nodiscard]] auto subgroup_broadcast(X&& x) {
  return subgroup_shuffle(std::forward<X>(x), 0);
}

#define PHALANX_REDUCTION(function, operation, Result)                                          \
  template <detail::Traced X, class T = detail::Result<detail::ElementOf<X>>>                   \
  [[nodiscard]] Value<T> function(X&& x) {                                                      \
    return detail::value<T>(detail::subgroup_reduce(operation, detail::Access::read_as<T>(x))); \
  }
/// Bools are counted, as int32. Any other sum has the type of `x`.
PHALANX_REDUCTION(subgroup_sum, "add", Sum)
PHALANX_REDUCTION(subgroup_min, "minimum", Same)
PHALANX_REDUCTION(subgroup_max, "maximum", Same)
#undef PHALANX_REDUCTION

[[nodiscard]] inline Bool subgroup_any(const Bool& x) { return subgroup_max(x); }
[[nodiscard]] inline Bool subgroup_all(const Bool& x) { return subgroup_min(x); }

/// The sum of `x` over this lane and those before it, in the type of `subgroup_sum`.
template <detail::Traced X, class T = detail::Sum<detail::ElementOf<X>>>
[[nodiscard]] Value<T> subgroup_prefix_sum(X&& x) {
  return detail::value<T>(detail::subgroup_scan(detail::Access::read_as<T>(x)));
}

}  // namespace phalanx::kernels
#pragma GCC visibility pop
