// A set of offsets, kept as runs that are split and merged.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

namespace phalanx::memory {

/// From `begin` up to `end`.
struct Run {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] std::size_t bytes() const { return end - begin; }
  friend bool operator==(const Run&, const Run&) = default;
};

class RangeSet {
 public:
  /// `run` has no offset of the set. It may be empty.
  void add(Run run);
  /// Removes those of its offsets that are in the set.
  void remove(Run run);

  /// The parts of the set within `run`, in order.
  [[nodiscard]] std::vector<Run> within(Run run) const;
  /// The whole run that has this offset.
  [[nodiscard]] std::optional<Run> run_at(std::size_t offset) const;

  /// Calls `visit` with the runs of at least `bytes`, the shortest first, until it gives true.
  template <class Visit>
  void search(std::size_t bytes, const Visit& visit) const {
    for (auto run = by_length_.lower_bound({bytes, 0}); run != by_length_.end(); ++run) {
      if (visit(Run{run->second, run->second + run->first})) return;
    }
  }

 private:
  using Ends = std::map<std::size_t, std::size_t>;

  /// The first run that ends after `offset`.
  [[nodiscard]] Ends::const_iterator first_past(std::size_t offset) const;
  void insert(Run run);
  Ends::const_iterator erase(Ends::const_iterator run);

  Ends ends_;                                                ///< Of each run, by its beginning.
  std::set<std::pair<std::size_t, std::size_t>> by_length_;  ///< Each length and beginning.
};

}  // namespace phalanx::memory
