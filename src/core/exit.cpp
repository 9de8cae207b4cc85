#include "core/exit.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <utility>

namespace phalanx::core {
namespace {

struct Call {
  std::function<void()> function;
  Call* earlier;
};

// A list with no lock, since the process may be a fork, or exit while another thread adds to it.
std::atomic<Call*> latest{nullptr};

void make_calls() {
  for (Call* call = latest.exchange(nullptr); call != nullptr;) {
    call->function();
    delete std::exchange(call, call->earlier);
  }
}

#ifdef __linux__
// `exit` destroys the objects of its own thread first.
struct Trigger {
  ~Trigger() { make_calls(); }
};

[[maybe_unused]] const bool armed = [] {
  if (gettid() != getpid()) return false;
  thread_local const Trigger trigger;
  return true;
}();
#endif

}  // namespace

void before_exit(std::function<void()> function) {
  auto* call = new Call{std::move(function), latest};
  while (!latest.compare_exchange_weak(call->earlier, call)) {
  }
  std::atexit(make_calls);
}

}  // namespace phalanx::core
