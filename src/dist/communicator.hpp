// The state of one group on one rank.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <phalanx/dist.hpp>

#include "dist/transport.hpp"

namespace phalanx::dist {

class Call;

/// Throws a ValueError that starts with `what` unless `timeout` is positive.
void check_timeout(Seconds timeout, const char* what);

namespace detail {

/// Admits one call at a time, numbers the calls, and remembers a breakdown. Thread-safe.
class Communicator {
 public:
  Communicator(std::unique_ptr<Transport> transport, Seconds timeout);

  [[nodiscard]] int rank() const { return transport_->rank(); }
  [[nodiscard]] int size() const { return transport_->size(); }
  [[nodiscard]] Seconds timeout() const { return timeout_.load(); }
  void set_timeout(Seconds timeout) { timeout_.store(timeout); }

  /// Waits until every member has come this far. It comes before the first call, and is not counted as one.
  void assemble();

  /// Runs `body` as the group's next call, and throws any failure of this rank that the call holds
  /// afterwards. If `body` throws while the others may still be waiting for it, this rank leaves the group.
  void run(CommunicationOperation operation, const std::function<void(Call&)>& body);

  /// Stands in for a call whose arguments a binding could not convert: the others get RemoteFailure with
  /// `reason`. The caller then raises its own error.
  void refuse(CommunicationOperation operation, const std::string& reason);

 private:
  void leave();

  std::unique_ptr<Transport> transport_;
  std::atomic<Seconds> timeout_;
  unsigned fork_generation_;
  std::atomic_flag busy_;  ///< Guards the transport and the fields below. Nobody waits for it.
  std::uint64_t calls_ = 0;
  std::optional<Breakdown> breakdown_;
};

struct Access {
  static Group group(std::shared_ptr<Communicator> communicator) { return Group(std::move(communicator)); }
  static Communicator& communicator(const Group& group) { return *group.communicator_; }
};

}  // namespace detail
}  // namespace phalanx::dist
