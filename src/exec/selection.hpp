// From the name of a device to the device.
#pragma once

#include <string_view>

#include <phalanx/device.hpp>

namespace phalanx::exec {

/// As `Device(text)`. A name without a number gives the device at `turn` among the best ones, counting round.
[[nodiscard]] Device select_device(std::string_view text, int turn);

/// The first hardware GPU that passes a test kernel, else the CPU.
[[nodiscard]] Device select_best_device(int turn);

}  // namespace phalanx::exec
