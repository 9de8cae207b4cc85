// At each step a group puts a slab of each operand, kDepth terms deep, into shared memory, and each thread
// adds their outer products to its patch. Meanwhile the next slabs are on their way to registers, where a
// thread carries one block of 4 by 4. It transposes that block if need be, so every access to shared memory
// is wide.
#include "kernel/matmul.hpp"

#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "kernel/builder.hpp"
#include "kernel/index_value.hpp"

namespace phalanx::kernel {
namespace {

using core::Op;
using ir::Id;
using ir::IndexValue;

constexpr int kDepth = MatmulTile::kDepth;
constexpr int kWidth = MatmulVariant::kWidth;
constexpr int kLayers = kDepth / kWidth;

/// A slab has a line for each term, and a layer of blocks takes four lines. The gap after each layer spreads
/// a stack of blocks over all banks.
int layer_size(const MatmulTile& tile) { return (kWidth * tile.side) + (2 * kWidth); }

int slab_size(const MatmulTile& tile) { return kLayers * layer_size(tile); }

class Writer {
 public:
  explicit Writer(const MatmulVariant& variant)
      : variant_(variant),
        tile_(variant.tile),
        sum_dtype_(core::widened(variant.dtype)),
        blocks_(kLayers * tile_.side / kWidth),
        b_("matmul", tile_.threads()),
        thread_(b_, b_.thread_index(DType::Int32)) {
    const int first = b_.add_buffer({.dtype = variant.dtype});
    const int second = variant.one_input ? first : b_.add_buffer({.dtype = variant.dtype});
    result_ = b_.add_buffer({.dtype = variant.result, .written = true});
    if (variant.marked) marks_ = b_.add_buffer({.dtype = DType::Int32});
    slabs_ = b_.add_buffer({.dtype = sum_dtype_, .written = true, .shared_size = 2 * slab_size(tile_)});
    sizes_.for_each([&](IndexValue& size) { size = {b_, b_.add_parameter(variant.index)}; });

    IndexValue rest(b_, b_.group_index(variant.index));
    // NVIDIA's shared memory is fastest if the threads of each run of four ask for two addresses in all.
    const int lanes = tile_.side / tile_.patch;
    sides_[1] = locate(1, second, rest, thread_ / 2 % lanes);
    sides_[0] = locate(0, first, rest, (thread_ / (2 * lanes) % (lanes / 2) * 2) + (thread_ % 2));
    matrix_ = rest;
  }

  ir::Program write() && {
    b_.when(variant_.marked ? is_marked() : ir::kNone, [&] { compute_tile(); });
    return std::move(b_).finish();
  }

 private:
  Id is_marked() {
    return b_.apply(Op::NotEqual, b_.load(marks_, b_.group_index(variant_.index)),
                    b_.integer(DType::Int32, 0));
  }

  void compute_tile() {
    for (auto& run : block_) {
      for (Id& element : run) element = b_.variable(b_.constant(variant_.dtype, 0));
    }
    sums_.resize(static_cast<std::size_t>(tile_.patch) * tile_.patch);
    for (Id& sum : sums_) sum = b_.variable(b_.constant(sum_dtype_, 0));

    // The short slab comes first, with zeros after it in both operands, so that the loop checks no bounds.
    const IndexValue begin = matrix_ / sizes_.batch * sizes_.span;
    const IndexValue length = (sizes_.k - begin).at_most(sizes_.span);
    const IndexValue second = begin + ((length - 1) % kDepth) + 1;
    const IndexValue end = begin + length;
    for_own_side([&](const Side& side) { fetch(side, begin, &second); });
    b_.loop(second.id(), (end + 1).id(), b_.integer(variant_.index, kDepth), [&](Id position) {
      const IndexValue next(b_, position);
      for_own_side([&](const Side& side) { share(side); });
      b_.barrier();
      b_.when(next < end, [&] { for_own_side([&](const Side& side) { fetch(side, next, nullptr); }); });
      accumulate();
      b_.barrier();
    });
    store_patch();
  }

  /// One operand, and this thread's place in it. Its outer axis is the one that it shares with the result.
  struct Side {
    MatmulVariant::Operand form;
    MatmulSizes<IndexValue>::Operand sizes;
    int buffer = 0;
    int slab = 0;            ///< Where its slab starts in shared memory.
    IndexValue tile_start;   ///< On the outer axis.
    IndexValue patch_start;  ///< In the tile.
    IndexValue
        block_start;  ///< In the tile, of the block that the thread carries if it carries this operand.
    IndexValue block_layer;
  };

  /// Takes the tile's position off the low end of `group`.
  Side locate(int operand, int buffer, IndexValue& group, IndexValue lane) const {
    const MatmulVariant::Operand form = variant_.operands.at(operand);
    const auto& sizes = sizes_.operands.at(operand);
    const IndexValue tiles = (sizes.extent + (tile_.side - 1)) / tile_.side;
    const IndexValue tile = std::exchange(group, group / tiles) % tiles;
    // Neighbouring threads carry blocks that are neighbours in memory.
    const int stacks = tile_.side / kWidth;
    return {.form = form,
            .sizes = sizes,
            .buffer = buffer,
            .slab = operand * slab_size(tile_),
            .tile_start = tile * tile_.side,
            .patch_start = lane * kWidth,
            .block_start = (form.along_k ? thread_ / kLayers : thread_) % stacks * kWidth,
            .block_layer = (form.along_k ? thread_ : thread_ / stacks) % kLayers};
  }

  /// The first threads carry the left operand and the next ones the right, in the same variables.
  void for_own_side(const std::function<void(const Side&)>& body) {
    b_.when(2 * blocks_ < tile_.threads() ? thread_ < 2 * blocks_ : ir::kNone, [&] {
      // A compiler must see that these exclude each other, or the second loads would wait for the first.
      const Id left = thread_ < blocks_;
      b_.when(left, [&] { body(sides_[0]); });
      b_.when(b_.apply(Op::Not, left), [&] { body(sides_[1]); });
    });
  }

  /// Loads the block of the slab that starts at the term `first`, less any terms from `limit` on. Past the
  /// end of the outer axis it repeats the last elements, whose sums are never stored.
  void fetch(const Side& side, IndexValue first, const IndexValue* limit) {
    const bool along_k = side.form.along_k;
    const int width = side.form.wide ? kWidth : 1;
    const IndexValue start = side.sizes.offset + (matrix_ % sizes_.batch * side.sizes.batch_stride);
    for (int run = 0; run < kWidth; ++run) {
      for (int i = 0; i < kWidth; i += width) {
        const IndexValue term = first + (side.block_layer * kWidth) + (along_k ? i : run);
        const IndexValue outer = (side.tile_start + side.block_start + (along_k ? run : i))
                                     .at_most(side.sizes.extent - (along_k ? 1 : width));
        const IndexValue at =
            start + ((along_k ? outer : term) * side.sizes.leading) + (along_k ? term : outer);
        b_.when(limit == nullptr ? ir::kNone : term < *limit, [&] {
          const auto loaded = b_.load_wide(side.buffer, at.id(), width);
          for (int j = 0; j < width; ++j) b_.set(block_.at(run).at(i + j), loaded.at(j));
        });
      }
    }
  }

  void share(const Side& side) {
    const IndexValue start = (side.block_layer * layer_size(tile_)) + side.block_start;
    for (int term = 0; term < kWidth; ++term) {
      std::array<Id, kWidth> line{};
      for (int i = 0; i < kWidth; ++i) {
        const Id element = side.form.along_k ? block_.at(i).at(term) : block_.at(term).at(i);
        line.at(i) = b_.cast(b_.get(element), sum_dtype_);
      }
      b_.store(slabs_, (start + (side.slab + (term * tile_.side))).id(), line);
    }
  }

  /// How far line `i` of a patch is from its first. Runs of four lie apart, so that neighbouring threads read
  /// neighbouring memory.
  [[nodiscard]] int patch_offset(int i) const {
    return (i / kWidth * kWidth * (tile_.side / tile_.patch)) + (i % kWidth);
  }

  std::vector<Id> read_factors(const Side& side, int term) {
    const int line = side.slab + (term / kWidth * layer_size(tile_)) + (term % kWidth * tile_.side);
    std::vector<Id> factors;
    for (int i = 0; i < tile_.patch; i += kWidth) {
      const auto loaded = b_.load_wide(slabs_, (side.patch_start + (line + patch_offset(i))).id(), kWidth);
      factors.insert(factors.end(), loaded.begin(), loaded.end());
    }
    return factors;
  }

  std::vector<Id> get_sums() {
    std::vector<Id> values = sums_;
    for (Id& value : values) value = b_.get(value);
    return values;
  }

  void accumulate() {
    std::vector<Id> sums = get_sums();
    for (int term = 0; term < kDepth; ++term) {
      const std::vector<Id> rows = read_factors(sides_[0], term);
      const std::vector<Id> columns = read_factors(sides_[1], term);
      auto sum = sums.begin();
      for (const Id x : rows) {
        for (const Id y : columns) {
          *sum = core::is_floating(sum_dtype_) ? b_.multiply_add(x, y, *sum)
                                               : b_.apply(Op::Add, b_.apply(Op::Multiply, x, y), *sum);
          ++sum;
        }
      }
    }
    for (std::size_t i = 0; i < sums.size(); ++i) b_.set(sums_[i], sums[i]);
  }

  void store_patch() {
    std::vector<Id> values = get_sums();
    for (Id& value : values) value = b_.cast(value, variant_.result);
    const auto position = [&](const Side& side, int i) {
      return side.tile_start + side.patch_start + patch_offset(i);
    };
    const IndexValue m = sides_[0].sizes.extent;
    const IndexValue n = sides_[1].sizes.extent;
    const int width = variant_.wide_result ? kWidth : 1;
    for (int i = 0; i < tile_.patch; ++i) {
      const IndexValue row = position(sides_[0], i);
      b_.when(row < m, [&] {
        for (int j = 0; j < tile_.patch; j += width) {
          const IndexValue column = position(sides_[1], j);
          const IndexValue at = (((matrix_ * m) + row) * n) + column;
          b_.when(column < n, [&] {
            b_.store(result_, at.id(), std::span(values).subspan((i * tile_.patch) + j, width));
          });
        }
      });
    }
  }

  MatmulVariant variant_;
  MatmulTile tile_;
  DType sum_dtype_;
  int blocks_;  ///< In a slab. The group has at least twice as many threads.
  ir::Builder b_;
  IndexValue thread_;
  int result_ = 0;
  int marks_ = 0;
  int slabs_ = 0;
  MatmulSizes<IndexValue> sizes_;
  std::array<Side, 2> sides_;
  IndexValue matrix_;  ///< Which of the result's: the part times the batch, plus the position in the batch.
  std::array<std::array<Id, kWidth>, kWidth> block_{};  ///< Variables, in the order of memory.
  std::vector<Id> sums_;                                ///< Variables, row by row.
};

}  // namespace

std::size_t MatmulTile::shared_bytes(DType dtype) const {
  return 2 * itemsize(core::widened(dtype)) * static_cast<std::size_t>(slab_size(*this));
}

ir::Program matmul_program(const MatmulVariant& variant) { return Writer(variant).write(); }

ir::Program part_sum_program(DType dtype, DType index) {
  const DType sum_dtype = core::widened(dtype);
  ir::Builder b("matmul_parts", kPartSumThreads);
  const int parts = b.add_buffer({.dtype = sum_dtype});
  const int result = b.add_buffer({.dtype = dtype, .written = true});
  const Id part_count = b.add_parameter(index);
  const IndexValue size(b, b.add_parameter(index));
  const IndexValue at =
      (IndexValue(b, b.group_index(index)) * kPartSumThreads) + IndexValue(b, b.thread_index(index));
  b.when(at < size, [&] {
    const Id sum = b.variable(b.constant(sum_dtype, 0));
    b.loop(b.integer(index, 0), part_count, b.integer(index, 1), [&](Id part) {
      const Id term = b.load(parts, ((IndexValue(b, part) * size) + at).id());
      b.set(sum, b.apply(Op::Add, b.get(sum), term));
    });
    b.store(result, at.id(), b.cast(b.get(sum), dtype));
  });
  return std::move(b).finish();
}

}  // namespace phalanx::kernel
