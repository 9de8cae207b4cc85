#include "backend/cuda_hip/marked_stream.hpp"

#include <algorithm>

namespace phalanx::backend::cuda_hip {

void* MarkedStream::stream() {
  if (stream_ == nullptr) stream_ = queue_.create_stream();
  return stream_;
}

// Recording an event again does not disturb the waits that were made for it before.
MarkedStream::Mark MarkedStream::mark() {
  if (events_.size() == last_ && last_ < kRing) {
    events_.reserve(kRing);
    void* made = nullptr;
    queue_.call(queue_.driver().event_create, &made, unsigned{kNoTiming});
    events_.push_back(made);
  }
  queue_.call(queue_.driver().event_record, event(last_ + 1), stream());
  return ++last_;
}

void MarkedStream::follow(MarkedStream& other, Mark mark) {
  if (has_followed(other, mark)) return;
  mark = other.nearest(mark);
  queue_.call(queue_.driver().stream_wait, stream(), other.event(mark), 0U);
  followed_[&other] = mark;
}

bool MarkedStream::has_followed(const MarkedStream& other, Mark mark) const {
  const auto found = followed_.find(&other);
  return mark <= (found != followed_.end() ? found->second : 0);
}

void MarkedStream::await(Mark mark) {
  if (mark != 0) queue_.call(queue_.driver().event_synchronize, event(nearest(mark)));
}

void MarkedStream::drain() const {
  if (stream_ != nullptr) queue_.call(queue_.driver().stream_synchronize, stream_);
}

MarkedStream::Mark MarkedStream::nearest(Mark mark) {
  if (mark > last_) return this->mark();
  return std::max(mark, last_ - std::min(last_, kRing) + 1);
}

}  // namespace phalanx::backend::cuda_hip
