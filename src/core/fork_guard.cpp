#include "core/fork_guard.hpp"

#include <pthread.h>

namespace phalanx::core {
namespace {

void (*lock_for_fork)() = nullptr;
void (*unlock_after_fork)() = nullptr;

/// Handlers cannot be taken back, so a fork enters the guard once for each renewal.
thread_local int guard_depth = 0;

void enter_guard() {
  if (guard_depth++ == 0) lock_for_fork();
}

void leave_guard() {
  if (--guard_depth == 0) unlock_after_fork();
}

}  // namespace

void guard_fork(void (*lock)(), void (*unlock)()) {
  lock_for_fork = lock;
  unlock_after_fork = unlock;
  renew_fork_guard();
}

// The handler that was added last runs first.
void renew_fork_guard() {
  if (lock_for_fork != nullptr) pthread_atfork(enter_guard, leave_guard, leave_guard);
}

}  // namespace phalanx::core
