// What a user has asked to happen when a device's memory runs short.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include <phalanx/memory.hpp>

namespace phalanx::exec {

struct Hook {
  std::string name;
  std::function<void(std::size_t)> callback;
  int priority;
};

/// Copying or dropping a callback runs the user's code, so neither may happen under a device's lock.
struct Callbacks {
  std::vector<Hook> hooks;  ///< In the order of their calls.
  OomPolicy policy;
  std::function<void(Pressure)> on_pressure;
};

}  // namespace phalanx::exec
