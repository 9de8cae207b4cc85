#include "exec/locked.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>
#include <utility>

#include <phalanx/errors.hpp>

#include "core/cancellation.hpp"
#include "core/interrupt.hpp"
#include "exec/recording.hpp"

namespace phalanx::exec {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kRetryInterval{20};

/// What a thread is in the middle of. Only work that is inside nothing may call the user's callbacks.
enum class Inside : std::uint8_t { Nothing, Callback, LockedWork };
thread_local Inside inside = Inside::Nothing;

class Entered {
 public:
  explicit Entered(Inside what) : outer_(std::exchange(inside, what)) {}
  ~Entered() { inside = outer_; }
  Entered(const Entered&) = delete;
  Entered& operator=(const Entered&) = delete;

 private:
  Inside outer_;
};

void call_back(const std::string& name, const std::function<void()>& callback) {
  const Recording::Pause pause;
  try {
    const Entered entered(Inside::Callback);
    callback();
  } catch (...) {
    // What is no C++ exception ends the thread, and must go through.
    if (!std::current_exception()) throw;
    throw CallbackFailed(name, std::current_exception());
  }
}

/// What has been tried for one piece of work.
class Recovery {
 public:
  explicit Recovery(Context& context) : context_(context) {}

  /// These two are called under the lock, before and after an attempt.
  void begin() {
    hooks_are_due_ = !context_.callbacks->hooks.empty() && !hooks_are_spent_ && may_call_back_;
    context_.pool.defer_spill(hooks_are_due_);
    recoveries_ = context_.pool.recoveries();
  }
  void succeed() {
    if (was_full_ && context_.pool.recoveries() == recoveries_) context_.pool.count_recovery();
    if (may_call_back_) rise_ = context_.pool.take_rise();
  }

  /// These two say whether to try again.
  bool after(const BudgetExceeded& error) {
    const std::size_t both = std::min(error.budget_bytes, error.used_bytes);
    return try_hooks(lacking(error.requested_bytes, error.budget_bytes - both) + (error.used_bytes - both),
                     true);
  }

  bool after(const OutOfMemory& error) {
    was_full_ = true;
    const std::size_t cached = [&] {
      const Lock lock(context_.mutex);
      return context_.pool.cached();
    }();
    return try_hooks(lacking(error.requested_bytes, error.free_bytes + cached), false) ||
           (may_call_back_ && follow(callbacks(context_)->policy));
  }

  void report_pressure() const {
    if (!rise_) return;
    const std::shared_ptr<const Callbacks> all = callbacks(context_);
    if (all->on_pressure) call_back("on_pressure", [&] { all->on_pressure(*rise_); });
  }

 private:
  /// The unused ends of pages can refuse what the figures would allow.
  static std::size_t lacking(std::size_t requested, std::size_t left) {
    return requested > left ? requested - left : 1;
  }

  /// Hooks that have freed enough are asked again at the work's next shortage.
  bool try_hooks(std::size_t bytes_short, bool by_budget) {
    if (!hooks_are_due_) return false;
    // Other threads take and free memory meanwhile, and a hook's own work may spill, so what is free tells
    // nothing.
    const auto limit = [&] {
      const Lock lock(context_.mutex);
      const Entered entered(Inside::LockedWork);
      // An array that was dropped may live on as an operand of pending work.
      context_.pool.defer_spill(true);
      context_.orphans.release();
      return context_.pool.limit(by_budget);
    };
    const std::shared_ptr<const Callbacks> all = callbacks(context_);
    const std::int64_t before = limit();
    const memory::Pool::Tally tally(context_.pool);
    std::size_t gained = 0;
    for (const Hook& hook : all->hooks) {
      call_back(hook.name, [&] { hook.callback(bytes_short - gained); });
      const std::int64_t raised = limit() - before;
      gained = static_cast<std::size_t>(std::max<std::int64_t>(raised + tally.freed(), 0));
      if (gained >= bytes_short) return true;
    }
    hooks_are_spent_ = true;
    return true;
  }

  bool follow(const OomPolicy& policy) {
    if (const auto* checkpoint = std::get_if<CheckpointAndFail>(&policy))
      call_back("CheckpointAndFail", checkpoint->callback);
    const auto* wait = std::get_if<WaitAndRetry>(&policy);
    if (wait == nullptr) return false;
    if (!waiting_since_) waiting_since_ = Clock::now();
    if (std::chrono::duration<double>(Clock::now() - *waiting_since_).count() >= wait->seconds) return false;
    core::sleep_interruptibly(kRetryInterval);
    return true;
  }

  Context& context_;
  const bool may_call_back_ = inside == Inside::Nothing;
  bool hooks_are_due_ = false;
  bool hooks_are_spent_ = false;
  bool was_full_ = false;
  std::uint64_t recoveries_ = 0;  ///< Before this attempt, in which the pool may count one itself.
  std::optional<Clock::time_point> waiting_since_;
  std::optional<Pressure> rise_;
};

}  // namespace

void run_locked(Context& context, core::FunctionRef<void()> work, bool cancellable) {
  if (Recording* recording = Recording::current()) recording->use(context);
  Recovery recovery(context);
  const auto attempt = [&] {
    const Lock lock(context.mutex);
    const Entered entered(Inside::LockedWork);
    std::optional<core::LateWatch> watch;
    if (cancellable && !context.traits.host_memory) watch.emplace();
    recovery.begin();
    work();
    recovery.succeed();
  };
  // A signal's handler is the user's code too, so the outer work takes the cancellation.
  cancellable &= inside != Inside::LockedWork;
  while (true) {
    try {
      cancellable ? core::run_cancellably(std::cref(attempt)) : attempt();
      break;
    } catch (const BudgetExceeded& error) {
      if (!recovery.after(error)) throw;
    } catch (const OutOfMemory& error) {
      if (!recovery.after(error)) throw;
    }
  }
  recovery.report_pressure();
}

}  // namespace phalanx::exec
