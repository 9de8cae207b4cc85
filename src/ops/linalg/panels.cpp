#include "ops/linalg/panels.hpp"

#include <algorithm>
#include <vector>

#include "exec/graph.hpp"
#include "ops/complex.hpp"
#include "ops/linalg/panel_kernels.hpp"
#include "ops/linalg/stacks.hpp"

namespace phalanx::linalg::panels {
namespace {

using kernels::matrices::Panel;

constexpr int kSmallTeam = 32;
constexpr int kLargeTeam = 256;
static_assert(kSmallTeam >= kWidth);

int team_for(const Array& a) {
  if (rows(a) <= 8) return 1;
  return rows(a) <= 2 * kSmallTeam ? kSmallTeam : kLargeTeam;
}

/// Launches on `stacks`, then `rest`. A stack is passed as all the memory from its first element to its last,
/// so that it is not copied.
void launch(Panel panel, int team, std::int64_t teams, const std::vector<Array>& stacks,
            const std::vector<Operand>& rest) {
  std::vector<Operand> arguments;
  for (const Array& stack : stacks) {
    const Array parts = core::is_complex(stack.dtype()) ? ops::as_real(stack) : stack;
    const core::Layout& layout = exec::layout_of(parts);
    const core::Range range = layout.range();
    arguments.emplace_back(exec::with_layout(parts, {range.first, {range.last - range.first + 1}, {1}}));
    for (std::size_t axis = 0; axis < 3; ++axis) arguments.emplace_back(layout.shape[axis]);
    for (std::size_t axis = 0; axis < 3; ++axis) arguments.emplace_back(layout.affine().stride(axis));
  }
  arguments.insert(arguments.end(), rest.begin(), rest.end());
  kernels::matrices::panel_kernel(panel, stacks[0].dtype(), team).launch(teams * team, arguments);
}

}  // namespace

void cholesky(const Array& a, std::int64_t first, const Array& info) {
  launch(Panel::Cholesky, team_for(a), a.shape()[0], {a}, {first, info});
}

void lu(const Array& a, std::int64_t first, const Array& pivots, const Array& info) {
  launch(Panel::Lu, team_for(a), a.shape()[0], {a}, {first, pivots, columns(pivots), info});
}

std::int64_t widest_qr(std::int64_t rows) {
  constexpr std::int64_t kMostInPanel = 1 << 16;
  return std::clamp<std::int64_t>(kMostInPanel / rows, 1, kWidth);
}

void qr(const Array& a, std::int64_t first, const Array& factors) {
  launch(Panel::Qr, std::max(team_for(a), kSmallTeam), a.shape()[0],
         {a, factors[{Slice{}, newaxis, Slice{first}}]}, {});
}

void swap_rows(const Array& b, const Array& pivots, std::int64_t first, std::int64_t end, bool backwards) {
  if (b.size() == 0) return;
  launch(Panel::SwapRows, 1, b.shape()[0] * columns(b), {b},
         {pivots, columns(pivots), first, end, backwards});
}

void substitute(const Array& a, Triangle triangle, const Array& b) {
  launch(Panel::Substitute, 1, b.shape()[0] * columns(b), {a, b}, {triangle.lower, triangle.unit});
}

}  // namespace phalanx::linalg::panels
