// The matrix product in the kernel IR, for every GPU.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>

#include "kernel/ir.hpp"

namespace phalanx::kernel {

/// The square of the result that one group computes.
struct MatmulTile {
  static constexpr int kDepth = 16;  ///< The terms of each sum that one step adds.

  int side = 0;
  int patch = 0;  ///< The side of the square that one thread keeps in registers: 4 or 8.

  [[nodiscard]] int threads() const { return (side / patch) * (side / patch); }
  [[nodiscard]] std::size_t shared_bytes(DType dtype) const;

  friend auto operator<=>(const MatmulTile&, const MatmulTile&) = default;
};

/// The choices that are compiled into a kernel.
struct MatmulVariant {
  static constexpr int kWidth = ir::kMaxWidth;

  struct Operand {
    bool along_k = false;  ///< Neighbours in memory are terms of one sum.
    bool wide = false;  ///< The offset, the strides and the extent along neighbours are multiples of kWidth.

    friend auto operator<=>(const Operand&, const Operand&) = default;
  };

  DType dtype = DType::Float32;   ///< Of the operands. Sums are taken in its widened dtype.
  DType result = DType::Float32;  ///< One of those two.
  DType index = DType::Int32;
  MatmulTile tile;
  std::array<Operand, 2> operands;
  bool wide_result = false;  ///< `n` is a multiple of kWidth.
  bool one_input = false;    ///< Both operands lie in one buffer.
  bool marked = false;       ///< It leaves alone each tile whose mark is 0.

  friend auto operator<=>(const MatmulVariant&, const MatmulVariant&) = default;
};

/// The scalar arguments of a launch, in the variant's index dtype. They count elements.
template <class T>
struct MatmulSizes {
  struct Operand {
    T extent;  ///< `m` or `n`.
    T offset;
    T leading;
    T batch_stride;
  };

  T batch;
  T k;
  T span;  ///< Each run of so many terms is one part of a sum. A multiple of MatmulTile::kDepth.
  std::array<Operand, 2> operands;

  /// Visits them in the order of the kernel's parameters.
  template <class Visit>
  void for_each(const Visit& visit) {
    for (T* size : {&batch, &k, &span}) visit(*size);
    for (Operand& each : operands) {
      for (T* size : {&each.extent, &each.offset, &each.leading, &each.batch_stride}) visit(*size);
    }
  }
};

/// Its buffers are the one or two inputs, then a dense result of (parts, batch, m, n). It takes one group for
/// each tile of each matrix of that. If `marked`, a last buffer has an int32 for each tile, in row-major
/// order.
[[nodiscard]] ir::Program matmul_program(const MatmulVariant& variant);

inline constexpr int kPartSumThreads = 64;

/// Adds up such parts in order, with one thread for each element of the result. Its buffers are the parts, of
/// the widened dtype, and the result. Its parameters are the counts of parts and of elements in one.
[[nodiscard]] ir::Program part_sum_program(DType dtype, DType index);

}  // namespace phalanx::kernel
