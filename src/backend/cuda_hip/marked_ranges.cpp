#include "backend/cuda_hip/marked_ranges.hpp"

#include <algorithm>
#include <vector>

namespace phalanx::backend::cuda_hip {
namespace {

const std::byte* end_of(MarkedRanges::Range range) { return range.data() + range.size(); }

}  // namespace

void MarkedRanges::note(Range range, Mark mark) {
  if (range.empty()) return;
  erase(range);
  notes_.emplace(end_of(range), Note{range.data(), mark});
  if (notes_.size() > kMostNotes) forget_older_half();
}

void MarkedRanges::erase(Range range) {
  if (range.empty()) return;
  const std::byte* end = end_of(range);
  for (auto at = notes_.upper_bound(range.data()); at != notes_.end() && at->second.start < end;) {
    if (at->second.start < range.data()) notes_.emplace(range.data(), at->second);
    if (at->first > end) {
      at->second.start = end;
      break;
    }
    at = notes_.erase(at);
  }
  if (notes_.size() > kMostNotes) forget_older_half();
}

void MarkedRanges::clear() {
  notes_.clear();
  forgotten_ = 0;
}

MarkedRanges::Mark MarkedRanges::latest(Range range) const {
  Mark highest = forgotten_;
  for (auto at = notes_.upper_bound(range.data()); at != notes_.end() && at->second.start < end_of(range);
       ++at)
    highest = std::max(highest, at->second.mark);
  return highest;
}

bool MarkedRanges::covers(Range range) const {
  const std::byte* reached = range.data();
  for (auto at = notes_.upper_bound(reached); reached < end_of(range); ++at) {
    if (at == notes_.end() || at->second.start > reached) return false;
    reached = at->first;
  }
  return true;
}

void MarkedRanges::forget_older_half() {
  std::vector<Mark> marks;
  marks.reserve(notes_.size());
  for (const auto& [end, note] : notes_) marks.push_back(note.mark);
  const auto middle = marks.begin() + (std::ssize(marks) / 2);
  std::ranges::nth_element(marks, middle);
  forgotten_ = std::max(forgotten_, *middle);
  std::erase_if(notes_, [&](const auto& entry) { return entry.second.mark <= forgotten_; });
}

}  // namespace phalanx::backend::cuda_hip
