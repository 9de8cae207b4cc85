// Indices that kernels find out of range. A kernel cannot throw, so it writes the index to a table.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "memory/pool.hpp"

namespace phalanx::exec {

/// One check in one launch. Every array that is made from its result refers to it.
struct IndexCheck {
  const char* op;
  std::int64_t extent;
  std::int64_t slot;
  bool open = true;            ///< The table has not been read since the launch.
  std::int64_t bad_index = 0;  ///< 0 is in every range that gets this far, so it stands for none.
  bool reported = false;
  /// If set, this only tells of that check, whose failure cancelled a write in a replay. The values are
  /// right, so once the error has been raised, they can be read.
  std::shared_ptr<IndexCheck> cause = nullptr;

  [[nodiscard]] bool passed() const {
    return cause ? cause->passed() || cause->reported : !open && bad_index == 0;
  }
};

using IndexChecks = std::vector<std::shared_ptr<IndexCheck>>;

[[nodiscard]] std::shared_ptr<IndexCheck> notice_of(const std::shared_ptr<IndexCheck>& cause);

/// Drops those that have passed, and lets the first failure speak for the later ones.
void prune(IndexChecks& checks);

/// Adds those of `more` that have failed or may yet fail.
void inherit(IndexChecks& checks, const IndexChecks& more);

/// Its device's lock guards it.
class FaultTable {
 public:
  FaultTable(backend::Backend& backend, memory::Pool& pool) : backend_(backend), pool_(pool) {}

  /// Makes room for `count` more checks, which may wait for the device, and gives the table's memory.
  [[nodiscard]] backend::Handle reserve(std::size_t count);
  /// The slot that `add` will use next.
  [[nodiscard]] std::int64_t next_slot() const { return std::ssize(open_); }
  [[nodiscard]] std::shared_ptr<IndexCheck> add(const char* op, std::int64_t extent);

  /// Waits for the device if need be, and throws IndexError if one of `checks` failed. Drops those that
  /// passed.
  void verify(IndexChecks& checks);
  /// Likewise for all checks so far whose failure nothing has thrown yet.
  void verify_all();

  static constexpr std::size_t kSlots = 256;

 private:
  void collect();

  backend::Backend& backend_;
  memory::Pool& pool_;
  memory::Buffer table_;  ///< Held only while there are open checks.
  IndexChecks open_;      ///< By slot.
  IndexChecks failed_;
};

}  // namespace phalanx::exec
