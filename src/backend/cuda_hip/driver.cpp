#include "backend/cuda_hip/driver.hpp"

#include <phalanx/errors.hpp>

#include "backend/loss.hpp"

namespace phalanx::backend::cuda_hip {

Driver::Driver(const Vendor& vendor)
    : DriverApi(vendor.load_driver()), vendor_(vendor), generation_(core::fork_generation()) {
  call(init, 0U);
  call(version, &release_);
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

int Driver::attribute(int ordinal, Attribute which) const {
  return attribute(ordinal, vendor_.attributes[static_cast<std::size_t>(which)]);
}

int Driver::attribute(int ordinal, int code) const {
  int value = 0;
  call(device_attribute, &value, code, device(ordinal));
  return value;
}

void Driver::refuse_if_gone() const { backend::refuse_if_gone(vendor_.name, generation_); }

}  // namespace phalanx::backend::cuda_hip
