// The ways from one rank's GPU to another's that avoid the host: NCCL or RCCL, and device IPC.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include <phalanx/array.hpp>

#include "dist/call.hpp"
#include "dist/conveyor.hpp"
#include "dist/site.hpp"

namespace phalanx::dist {

/// Those of one group on one rank. Making it costs nothing. The protocol turns to it only for data too large
/// to ride with a header, after the checks, when no rank has failed and each has a Site.
///
/// Inputs have any layout. They have been evaluated as far as `eval` does, and their index checks have
/// passed. Results have their memory, and are dense but for the places of a gather. The collectives may run
/// rounds of the call, and return once this rank's result is complete; a last round of the protocol follows.
/// Each gives the name of what carried the data, for `explain`, or null, on every rank, if the host has to.
/// If one throws, it leaves nothing running on the arrays. Dropping the links waits for no peer.
class DeviceLinks {
 public:
  /// One end of a send.
  struct End {
    int rank;
    Site site;
  };

  virtual ~DeviceLinks() = default;

  /// As Transport::reduce. Every rank gets the same bits.
  [[nodiscard]] virtual const char* reduce(Call& call, std::span<const Site> sites, Reduction reduction,
                                           const Array& x, const Array& result,
                                           std::span<const std::size_t> bounds) = 0;

  /// `places[m]` is the view of the result that the `own` of member `m` fills. It is empty, on every rank, if
  /// that member has nothing left to send.
  [[nodiscard]] virtual const char* gather(Call& call, std::span<const Site> sites,
                                           const std::optional<Array>& own,
                                           std::span<const std::optional<Array>> places) = 0;

  /// Member `s` sends `bytes[s * size + d]` of its row-major `x` to member `d`. Both sides are in member
  /// order.
  [[nodiscard]] virtual const char* all_to_all(Call& call, std::span<const Site> sites, const Array& x,
                                               const Array& result, std::span<const std::size_t> bytes) = 0;

  /// `staged` is the array as a piece, for `host_sender` or `host_receiver`, which is what both ends fall
  /// back on. A sender and a receiver may run at once, and neither may hold the other up.
  [[nodiscard]] virtual std::unique_ptr<Conveyor> sender(const End& from, const End& to, const Array& x,
                                                         const Piece& staged) = 0;
  [[nodiscard]] virtual std::unique_ptr<Conveyor> receiver(const End& from, const End& to,
                                                           const Array& result, const Piece& staged) = 0;
};

/// The protocol drops them when the group breaks down, and on every member when a phase fails.
[[nodiscard]] std::unique_ptr<DeviceLinks> make_device_links();

}  // namespace phalanx::dist
