// All that the MPI transport needs from the world outside this process.
#pragma once

#include "dist/mpi/message.hpp"

namespace phalanx::dist::mpi {

/// Messages from one rank to another arrive in order, for as long as both poll. When a rank dies, any number
/// of its last messages to each peer may be lost. One thread at a time calls, but for `now` and `pause`.
class Network {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void on_message(int peer, Message message) = 0;
    /// Nothing more comes from `peer`. Only a fault-tolerant MPI reports this.
    virtual void on_death(int peer) = 0;
  };

  virtual ~Network() = default;
  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;

  /// Does not wait. Nobody changes the message afterwards.
  virtual void send(int peer, const Message& message) = 0;
  /// Whether all that was sent to `peer` arrives, if it lives, with no further poll here.
  [[nodiscard]] virtual bool is_flushed(int peer) const = 0;
  /// Hands over what has arrived, and says whether anything moved. Throws InvalidState.
  virtual bool poll(Listener& listener) = 0;

  [[nodiscard]] virtual Seconds now() const = 0;
  /// Lets time pass, but not beyond `until`, in a wait in which nothing has moved for `idle`.
  virtual void pause(Seconds idle, Seconds until) = 0;
};

}  // namespace phalanx::dist::mpi
