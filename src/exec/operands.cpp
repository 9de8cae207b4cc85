#include "exec/operands.hpp"

#include <numeric>
#include <utility>

#include "core/shapes.hpp"
#include "exec/box.hpp"
#include "exec/shared_reads.hpp"
#include "exec/view.hpp"

namespace phalanx::exec {

// Resolving one view of a source can move the elements of another, so this goes on until none moves.
std::vector<Window> resolve_together(std::span<const LaunchOperand> operands) {
  std::vector<Window> all(operands.size());
  for (bool moved = true; moved;) {
    moved = false;
    for (std::size_t i = 0; i < all.size(); ++i) {
      const auto [array, written, shielded] = operands[i];
      Window window = view_of(*array).resolve(written && array->size() > 0);
      moved |= window.node != all[i].node;
      all[i] = std::move(window);
    }
  }
  return all;
}

bool may_overlap(const Window& one, const Window& other) {
  const core::Layout& a = one.layout;
  const core::Layout& b = other.layout;
  if (core::element_count(a.shape) == 0 || core::element_count(b.shape) == 0) return false;
  if (one.node != other.node) return are_aliases(one, other);
  std::int64_t step = 0;
  for (const std::int64_t stride : core::joined(a.affine().strides, b.affine().strides))
    step = std::gcd(step, stride);
  if (!a.range().overlaps(b.range()) || (step != 0 && (a.offset - b.offset) % step != 0)) return false;
  return Box(one.node->shape, a).meets(Box(one.node->shape, b));
}

}  // namespace phalanx::exec
