// Keeps threads out of other libraries while their destructors run.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>

#include "core/function_ref.hpp"

namespace phalanx::core {

/// The longest that the exit of the process waits for something that it can do without.
inline constexpr std::chrono::seconds kExitPatience{5};

/// Asks `is_done` until it is true, within that patience. False if it never was.
bool await_for_exit(FunctionRef<bool()> is_done);

/// For a call of `before_exit`, and work inside a library that would crash or hang if it shut down. All such
/// waits share 30 s. After that this skips the exit handlers, names `what` in a warning, and gives false.
bool await_or_skip_exit_handlers(const char* what, FunctionRef<bool()> is_done);

/// Calls `function` once when the process exits. If a watched thread is the one that exits, that is before
/// all exit handlers, even those that are registered later. Thread-safe.
void before_exit(std::function<void()> function);

/// Watches the calling thread, on Linux. The one that loaded this library is watched already. Each costs an
/// exit handler, so this is not for every thread that passes by.
void watch_thread_for_exit();

/// True from just before the first of those calls.
[[nodiscard]] bool is_exiting();

/// True after the last of them, on the thread that exits. Any library may have shut down by then.
[[nodiscard]] bool runs_exit_handlers();

/// What the shutdown of an embedding language means for a thread.
enum class ExitRole : std::uint8_t {
  None,        ///< There is no such shutdown.
  Ending,      ///< It runs that shutdown.
  LeftBehind,  ///< It can run no more code of that language.
  Abandoned,   ///< Nor can it leave the library without doing so, so nobody can join it.
};

/// `check` gives the role of the calling thread, which may be any. It must not block.
void set_exit_role_check(ExitRole (*check)());

/// From now on each lock looks for the role Ending, which takes time.
void expect_ending();

/// Sleeps for good if the calling thread is left behind or abandoned.
void park_if_left_behind();

/// While another thread ends the process, sleeps, unless the caller holds an ExitMutex. An abandoned thread
/// sleeps for good. For others there is a limit, since a destructor may join them.
void stand_back_from_exit();

/// A mutex that other threads stay away from while one ends the process. When that one, or one that ends an
/// embedding language, has to wait for it, it calls `cancel_repeatable_work`.
class ExitMutex {
 public:
  ExitMutex();
  void lock();
  void unlock() {
    holder_.store({}, std::memory_order_relaxed);
    mutex_.unlock();
  }
  /// For the thread that exits: waits until no other holds it, or skips the exit handlers and gives false.
  /// A caller that holds an ExitMutex itself, as in a signal handler, waits briefly and skips nothing.
  bool drain();

 private:
  std::mutex mutex_;
  std::atomic<std::thread::id>& holder_;
};

/// Makes `function` an exit handler that is never skipped by `skip_exit_handlers`. It takes the status of the
/// process, or 0 where the C library does not tell it. A process has at most one.
void set_farewell(void (*function)(int status));

/// For a call of `before_exit`. In place of the exit handlers, the process makes its farewell, flushes the
/// standard streams and leaves with its status. Only with glibc, since no other C library tells the status.
void skip_exit_handlers();

/// For a library that has just started, and whose destructors hang in a forked child. Such a child flushes
/// the standard streams and leaves, in place of the exit handlers that exist by now.
void skip_exit_handlers_after_fork();

}  // namespace phalanx::core
