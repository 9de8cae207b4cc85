#include "core/library_start.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "core/exit.hpp"
#include "core/fork_guard.hpp"

namespace phalanx::core {
namespace {

std::atomic<int> starting_threads{0};
std::atomic<int> forking_threads{0};
std::atomic<bool> fork_met_a_start{false};
std::atomic<bool> fork_cut_a_start{false};
thread_local int start_depth = 0;
thread_local bool own_fork_waited = false;

int own_count() { return start_depth > 0 ? 1 : 0; }

constexpr auto no_other_starts = [] { return starting_threads <= own_count(); };

void await_starts_for_fork() {
  ++forking_threads;
  // A driver may fork as it starts, while other threads wait for it.
  own_fork_waited = start_depth == 0 && !no_other_starts();
  if (own_fork_waited) await_for_exit(no_other_starts);
}

void end_fork_in_parent() { --forking_threads; }

void end_fork_in_child() {
  if (own_fork_waited) fork_met_a_start = true;
  if (own_fork_waited && !no_other_starts()) fork_cut_a_start = true;
  starting_threads = own_count();
  forking_threads = 0;
}

void await_starts_for_exit() {
  // A fork does not run the handlers that are added while it waits. So even a library that has finished its
  // start takes this process for the parent.
  if (fork_met_a_start) skip_exit_handlers();
  await_or_skip_exit_handlers("another thread's start of a library", no_other_starts);
}

[[maybe_unused]] const bool has_handlers = [] {
  before_exit(await_starts_for_exit);
  pthread_atfork(await_starts_for_fork, end_fork_in_parent, end_fork_in_child);
  // That guard must come first, since a thread that it waits for may need to load a library.
  renew_fork_guard();
  return true;
}();

}  // namespace

LibraryStart::LibraryStart() {
  if (start_depth++ > 0) return;
  // With the count first, either a fork or the exit sees it, or this thread sees them.
  for (++starting_threads; forking_threads > 0; ++starting_threads) {
    --starting_threads;
    while (forking_threads > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  if (!is_exiting()) return;
  --starting_threads;
  stand_back_from_exit();
  ++starting_threads;
}

LibraryStart::~LibraryStart() {
  if (--start_depth == 0) --starting_threads;
}

bool LibraryStart::was_cut_by_fork() { return fork_cut_a_start; }

}  // namespace phalanx::core
