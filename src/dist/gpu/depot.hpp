// The device memory in which data waits for a link. No link ever touches an array, so arrays stay free to
// move and spill, and a transfer that is given up cannot harm one.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include <phalanx/device.hpp>

#include "backend/peers.hpp"
#include "exec/context.hpp"

namespace phalanx::dist::gpu {

/// It counts against the budget, and stays in its place. Dropping it takes the device's lock.
class Depot {
 public:
  /// How large one may be on this device.
  [[nodiscard]] static std::size_t most_bytes(Device device);

  /// One that other processes may open, for this caller alone while the result lives. After that it waits for
  /// the next caller, since memory that was shared cannot be freed. Throws BudgetExceeded or OutOfMemory.
  [[nodiscard]] static std::shared_ptr<Depot> borrow(Device device);

  /// Throws BudgetExceeded or OutOfMemory.
  Depot(Device device, std::size_t bytes, memory::Placement placement = memory::Placement::Anywhere);
  ~Depot();
  Depot(const Depot&) = delete;
  Depot& operator=(const Depot&) = delete;

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  /// Of one that is borrowed. Throws DriverError.
  [[nodiscard]] const backend::PeerKey& key();

 private:
  exec::Context& context_;
  memory::Buffer buffer_;
  std::byte* data_ = nullptr;
  std::size_t bytes_;
  std::optional<backend::PeerKey> key_;
};

}  // namespace phalanx::dist::gpu
