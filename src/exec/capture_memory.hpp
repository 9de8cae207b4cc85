// The memory in which graphs keep their temporaries.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <unordered_map>
#include <vector>

#include <phalanx/capture.hpp>

#include "exec/context.hpp"

namespace phalanx::detail {

/// What a CapturePool points to. Nothing in its blocks outlasts a replay, and replays run one after another,
/// so all its graphs may use the same ones. A block lives as long as a graph that uses it.
class CaptureMemory {
 public:
  struct Slab {
    memory::Buffer buffer;
    std::size_t bytes;
  };

  explicit CaptureMemory(exec::Context& context) : context(context) {}

  exec::Context& context;
  std::atomic<bool> sealed{false};
  std::vector<std::weak_ptr<Slab>> slabs;  ///< The device's lock guards it.
};

}  // namespace phalanx::detail

namespace phalanx::exec {

/// The blocks of one graph. The device's lock guards it, and its dropping.
class Loans {
 public:
  /// A block that no live loan has. If `untouched`, no earlier one has had it either, so it can be filled
  /// before the graph runs. Throws BudgetExceeded or OutOfMemory.
  [[nodiscard]] memory::Buffer take(detail::CaptureMemory& from, std::size_t bytes, bool untouched);

 private:
  using Slab = detail::CaptureMemory::Slab;

  /// Each block, and its latest loan.
  std::unordered_map<std::shared_ptr<Slab>, std::weak_ptr<void>> taken_;
};

}  // namespace phalanx::exec
