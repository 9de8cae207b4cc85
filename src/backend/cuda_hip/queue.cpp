#include "backend/cuda_hip/queue.hpp"

#include <phalanx/errors.hpp>

namespace phalanx::backend::cuda_hip {
namespace {

thread_local const Diversion* diversion = nullptr;

bool is_fatal(int status) {
  return status == kBadMemory || status == kBadAddress || status == kTimeout || status == kAssertion ||
         (status >= kStackFault && status <= kKernelFault);
}

}  // namespace

Current::Current(const Queue& queue) : queue_(queue) {
  const Driver& driver = queue.driver();
  if (driver.context_push) {
    queue.call(driver.context_push, queue.context_);
  } else {
    queue.call(driver.current_device, &previous_);
    if (previous_ != queue.ordinal()) queue.call(driver.set_device, queue.ordinal());
  }
}

Current::~Current() {
  const Driver& driver = queue_.driver();
  if (driver.context_pop) {
    void* popped = nullptr;
    driver.context_pop(&popped);
  } else if (previous_ != queue_.ordinal()) {
    driver.set_device(previous_);
  }
}

Diversion::Diversion(const Queue& queue, void* stream)
    : queue_(queue), stream_(stream), lock_(queue.capture_mutex_) {
  diversion = this;
}

Diversion::~Diversion() { diversion = nullptr; }

Queue::Queue(const Driver& driver, int ordinal) : driver_(driver), ordinal_(ordinal) {
  // The primary context is the one that other libraries in the process share.
  if (driver.context_retain) call(driver.context_retain, &context_, driver.device(ordinal));
  const Current current = enter();
  stream_ = create_stream();
}

void* Queue::stream() const {
  return diversion != nullptr && &diversion->queue_ == this ? diversion->stream_ : stream_;
}

Current Queue::enter() const {
  driver_.refuse_if_gone();
  if (const int status = fatal_status_; status != 0) check(status, fatal_call_);
  return Current(*this);
}

void Queue::check(int status, const char* call) const {
  if (status == 0) return;
  driver_.forget_failure();
  std::string description = driver_.describe(status);
  if (is_fatal(status)) {
    fatal_call_ = call;
    fatal_status_ = status;
    description += "; the device is lost until the process ends";
  }
  throw DriverError(status, call, description);
}

void* Queue::create_stream() const {
  void* made = nullptr;
  call(driver_.stream_create, &made, unsigned{kNonBlocking});
  return made;
}

void Queue::synchronize_all() const {
  const std::scoped_lock lock(capture_mutex_);
  call(driver_.synchronize);
}

bool Queue::is_done(const Function<int(void*)>& query, void* handle) const {
  const int status = query(handle);
  if (status != kNotReady) check(status, query.name);
  return status == 0;
}

}  // namespace phalanx::backend::cuda_hip
