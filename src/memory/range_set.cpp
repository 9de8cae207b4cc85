#include "memory/range_set.hpp"

#include <algorithm>
#include <iterator>

namespace phalanx::memory {

RangeSet::Ends::const_iterator RangeSet::first_past(std::size_t offset) const {
  const auto next = ends_.upper_bound(offset);
  return next != ends_.begin() && std::prev(next)->second > offset ? std::prev(next) : next;
}

void RangeSet::insert(Run run) {
  if (run.begin >= run.end) return;
  ends_.emplace(run.begin, run.end);
  by_length_.emplace(run.bytes(), run.begin);
}

RangeSet::Ends::const_iterator RangeSet::erase(Ends::const_iterator run) {
  by_length_.erase({run->second - run->first, run->first});
  return ends_.erase(run);
}

void RangeSet::add(Run run) {
  if (run.begin >= run.end) return;
  auto next = first_past(run.begin);
  if (next != ends_.end() && next->first == run.end) {
    run.end = next->second;
    next = erase(next);
  }
  if (next != ends_.begin() && std::prev(next)->second == run.begin) {
    run.begin = std::prev(next)->first;
    erase(std::prev(next));
  }
  insert(run);
}

void RangeSet::remove(Run run) {
  if (run.begin >= run.end) return;
  for (auto next = first_past(run.begin); next != ends_.end() && next->first < run.end;) {
    const Run cut{next->first, next->second};
    next = erase(next);
    insert({cut.begin, run.begin});
    insert({run.end, cut.end});
  }
}

std::vector<Run> RangeSet::within(Run run) const {
  std::vector<Run> parts;
  for (auto next = first_past(run.begin); next != ends_.end() && next->first < run.end; ++next)
    parts.push_back({std::max(next->first, run.begin), std::min(next->second, run.end)});
  return parts;
}

std::optional<Run> RangeSet::run_at(std::size_t offset) const {
  const auto run = first_past(offset);
  if (run == ends_.end() || run->first > offset) return std::nullopt;
  return Run{run->first, run->second};
}

}  // namespace phalanx::memory
