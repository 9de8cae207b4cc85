#include "dist/communicator.hpp"

#include <thread>
#include <utility>

#include <fmt/format.h>

#include "core/system.hpp"
#include "core/trace.hpp"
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
    if (busy_.test_and_set()) {
      throw InvalidState(
          "this group is in the middle of another call; use a group from one thread at a time");
    }
  }
  /// For a `call` that has been admitted. Another thread's phase may have begun since then.
  Turn(std::atomic_flag& busy, const Family& family, const char* call) : Turn(busy) {
    family.check_unclaimed(call);
  }
  Turn(std::atomic_flag& busy, std::adopt_lock_t /*taken*/) : busy_(busy) {}
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { busy_.clear(std::memory_order_release); }

 private:
  std::atomic_flag& busy_;
};

}  // namespace

Communicator::Communicator(std::unique_ptr<Transport> transport, Seconds timeout, Rules rules)
    : transport_(std::move(transport)),
      rank_(transport_->rank()),
      rules_(std::move(rules)),
      timeout_(timeout),
      fork_generation_(core::fork_generation()),
      messages_(transport_->size()) {}

void Communicator::admit(const char* name) const {
  exec::refuse_in_capture("a call of `dist`");
  if (is_forked())
    throw InvalidState(
        fmt::format("{}: a group belongs to the process that joined it, not to a fork of it", name));
  // A call that took its turn only to be refused would disturb those of the phase.
  family_.check_unclaimed(name);
}

void Communicator::guarded(core::FunctionRef<std::string()> where, const Attempts& attempts,
                           core::FunctionRef<void()> body, core::FunctionRef<bool()> is_in_step) {
  try {
    // An eviction outranks an earlier breakdown.
    if (const auto known = transport_->breakdown();
        known && (!breakdown_ || known->cause == Breakdown::Cause::Evicted))
      breakdown_ = known;
    if (breakdown_) throw Breakdown(*breakdown_);
    if (abandoned_) throw Abandoned();
    body();
  } catch (const Breakdown& breakdown) {
    breakdown_ = breakdown;
    links_.reset();
    attempts.throw_own_failure();
    throw_breakdown(where(), rules_.as_declared(breakdown));
  } catch (const Abandoned&) {
    if (!abandoned_) abandoned_ = family_.failed_phase().value_or(phase_failure("", {}));
    attempts.throw_own_failure();
    throw RemoteFailure(*abandoned_);
  } catch (...) {
    if (!is_in_step()) leave();
    throw;
  }
  attempts.throw_own_failure();
}

void Communicator::assemble() {
  const Turn turn(busy_);
  guarded([] { return "init"; }, {}, [&] { transport_->exchange(0, Transport::Outcome::MayDiffer, *this); },
          [] { return false; });
}

void Communicator::collective(Verb verb, core::FunctionRef<void(Call&)> body) {
  Call call(*transport_, *this, messages_, {++calls_, verb});
  guarded([&] { return label(call.header()); }, call,
          [&] {
            if (must_resume_) transport_->resume(*this);
            must_resume_ = false;
            struct Count {
              std::uint64_t& calls;
              const Call& call;
              ~Count() { calls = call.header().sequence; }
            } const count{calls_, call};
            body(call);
            // A failure that no round has told of would leave the others believing that all succeeded.
            call.throw_own_failure();
          },
          [&] { return call.called_off(); });
}

void Communicator::run(Verb verb, core::FunctionRef<void(Call&)> body) {
  admit(name_of(verb));
  rules_.check(verb, rank_);
  const core::trace::Span span(core::trace::Kind::Collective, name_of(verb));
  const Turn turn(busy_, family_, name_of(verb));
  collective(verb, body);
}

void Communicator::run_between(Verb verb, const Attempts& attempts,
                               core::FunctionRef<std::optional<int>()> body) {
  admit(name_of(verb));
  rules_.check(verb, rank_);
  const core::trace::Span span(core::trace::Kind::Collective, name_of(verb));
  const Turn turn(busy_, family_, name_of(verb));
  bool joined = false;
  guarded([&] { return name_of(verb); }, attempts,
          [&] {
            const std::optional<int> peer = body();
            if (!peer) return;
            joined = true;
            collective(verb, [&](Call& call) {
              call.attempt([&] { attempts.throw_own_failure(); });
              call.declare({.root = peer});
              call.open();
            });
          },
          [&] { return joined; });
}

DeviceLinks& Communicator::links() {
  if (!links_) links_ = make_device_links();
  return *links_;
}

void Communicator::restart(std::uint64_t phase) {
  while (busy_.test_and_set(std::memory_order_acquire))
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  const Turn turn(busy_, std::adopt_lock);
  links_.reset();
  abandoned_.reset();
  family_.note_restart(phase);
  if (breakdown_) return;
  transport_->restart(phase);
  must_resume_ = true;
}

void Communicator::try_leave() noexcept {
  if (is_forked() || busy_.test_and_set(std::memory_order_acquire)) return;
  const Turn turn(busy_, std::adopt_lock);
  leave();
}

void Communicator::leave() noexcept {
  links_.reset();
  if (breakdown_) return;
  transport_->leave();
  breakdown_ = transport_->breakdown().value_or(Breakdown(Breakdown::Cause::Left, {rank_}));
}

std::shared_ptr<Communicator> Communicator::shrink(Seconds timeout) {
  admit("shrink");
  const core::trace::Span span(core::trace::Kind::Collective, "shrink");
  const Turn turn(busy_, family_, "shrink");
  if (successor_) return successor_->shrink(timeout);
  try {
    successor_ = std::make_shared<Communicator>(transport_->shrink(timeout), timeout, rules_);
  } catch (const Breakdown& breakdown) {
    if (breakdown.cause != Breakdown::Cause::Late) throw_breakdown("shrink", breakdown);
    throw_breakdown("shrink has no majority", breakdown);
  }
  family_.hand_over(successor_);
  return successor_;
}

}  // namespace detail
}  // namespace phalanx::dist
