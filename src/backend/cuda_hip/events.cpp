#include "backend/cuda_hip/events.hpp"

#include <phalanx/errors.hpp>

#include "backend/loss.hpp"

namespace phalanx::backend::cuda_hip {
namespace {

class StreamEvent final : public Event, public Stamp {
 public:
  StreamEvent(const Queue& queue, void* stream, unsigned flags) : StreamEvent(queue, flags) {
    queue.call(queue.driver().event_record, event_, stream);
  }
  ~StreamEvent() override {
    ignoring_loss([&] {
      const Current current = queue_.enter();
      queue_.driver().event_destroy(event_);
    });
  }
  StreamEvent(const StreamEvent&) = delete;
  StreamEvent& operator=(const StreamEvent&) = delete;

  [[nodiscard]] bool done() const override {
    const Current current = queue_.enter();
    return queue_.is_done(queue_.driver().event_query, event_);
  }

  [[nodiscard]] double seconds_since(const Stamp& other) const override {
    const Current current = queue_.enter();
    float milliseconds = 0;
    queue_.call(queue_.driver().event_interval, &milliseconds, static_cast<const StreamEvent&>(other).event_,
                event_);
    return milliseconds / 1000.0;
  }

 private:
  StreamEvent(const Queue& queue, unsigned flags) : queue_(queue) {
    queue.call(queue.driver().event_create, &event_, flags);
  }

  const Queue& queue_;
  void* event_ = nullptr;
};

}  // namespace

std::unique_ptr<Event> record_event(const Queue& queue, void* stream) {
  return std::make_unique<StreamEvent>(queue, stream, kNoTiming);
}

std::unique_ptr<Stamp> record_stamp(const Queue& queue, void* stream) {
  return std::make_unique<StreamEvent>(queue, stream, 0);
}

}  // namespace phalanx::backend::cuda_hip
