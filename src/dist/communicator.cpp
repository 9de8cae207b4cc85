#include "dist/communicator.hpp"

#include <fmt/format.h>

#include "core/system.hpp"
#include "core/trace.hpp"
#include "dist/call.hpp"
#include "dist/reports.hpp"
#include "exec/recording.hpp"

namespace phalanx::dist {

void check_timeout(Seconds timeout, const char* what) {
  if (timeout.count() > 0) return;
  throw ValueError(
      fmt::format("{}: a timeout must be a positive number of seconds, not {}", what, timeout.count()));
}

namespace detail {
namespace {

/// Holds a group for one call. Calls from two threads are not queued, since each rank might order them
/// differently.
class Turn {
 public:
  explicit Turn(std::atomic_flag& busy) : busy_(busy) {
    if (busy_.test_and_set(std::memory_order_acquire)) {
      throw InvalidState(
          "this group is in the middle of another call; use a group from one thread at a time");
    }
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { busy_.clear(std::memory_order_release); }

 private:
  std::atomic_flag& busy_;
};

struct Refusal : Error {
  using Error::Error;
};

}  // namespace

Communicator::Communicator(std::unique_ptr<Transport> transport, Seconds timeout)
    : transport_(std::move(transport)), timeout_(timeout), fork_generation_(core::fork_generation()) {}

void Communicator::assemble() {
  const Turn turn(busy_);
  try {
    transport_->exchange(0, timeout());
  } catch (const Breakdown& breakdown) {
    breakdown_ = breakdown;
    throw_breakdown("init", breakdown);
  } catch (...) {
    leave();
    throw;
  }
}

void Communicator::run(CommunicationOperation operation, const std::function<void(Call&)>& body) {
  exec::refuse_in_capture("a call of `dist`");
  const core::trace::Span span(core::trace::Kind::Collective, [&] { return to_string(operation); });
  if (fork_generation_ != core::fork_generation()) {
    throw InvalidState(to_string(operation) +
                       ": a group belongs to the process that joined it, not to a fork of it");
  }
  const Turn turn(busy_);
  Call call(*transport_, ++calls_, operation, timeout());
  if (breakdown_) throw_breakdown(label(call.header()), *breakdown_);
  try {
    body(call);
  } catch (const Breakdown& breakdown) {
    breakdown_ = breakdown;
    call.throw_own_failure();
    throw_breakdown(label(call.header()), breakdown);
  } catch (...) {
    if (!call.called_off()) leave();
    throw;
  }
  call.throw_own_failure();
}

void Communicator::refuse(CommunicationOperation operation, const std::string& reason) {
  try {
    run(operation, [&](Call& call) {
      call.attempt([&] { throw Refusal(reason); });
      call.open();
    });
  } catch (const Refusal&) {
    return;
  }
}

void Communicator::leave() {
  transport_->leave();
  breakdown_.emplace(Breakdown::Cause::Left, std::vector{rank()});
}

}  // namespace detail
}  // namespace phalanx::dist
