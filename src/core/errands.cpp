#include "core/errands.hpp"

#include <exception>
#include <thread>
#include <utility>

#include "core/exit.hpp"

namespace phalanx::core {
namespace {

/// A library also runs while a thread ends, to free what it kept for it. Only a join shows that this is over.
void run_to_the_end_of_a_thread(const std::function<void()>& work) {
  std::thread thread;
  try {
    thread = std::thread(std::cref(work));
  } catch (const std::exception&) {
    return work();
  }
  thread.join();
}

}  // namespace

Errands::Errands(const char* what) {
  before_exit([this, what] { await_or_skip_exit_handlers(what, [this] { return !are_under_way(); }); });
}

bool Errands::start(std::function<void()> work) {
  if (generation_ != fork_generation()) return false;
  // In this order, either the exit sees the count or this thread sees the exit.
  ++running_;
  if (is_exiting()) {
    --running_;
    return false;
  }
  watch_thread_for_exit();
  try {
    std::thread([this, work = std::move(work)] {
      run_to_the_end_of_a_thread(work);
      --running_;
    }).detach();
  } catch (const std::exception&) {
    --running_;
    return false;
  }
  return true;
}

}  // namespace phalanx::core
