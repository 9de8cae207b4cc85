// The CUDA C++ of a product from bfloat16 parts, for Hopper. The kernel IR has no tensor cores.
#pragma once

#include <cstddef>
#include <string>

namespace phalanx::backend::cuda_hip::split {

/// An operand is cut into blocks of kSide lines by kDepth terms. A line is a row on the left, and a column on
/// the right. The result is cut into tiles of kSide by kSide.
inline constexpr int kSide = 128;
inline constexpr int kDepth = 32;
inline constexpr std::size_t kBlockBytes = std::size_t{3} * kSide * kDepth * 2;
/// Of the largest and the least magnitude in a block.
inline constexpr std::size_t kRangeBytes = 8;

/// `split_operand(x, blocks, ranges, int lines, int k, int64 line_stride, int64 k_stride, int64
/// batch_stride)` takes one group for each block.
[[nodiscard]] std::string operand_source();
inline constexpr unsigned kOperandThreads = 512;

/// `multiply_parts(redo, c, int m, int n, int k, a_blocks, a_ranges, int a_matrices, b_blocks, b_ranges, int
/// b_matrices)` takes one group for each tile. An operand has one matrix, or as many as `c`. It sets one
/// int32 of `redo` for each tile, in row-major order, to whether the parts cannot give that tile.
[[nodiscard]] std::string product_source();
inline constexpr unsigned kProductThreads = 288;
/// Each stage of its pipeline has a block of each operand, and two barriers.
inline constexpr int kStages = 4;
inline constexpr std::size_t kSharedBytes = kStages * ((2 * kBlockBytes) + 16);

}  // namespace phalanx::backend::cuda_hip::split
