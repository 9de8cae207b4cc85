// One collective's use of a link: steps in which each rank packs parcels, and gets those of the others.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "dist/call.hpp"
#include "dist/gpu/connections.hpp"

namespace phalanx::dist::gpu {

/// All members make the same calls, and none inside an attempt.
class Relay {
 public:
  enum class Parcels : std::uint8_t { OneForEach, OneForAll };

  virtual ~Relay() = default;

  [[nodiscard]] virtual const char* name() const = 0;
  /// The most that one holds. It is the same on every member, and splits no element.
  [[nodiscard]] virtual std::size_t parcel_bytes() const = 0;

  /// Where the next step's parcel for `member` is packed. One for all goes where that for member 0 would.
  [[nodiscard]] virtual std::byte* outbox(int member) const = 0;

  /// A step, which runs at least one round. The spans hold the bytes for and from each member. Gives where
  /// the parcel of each lies, for work that is started before the next step. Its own lies in the outbox.
  [[nodiscard]] virtual std::vector<std::byte*> exchange(Parcels parcels, std::span<const std::size_t> sent,
                                                         std::span<const std::size_t> received) = 0;

  /// Waits for the device. A relay that is dropped without this has been given up.
  virtual void finish() = 0;
};

/// Null, on every member, if the host has to carry the data. No member has more than `longest` bytes for
/// another, which is the same on all.
[[nodiscard]] std::unique_ptr<Relay> open_relay(Call& call, Connections& connections,
                                                std::span<const Site> sites, Device device,
                                                std::size_t longest);

}  // namespace phalanx::dist::gpu
