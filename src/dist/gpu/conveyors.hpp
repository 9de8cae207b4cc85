// The two ends of a send between GPUs.
#pragma once

#include <cstdint>
#include <memory>

#include "dist/device_links.hpp"
#include "dist/gpu/connections.hpp"

namespace phalanx::dist::gpu {

enum class Role : std::uint8_t { Sender, Receiver };

/// As DeviceLinks::sender and DeviceLinks::receiver.
[[nodiscard]] std::unique_ptr<Conveyor> device_conveyor(std::shared_ptr<Connections> connections, Role role,
                                                        const DeviceLinks::End& from,
                                                        const DeviceLinks::End& to, const Array& array,
                                                        const Piece& staged);

}  // namespace phalanx::dist::gpu
