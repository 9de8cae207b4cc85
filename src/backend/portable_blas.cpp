#include "backend/portable_blas.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

#include "core/shapes.hpp"

namespace phalanx::backend {
namespace {

using core::ceil_div;
using kernel::MatmulTile;
using kernel::MatmulVariant;
using Sizes = kernel::MatmulSizes<std::int64_t>;

struct Candidate {
  MatmulTile tile;
  double slowness;  ///< The time of one multiplication, estimated from the loads that it takes.
};

/// The last fits any device.
constexpr std::array<Candidate, 3> kCandidates{{{{128, 8}, 1}, {{64, 4}, 1.6}, {{32, 4}, 1.9}}};
/// The threads that a processor runs at the same time, about.
constexpr std::int64_t kLanes = 128;
/// With fewer, a processor waits for memory.
constexpr std::int64_t kThreadsPerProcessor = 512;
/// A shorter part would not pay for its trip through memory.
constexpr std::int64_t kShortestSpan = 512;
/// Longer sums drift.
constexpr std::int64_t kAccurateSpan = 1 << 13;
/// Some versions of lavapipe silently end a thread's loops after 65,535 rounds in all.
constexpr std::int64_t kLongestSpan = std::int64_t{MatmulTile::kDepth} << 15U;
/// Unless more is needed.
constexpr std::size_t kMostWorkspace = 32 << 20;

/// How a product is dealt to groups.
struct Cut {
  MatmulTile tile;
  std::int64_t span = 0;
  std::int64_t parts = 0;
  std::int64_t groups = 0;
};

std::int64_t result_size(const Gemm& g) { return g.batch * g.m * g.n; }

std::size_t part_bytes(const Gemm& g) {
  return static_cast<std::size_t>(result_size(g)) * itemsize(core::widened(g.dtype));
}

std::int64_t tile_count(const MatmulTile& tile, const Gemm& g) {
  return g.batch * ceil_div(g.m, tile.side) * ceil_div(g.n, tile.side);
}

Cut cut_into(const MatmulTile& tile, const Gemm& g, std::int64_t threads_to_fill,
             std::size_t workspace_bytes) {
  const std::int64_t tiles = tile_count(tile, g);
  const std::int64_t to_fill = std::min(threads_to_fill / tile.threads() / tiles, g.k / kShortestSpan);
  const auto room = static_cast<std::int64_t>(std::min(workspace_bytes, kMostWorkspace) / part_bytes(g));
  const std::int64_t helpful = std::min(std::max(to_fill, ceil_div(g.k, kAccurateSpan)), room);
  const std::int64_t span =
      core::round_up(ceil_div(g.k, std::max(helpful, ceil_div(g.k, kLongestSpan))), MatmulTile::kDepth);
  const std::int64_t parts = ceil_div(g.k, span);
  return {.tile = tile, .span = span, .parts = parts, .groups = parts * tiles};
}

/// The quickest, counting what is wasted past the edges and on idle processors.
Cut choose_cut(const Gemm& g, const Traits& limits, int processors, std::size_t workspace_bytes) {
  const std::int64_t threads_to_fill = processors * kThreadsPerProcessor;
  Cut best;
  double least = std::numeric_limits<double>::infinity();
  for (const auto& [tile, slowness] : kCandidates) {
    if (tile.threads() > limits.most_threads || tile.shared_bytes(g.dtype) > limits.shared_bytes) continue;
    // A large patch of 64-bit sums does not leave enough registers.
    if (tile.patch > MatmulVariant::kWidth && itemsize(g.dtype) > 4) continue;
    const Cut cut = cut_into(tile, g, threads_to_fill, workspace_bytes);
    const std::int64_t busiest = std::max(ceil_div(cut.groups, processors) * tile.threads(), kLanes);
    const double time = slowness * tile.patch * tile.patch * static_cast<double>(cut.span * busiest);
    if (time >= least) continue;
    least = time;
    best = cut;
  }
  return best;
}

MatmulVariant choose_variant(const Gemm& g, const Cut& cut) {
  MatmulVariant variant{.dtype = g.dtype,
                        .result = cut.parts > 1 ? core::widened(g.dtype) : g.dtype,
                        .index = DType::Int32,
                        .tile = cut.tile,
                        .operands = {},
                        .wide_result = g.n % MatmulVariant::kWidth == 0,
                        .one_input = g.a.memory == g.b.memory};
  // Indices are also computed, though not used, for up to a tile past each edge.
  std::int64_t reach = ((cut.parts * g.batch * g.m) + cut.tile.side) * g.n;
  const auto describe = [&](const Gemm::Matrix& x, bool along_k, std::int64_t outer) {
    const std::int64_t lines = (along_k ? outer : g.k) + MatmulTile::kDepth;
    reach = std::max(reach, x.offset + ((g.batch - 1) * x.batch_stride) + (lines * x.leading));
    const std::int64_t multiples = x.offset | x.leading | x.batch_stride | (along_k ? g.k : outer);
    return MatmulVariant::Operand{.along_k = along_k, .wide = multiples % MatmulVariant::kWidth == 0};
  };
  auto& [left, right] = variant.operands;
  left = describe(g.a, !g.a.transposed, g.m);
  right = describe(g.b, g.b.transposed, g.n);
  // WGSL gives a buffer one width of element.
  if (variant.one_input) left.wide = right.wide = left.wide && right.wide;
  if (reach + cut.tile.side > std::numeric_limits<std::int32_t>::max()) variant.index = DType::Int64;
  return variant;
}

std::vector<core::Bits> parameters(const Gemm& g, std::int64_t span, DType index) {
  const auto operand = [](const Gemm::Matrix& x, std::int64_t extent) {
    return Sizes::Operand{extent, x.offset, x.leading, x.batch_stride};
  };
  std::vector<core::Bits> bits;
  Sizes{.batch = g.batch, .k = g.k, .span = span, .operands = {operand(g.a, g.m), operand(g.b, g.n)}}
      .for_each([&](std::int64_t size) { bits.push_back(core::encode(size, index)); });
  return bits;
}

}  // namespace

std::size_t PortableBlas::wanted_workspace(const Gemm& gemm) const {
  const std::int64_t parts = choose_cut(gemm, limits_, processors_, kMostWorkspace).parts;
  return parts == 1 ? 0 : static_cast<std::size_t>(parts) * part_bytes(gemm);
}

bool PortableBlas::needs_workspace(const Gemm& gemm) const { return gemm.k > kLongestSpan; }

void PortableBlas::multiply(const Gemm& gemm, Handle workspace, std::size_t workspace_bytes) {
  const Cut cut = choose_cut(gemm, limits_, processors_, workspace_bytes);
  const MatmulVariant variant = choose_variant(gemm, cut);
  launch(gemm, variant, cut.groups, cut.span, {cut.parts == 1 ? gemm.c : workspace});
  if (cut.parts == 1) return;

  std::unique_ptr<Kernel>& sum = part_sums_[{gemm.dtype, variant.index}];
  if (!sum) sum = backend_.compile(kernel::part_sum_program(gemm.dtype, variant.index));
  sum->launch(
      ceil_div(result_size(gemm), kernel::kPartSumThreads), std::array{workspace, gemm.c},
      std::array{core::encode(cut.parts, variant.index), core::encode(result_size(gemm), variant.index)});
}

void PortableBlas::multiply_marked(const Gemm& gemm, Handle marks) {
  constexpr MatmulTile kTile = kCandidates[0].tile;
  static_assert(kTile.side == kMarkedSide);
  const Cut cut{.tile = kTile,
                .span = core::round_up(gemm.k, MatmulTile::kDepth),
                .parts = 1,
                .groups = tile_count(kTile, gemm)};
  MatmulVariant variant = choose_variant(gemm, cut);
  variant.marked = true;
  launch(gemm, variant, cut.groups, cut.span, {gemm.c, marks});
}

void PortableBlas::launch(const Gemm& gemm, const MatmulVariant& variant, std::int64_t groups,
                          std::int64_t span, std::initializer_list<Handle> others) {
  std::unique_ptr<Kernel>& product = products_[variant];
  if (!product) product = backend_.compile(kernel::matmul_program(variant));
  std::vector<Handle> buffers{gemm.a.memory};
  if (!variant.one_input) buffers.push_back(gemm.b.memory);
  buffers.insert(buffers.end(), others);
  product->launch(groups, buffers, parameters(gemm, span, variant.index));
}

}  // namespace phalanx::backend
