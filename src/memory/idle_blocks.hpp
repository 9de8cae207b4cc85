// Whole allocations that wait for a request of about their size.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <utility>

namespace phalanx::memory {

/// A block's memory, which may be more than was asked for.
struct Extent {
  void* memory = nullptr;
  std::size_t bytes = 0;
  bool paged = false;      ///< It is cut from an arena, and is no allocation by itself.
  void* shared = nullptr;  ///< The start of an allocation that it shares with other blocks.
};

class IdleBlocks {
 public:
  /// The largest allocation that may serve a request.
  [[nodiscard]] static std::size_t with_slack(std::size_t bytes) { return bytes + (bytes / 32); }

  /// False if the host has no memory to note it, and then the caller must free it.
  [[nodiscard]] bool put(Extent block) noexcept;
  [[nodiscard]] std::optional<Extent> take(std::size_t bytes, bool exact = false) noexcept;
  /// There must be one.
  [[nodiscard]] Extent take_oldest() noexcept {
    return oldest_first_.empty() ? take_newest() : remove(oldest_first_.begin());
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  using List = std::list<Extent>;
  /// Blocks of one size sort by address, so that each has its own key.
  using Key = std::pair<std::size_t, std::uintptr_t>;

  [[nodiscard]] static Key key(const Extent& block) {
    return {block.bytes, reinterpret_cast<std::uintptr_t>(block.memory)};
  }
  [[nodiscard]] bool index(Extent block) noexcept;
  Extent remove(List::iterator block) noexcept;
  Extent take_newest() noexcept;

  Extent newest_;  ///< It is in neither list, since the next request is often for its size. May be null.
  List oldest_first_;
  std::map<Key, List::iterator> by_size_;
  // Those of the last block taken, which spare a loop two allocations for each array.
  List spare_entry_;
  std::map<Key, List::iterator>::node_type spare_index_;
  std::size_t bytes_ = 0;
};

}  // namespace phalanx::memory
