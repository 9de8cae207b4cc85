// Traces the work that is given to a device while this lives.
#pragma once

#include <cstddef>

#include "backend/backend.hpp"
#include "backend/timeline.hpp"
#include "core/trace.hpp"

namespace phalanx::backend {

/// A core::trace::Span that is also timed by the device, if that has a Timeline. The device's lock is held
/// throughout. Of nested ones, the device times only the outermost.
class TracedWork {
 public:
  template <class Name>
  TracedWork(Backend& backend, Device device, core::trace::Kind kind, const Name& name, std::size_t bytes = 0)
      : span_(kind, name, device, bytes) {
    if (span_.slice() == nullptr) return;
    if (Timeline* timeline = backend.timeline(); timeline != nullptr && timeline->begin())
      timeline_ = timeline;
  }
  ~TracedWork() {
    if (timeline_ != nullptr && timeline_->end(span_.is_failing() ? nullptr : span_.slice()))
      span_.slice()->kind = core::trace::Kind::Launch;
  }
  TracedWork(const TracedWork&) = delete;
  TracedWork& operator=(const TracedWork&) = delete;

 private:
  core::trace::Span span_;
  Timeline* timeline_ = nullptr;
};

}  // namespace phalanx::backend
