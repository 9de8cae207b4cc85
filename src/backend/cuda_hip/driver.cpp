#include "backend/cuda_hip/driver.hpp"

#include <phalanx/errors.hpp>

#include "core/system.hpp"

namespace phalanx::backend::cuda {

const Driver& Driver::get() {
  static const Driver driver;
  return driver;
}

Driver::Driver() : DriverApi(load_driver()), generation_(core::fork_generation()) {
  call(init, 0U);
  call(version, &version_);
}

std::string Driver::describe(int status) const {
  const char* text = nullptr;
  return error_string(status, &text) == 0 && text != nullptr ? text : "unknown error";
}

void Driver::check(int status, const char* call) const {
  if (status != 0) throw DriverError(status, call, describe(status));
}

int Driver::device(int ordinal) const {
  int handle = 0;
  call(device_get, &handle, ordinal);
  return handle;
}

int Driver::attribute(int ordinal, int which) const {
  int value = 0;
  call(device_attribute, &value, which, device(ordinal));
  return value;
}

bool Driver::is_forked() const { return generation_ != core::fork_generation(); }

void Driver::refuse_fork() const {
  if (is_forked()) {
    throw InvalidState(
        "CUDA cannot be used after fork, since the parent started it; spawn the process instead, or use the "
        "CPU");
  }
}

Current::Current(const Driver& driver, void* context) : driver_(driver) {
  driver.refuse_fork();
  driver.call(driver.context_push, context);
}

Current::~Current() {
  void* popped = nullptr;
  driver_.context_pop(&popped);
}

}  // namespace phalanx::backend::cuda
