// The constants of the Python Array API standard. `newaxis` is in array.hpp.
#pragma once

#include <limits>
#include <numbers>

// Set apart, so that `using namespace phalanx` leaves C's `nan` and a program's own `pi` usable.
#pragma GCC visibility push(default)
namespace phalanx::constants {

inline constexpr double e = std::numbers::e;
inline constexpr double pi = std::numbers::pi;
inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();

}  // namespace phalanx::constants
#pragma GCC visibility pop
