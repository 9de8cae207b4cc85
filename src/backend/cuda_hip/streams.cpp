#include "backend/cuda_hip/streams.hpp"

#include <fmt/format.h>
#include <phalanx/errors.hpp>

namespace phalanx::backend::cuda_hip {

Streams::~Streams() {
  if (event_ != nullptr) queue_.driver().event_destroy(event_);
}

// The Array API standard numbers CUDA's default streams 1 and 2, as the driver does, and ROCm's one 0.
Stream Streams::dlpack_stream(std::intptr_t number) const {
  const Vendor& vendor = queue_.driver().vendor();
  const bool is_cuda = vendor.dialect == kernel::Dialect::Cuda;
  const std::intptr_t of_default = is_cuda ? 1 : 0;
  if (number == of_default) return nullptr;
  if (number >= (is_cuda ? 2 : 3)) return reinterpret_cast<Stream>(number);
  throw ValueError(fmt::format("__dlpack__: {} is not a stream of {}, whose default stream is {}", number,
                               vendor.name, of_default));
}

bool Streams::holds(const void* address) const {
  const Driver& driver = queue_.driver();
  const Current current = queue_.enter();
  int ordinal = -1;
  const int status =
      driver.pointer_attribute(&ordinal, kHomeDevice, Address{reinterpret_cast<std::uintptr_t>(address)});
  if (status == kInvalidValue) {
    driver.forget_failure();
    return false;
  }
  queue_.check(status, driver.pointer_attribute.name);
  return ordinal == queue_.ordinal();
}

void Streams::order(Stream first, Stream next) {
  if (first == next) return;
  const Driver& driver = queue_.driver();
  const Current current = queue_.enter();
  if (event_ == nullptr) queue_.call(driver.event_create, &event_, unsigned{kNoTiming});
  queue_.call(driver.event_record, event_, first);
  queue_.call(driver.stream_wait, next, event_, 0U);
}

void Streams::finish() const {
  const Current current = queue_.enter();
  queue_.call(queue_.driver().stream_synchronize, queue_.main_stream());
}

void Streams::finish_all() const {
  const Current current = queue_.enter();
  queue_.synchronize_all();
}

}  // namespace phalanx::backend::cuda_hip
