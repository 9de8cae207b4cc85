#include "core/exit.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <utility>

#include "core/cancellation.hpp"
#include "core/flush.hpp"
#include "core/system.hpp"

namespace phalanx::core {
namespace {

using Clock = std::chrono::steady_clock;

// These lists have no lock, since the process may be a fork, or exit while another thread adds to one.
template <class Entry>
Entry& push(std::atomic<Entry*>& list, Entry* entry) {
  while (!list.compare_exchange_weak(entry->earlier, entry)) {
  }
  return *entry;
}

struct Call {
  std::function<void()> function;
  Call* earlier;
};

std::atomic<Call*> latest{nullptr};

std::atomic<bool> exiting{false};
std::thread::id exiting_thread;  ///< Set before `exiting`.
thread_local bool has_made_calls = false;
std::atomic<Clock::time_point> exit_deadline{Clock::time_point::max()};
/// The destructors of drivers take a fraction of this.
constexpr std::chrono::seconds kTeardown{2};
/// Long, since giving up costs the program its own exit handlers, and a busy host makes healthy work slow.
constexpr std::chrono::seconds kLibraryPatience{30};

std::atomic<ExitRole (*)()> role_check{[] { return ExitRole::None; }};
std::atomic<bool> expects_ending{false};

bool has_role(ExitRole role) { return role_check.load()() == role; }

// One for each ExitMutex, and never freed. A thread-local count would cost each lock two lookups.
struct Holder {
  std::atomic<std::thread::id> thread;
  Holder* earlier;
};

std::atomic<Holder*> holders{nullptr};

bool holds_a_mutex() {
  for (const Holder* holder = holders; holder != nullptr; holder = holder->earlier) {
    if (holder->thread == std::this_thread::get_id()) return true;
  }
  return false;
}

// The holder of a mutex goes on, since the exit waits for it.
bool must_stand_back() {
  if (!exiting || exiting_thread == std::this_thread::get_id() || holds_a_mutex()) return false;
  return Clock::now() < exit_deadline.load() || has_role(ExitRole::Abandoned);
}

// The holder may not have begun to watch yet, so this is done for each try.
bool take_or_cancel(std::mutex& mutex) {
  if (mutex.try_lock()) return true;
  cancel_repeatable_work();
  return false;
}

bool await_until(Clock::time_point deadline, FunctionRef<bool()> is_done) {
  while (!is_done()) {
    if (Clock::now() >= deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return true;
}

void make_calls() {
  if (!exiting) {
    exiting_thread = std::this_thread::get_id();
    exiting = true;
  }
  for (Call* call = latest.exchange(nullptr); call != nullptr;) {
    call->function();
    delete std::exchange(call, call->earlier);
  }
  has_made_calls = true;
  exit_deadline = Clock::now() + kTeardown;
}

std::atomic<void (*)(int)> farewell{nullptr};

void make_farewell(int status) {
  if (const auto function = farewell.exchange(nullptr)) function(status);
}

[[maybe_unused]] void leave_at_once(int status) {
  flush_output();
  _exit(status);
}

#ifdef __linux__
// `exit` destroys the objects of its own thread first, and then runs the latest handler. A thread other than
// the main one may merely be ending, and then that handler is one too many.
struct Trigger {
  ~Trigger() {
    if (gettid() == getpid()) {
      make_calls();
    } else {
      std::atexit(make_calls);
    }
  }
};
#endif

[[maybe_unused]] const bool loading_thread_is_watched = (watch_thread_for_exit(), true);

}  // namespace

bool await_for_exit(FunctionRef<bool()> is_done) {
  return await_until(Clock::now() + kExitPatience, is_done);
}

bool await_or_skip_exit_handlers(const char* what, FunctionRef<bool()> is_done) {
  static const auto deadline = Clock::now() + kLibraryPatience;
  if (await_until(deadline, is_done)) return true;
  (void)std::fprintf(stderr, "phalanx: %s did not end within %d s, so exit handlers are skipped\n", what,
                     static_cast<int>(kLibraryPatience.count()));
  skip_exit_handlers();
  return false;
}

void watch_thread_for_exit() {
#ifdef __linux__
  thread_local const Trigger trigger;
#endif
}

void before_exit(std::function<void()> function) {
  push(latest, new Call{std::move(function), latest});
  std::atexit(make_calls);
}

bool is_exiting() { return exiting; }

bool runs_exit_handlers() { return exiting && has_made_calls; }

void set_exit_role_check(ExitRole (*check)()) { role_check = check; }

void expect_ending() { expects_ending = true; }

void park_if_left_behind() {
  if (!has_role(ExitRole::LeftBehind) && !has_role(ExitRole::Abandoned)) return;
  while (true) pause();
}

void stand_back_from_exit() {
  while (must_stand_back()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

ExitMutex::ExitMutex() : holder_(push(holders, new Holder{{}, holders}).thread) {}

void ExitMutex::lock() {
  if (expects_ending && has_role(ExitRole::Ending)) {
    await_until(Clock::time_point::max(), [&] { return take_or_cancel(mutex_); });
  } else {
    mutex_.lock();
  }
  if (exiting && must_stand_back()) {
    mutex_.unlock();
    stand_back_from_exit();
    mutex_.lock();
  }
  holder_.store(std::this_thread::get_id(), std::memory_order_relaxed);
}

bool ExitMutex::drain() {
  const auto is_free = [&] {
    const bool taken = take_or_cancel(mutex_);
    if (taken) mutex_.unlock();
    return taken;
  };
  if (holds_a_mutex()) return await_for_exit(is_free);
  return await_or_skip_exit_handlers("another thread's work on a device", is_free);
}

void set_farewell(void (*function)(int)) {
  farewell = function;
#ifdef __GLIBC__
  on_exit([](int status, void*) { make_farewell(status); }, nullptr);
#else
  std::atexit([] { make_farewell(0); });
#endif
}

// The handler that was registered last runs first, even if the exit has begun.
void skip_exit_handlers() {
#ifdef __GLIBC__
  const auto leave = [](int status, void*) {
    make_farewell(status);
    leave_at_once(status);
  };
  on_exit(leave, nullptr);
#endif
}

void skip_exit_handlers_after_fork() {
#ifdef __GLIBC__
  const auto leave = [](int status, void* generation) {
    if (*static_cast<unsigned*>(generation) != fork_generation()) leave_at_once(status);
  };
  on_exit(leave, new unsigned(fork_generation()));
#endif
}

}  // namespace phalanx::core
