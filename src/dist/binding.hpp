// What a language binding needs beyond the public interface.
#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <phalanx/manifest.hpp>

#include "dist/verb.hpp"

namespace phalanx::dist {

// These stand in for a call whose arguments could not be converted: the peers get RemoteFailure with
// `reason`, and the caller then raises its own error. They may throw NotDeclared, InvalidState or Evicted, or
// repeat the group's PeerFailed or Timeout.
void refuse(const Group& group, Verb verb, const std::string& reason);
/// For Send, Receive and SendReceive. It tells those of the peers that are known.
void refuse(const Group& group, Verb verb, std::optional<int> dst, std::optional<int> src, int tag,
            const std::string& reason);
void refuse_send(const Route& route, const std::string& reason);

/// `Group::phase` in two steps. If it is dropped before `end`, this rank leaves the group.
class Phase {
 public:
  /// What the block threw.
  struct Failure {
    std::string reason;
    bool is_remote = false;  ///< It was a RemoteFailure, so the cause lies with another rank.
  };

  /// Waits until all ranks have begun it. Until it ends, other threads that use the group or one below it get
  /// InvalidState.
  Phase(const Group& group, std::string_view name);
  ~Phase();
  Phase(const Phase&) = delete;
  Phase& operator=(const Phase&) = delete;

  /// Called once, by the thread that began it. Returns if all succeeded, or if the caller should raise its
  /// own `failure`. Otherwise it throws what the caller should raise.
  void end(const std::optional<Failure>& failure);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace phalanx::dist
