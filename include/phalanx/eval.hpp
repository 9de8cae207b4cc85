// Starting, awaiting and inspecting deferred work.
#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <vector>

#include <phalanx/array.hpp>

#pragma GCC visibility push(default)
namespace phalanx {

/// Starts the pending work of `arrays`, and does not wait. After an error they stay pending.
void eval(const std::vector<Array>& arrays);

template <std::derived_from<Array>... Arrays>
void eval(const Arrays&... arrays) {
  eval(std::vector<Array>{arrays...});
}

/// Waits for all started work, on one device or on all, and starts none. Throws an error that this work
/// found, unless a read has thrown it already.
void synchronize(std::optional<Device> device = {});

/// Text for people: the kernels that `eval` would launch, what each fuses, and the bytes that it moves.
[[nodiscard]] std::string explain(const std::vector<Array>& arrays);

template <std::derived_from<Array>... Arrays>
[[nodiscard]] std::string explain(const Arrays&... arrays) {
  return explain(std::vector<Array>{arrays...});
}

}  // namespace phalanx
#pragma GCC visibility pop
