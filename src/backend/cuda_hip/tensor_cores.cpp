// Each operand is split into the workspace, and one kernel multiplies the parts. It marks the tiles that they
// cannot give, and the portable kernel computes those in float32, so the host never has to look.
#include "backend/cuda_hip/tensor_cores.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "backend/cuda_hip/split_source.hpp"
#include "backend/portable_blas.hpp"
#include "core/rounding.hpp"
#include "core/shapes.hpp"

namespace phalanx::backend::cuda_hip {
namespace {

using core::ceil_div;
using split::kDepth;
using split::kSide;

static_assert(kSide == PortableBlas::kMarkedSide);

/// With fewer terms, float32's own sums can be more accurate than one step of the tensor cores.
constexpr std::int64_t kFewestTerms = 512;

// Times on an H100, where the unit is one multiplication on one processor in a plain product of middling
// size.
constexpr double kTimeToMultiply = 0.33;  ///< One pair of numbers from their parts.
constexpr double kTimeToSplit = 85;       ///< One number.
constexpr double kTimeOfTile = 1e6;       ///< To start and end it.

/// A product's shape, and where its arrays lie in the workspace. The marks of the tiles come first.
struct Arrangement {
  struct Operand {
    std::int64_t matrices;  ///< One that is repeated is split once.
    std::int64_t blocks;
    std::size_t parts_at;
    std::size_t ranges_at;
  };

  explicit Arrangement(const Gemm& g) : tiles(g.batch * ceil_div(g.m, kSide) * ceil_div(g.n, kSide)) {
    take(tiles, sizeof(std::int32_t));
    a = add(g, g.a, g.m);
    b = add(g, g.b, g.n);
  }

  std::int64_t tiles;
  Operand a{};
  Operand b{};
  std::size_t bytes = 0;

 private:
  std::size_t take(std::int64_t count, std::size_t size) {
    constexpr std::size_t kAlignment = 256;
    return std::exchange(bytes,
                         bytes + core::whole_units(static_cast<std::size_t>(count) * size, kAlignment));
  }

  Operand add(const Gemm& g, const Gemm::Matrix& x, std::int64_t lines) {
    const std::int64_t matrices = x.batch_stride == 0 ? 1 : g.batch;
    const std::int64_t blocks = matrices * ceil_div(lines, kSide) * ceil_div(g.k, kDepth);
    return {matrices, blocks, take(blocks, split::kBlockBytes), take(blocks, split::kRangeBytes)};
  }
};

SourceArgument pointer(Handle memory, std::size_t offset = 0) { return {.memory = memory, .offset = offset}; }

SourceArgument number(std::int64_t value, DType dtype = DType::Int32) {
  return {.dtype = dtype, .bits = core::encode(value, dtype)};
}

void launch_source(SourceKernel& kernel, std::int64_t groups, unsigned threads, std::size_t shared_bytes,
                   std::span<const SourceArgument> arguments) {
  kernel.launch({{static_cast<std::uint32_t>(groups), 1, 1}, {threads, 1, 1}, shared_bytes, arguments});
}

class TensorCores final : public SplitProduct {
 public:
  TensorCores(Backend& backend, int processors)
      : backend_(backend), processors_(processors), plain_(backend, backend.traits(), processors) {}

  [[nodiscard]] bool pays(const Gemm& g) const override {
    if (g.k < kFewestTerms) return false;
    const Arrangement at(g);
    const std::int64_t blocks = at.a.blocks + at.b.blocks;
    if (std::max(at.tiles, blocks) > std::numeric_limits<int>::max()) return false;
    const auto k = static_cast<double>(g.k);
    const double tile = kTimeOfTile + (kTimeToMultiply * kSide * kSide * k);
    const double time = (static_cast<double>(ceil_div(at.tiles, processors_)) * tile) +
                        (kTimeToSplit * kSide * kDepth * static_cast<double>(blocks) / processors_);
    return time < static_cast<double>(g.batch * g.m * g.n) * k / processors_;
  }

  [[nodiscard]] std::size_t workspace_bytes(const Gemm& gemm) const override {
    return Arrangement(gemm).bytes;
  }

  void multiply(const Gemm& g, Handle workspace) override {
    if (!splitter_)
      splitter_ = backend_.compile_source(Language::CudaCpp, "split_operand", split::operand_source());
    if (!multiplier_)
      multiplier_ = backend_.compile_source(Language::CudaCpp, "multiply_parts", split::product_source());
    const Arrangement at(g);
    const auto split_operand = [&](const Gemm::Matrix& x, bool along_k, std::int64_t lines,
                                   const Arrangement::Operand& to) {
      launch_source(
          *splitter_, to.blocks, split::kOperandThreads, 0,
          std::array{pointer(x.memory, static_cast<std::size_t>(x.offset) * sizeof(float)),
                     pointer(workspace, to.parts_at), pointer(workspace, to.ranges_at), number(lines),
                     number(g.k), number(along_k ? x.leading : 1, DType::Int64),
                     number(along_k ? 1 : x.leading, DType::Int64), number(x.batch_stride, DType::Int64)});
    };
    split_operand(g.a, !g.a.transposed, g.m, at.a);
    split_operand(g.b, g.b.transposed, g.n, at.b);
    launch_source(*multiplier_, at.tiles, split::kProductThreads, split::kSharedBytes,
                  std::array{pointer(workspace), pointer(g.c), number(g.m), number(g.n), number(g.k),
                             pointer(workspace, at.a.parts_at), pointer(workspace, at.a.ranges_at),
                             number(at.a.matrices), pointer(workspace, at.b.parts_at),
                             pointer(workspace, at.b.ranges_at), number(at.b.matrices)});
    plain_.multiply_marked(g, workspace);
  }

 private:
  Backend& backend_;
  int processors_;
  PortableBlas plain_;
  std::unique_ptr<SourceKernel> splitter_;
  std::unique_ptr<SourceKernel> multiplier_;
};

}  // namespace

std::unique_ptr<SplitProduct> tensor_core_product(Backend& backend, const Queue& queue) {
  const Driver& driver = queue.driver();
  if (driver.vendor().language != Language::CudaCpp || driver.attribute(queue.ordinal(), kMajor) != 9)
    return nullptr;
  return std::make_unique<TensorCores>(backend, queue.attribute(Attribute::Processors));
}

}  // namespace phalanx::backend::cuda_hip
