// What keeps `fork` from meeting another thread in the middle of its work.
#pragma once

namespace phalanx::core {

/// Has `lock` run before each fork, and `unlock` after it in both processes. It is called once.
void guard_fork(void (*lock)(), void (*unlock)());

/// Puts the guard before the fork handlers of every library that is loaded by now.
void renew_fork_guard();

}  // namespace phalanx::core
