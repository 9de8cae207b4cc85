// Moves the data of one send, once both ends have agreed on it.
#pragma once

#include <cstdint>
#include <exception>
#include <memory>

#include "dist/piece.hpp"
#include "dist/transport.hpp"

namespace phalanx::dist {

/// Wraps the Error being handled, if a peer that is dying could have caused it.
struct LinkFailure : std::exception, std::nested_exception {};

/// One end. It talks to the other through a pipe that carries only their own messages. If either end fails
/// or the call is cut short, both are dropped, and must then leave nothing running on their arrays.
class Conveyor {
 public:
  enum class Step : std::uint8_t {
    Moved,    ///< Something happened. Call again.
    Waiting,  ///< For the pipe.
    Polling,  ///< For a device, or a library.
    Done,
  };

  virtual ~Conveyor() = default;

  /// Does what it can without waiting for the peer. An Error or a LinkFailure that it throws reaches the
  /// peer as RemoteFailure. An end is not done before it has popped all that the other pushes.
  [[nodiscard]] virtual Step advance(Pipe& pipe) = 0;

  /// Whether a kernel of its own may be waiting for the peer. The driver could hold other work of this thread
  /// up behind that, and then nobody would notice if the peer died. Both ends get past this by themselves,
  /// unless one fails. A failed end waits only for transfers that began later, so there is no cycle.
  [[nodiscard]] virtual bool needs_the_thread() const { return false; }

  /// For `explain`, once it is done: what carried the data, or null for the host's memory.
  [[nodiscard]] virtual const char* path() const { return nullptr; }
};

/// The two ends that move the bytes through the pipe itself.
[[nodiscard]] std::unique_ptr<Conveyor> host_sender(const Piece& data);
[[nodiscard]] std::unique_ptr<Conveyor> host_receiver(const Piece& data);

}  // namespace phalanx::dist
