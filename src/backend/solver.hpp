// A library of dense factorizations, in the manner of LAPACK.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include <phalanx/dtype.hpp>

namespace phalanx::backend {

/// Each names the operands that it uses. `a` is `m` by `n`, and all but the two solves overwrite it.
enum class Routine : std::uint8_t {
  Cholesky,     ///< potrf of the lower triangle.
  Lu,           ///< getrf, which gives `pivots`.
  LuSolve,      ///< getrs with `pivots`, on the `k` columns of `b`.
  Triangular,   ///< trsm from the left, on the `k` columns of `b`.
  Qr,           ///< geqrf, which gives the reflectors' factors as `values`.
  FormQ,        ///< orgqr of `k` reflectors, with `values`.
  Eigh,         ///< syevd of the lower triangle, which gives real `values`, and the vectors in `a`.
  Eig,          ///< geev, which gives complex `values`, and the vectors in `b`, packed if `a` is real.
  Svd,          ///< For m >= n. Gives `values`, `k` columns of U in `b`, and the adjoint of V in `c`.
  BatchedEigh,  ///< As Eigh, on all matrices at once.
  BatchedSvd,   ///< As Svd with k = m, on all matrices at once, but `c` is V itself.
};

/// The longest side that the batched routines take.
inline constexpr int kLargestBatched = 32;

/// One routine on each matrix of a batch. Matrices are dense and column-major, and none is empty.
struct Problem {
  /// A plain pointer into the device's memory, and the bytes from one matrix's part to the next.
  struct Operand {
    void* data = nullptr;
    std::size_t stride = 0;
  };

  Routine routine = Routine::Cholesky;
  DType dtype = DType::Float32;
  std::int64_t batch = 1;
  int m = 0;
  int n = 0;
  int k = 0;
  bool transposed = false;  ///< Solves with the transpose of `a`.
  bool lower = false;       ///< The triangle that Triangular reads.
  bool unit = false;        ///< Triangular takes the diagonal as ones.
  bool vectors = false;     ///< Whether eigenvectors or singular vectors are wanted.

  Operand a = {};
  Operand b = {};
  Operand c = {};
  Operand values = {};
  Operand pivots = {};  ///< int32, from 1.
  Operand info = {};    ///< One int32, for every routine.

  /// The problem of one matrix.
  [[nodiscard]] Problem at(std::int64_t index) const {
    Problem one = *this;
    one.batch = 1;
    for (Operand* each : {&one.a, &one.b, &one.c, &one.values, &one.pivots, &one.info})
      each->data = static_cast<std::byte*>(each->data) + (static_cast<std::size_t>(index) * each->stride);
    return one;
  }
};

class Solver {
 public:
  virtual ~Solver() = default;
  [[nodiscard]] virtual bool has(Routine routine) const = 0;
  [[nodiscard]] virtual std::size_t workspace_bytes(const Problem& problem) = 0;
  /// Throws BlasError. What is wrong with a matrix goes to its `info`.
  virtual void run(const Problem& problem, void* workspace, std::size_t workspace_bytes) = 0;
};

}  // namespace phalanx::backend
