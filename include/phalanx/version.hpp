// The version of the library.
#pragma once

#include <string_view>

#pragma GCC visibility push(default)
namespace phalanx {

/// That of the library that the program runs with, such as "0.1.0".
[[nodiscard]] std::string_view version();

}  // namespace phalanx
#pragma GCC visibility pop
