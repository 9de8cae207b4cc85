// The arguments of a factorization as stacks: arrays of shape (count, rows, columns). `op` names the caller.
#pragma once

#include <cstdint>
#include <string_view>

#include <phalanx/array.hpp>

namespace phalanx::linalg {

/// The most elements of a matrix, since the libraries count them in an int.
inline constexpr std::int64_t kMostElements = (std::int64_t{1} << 31U) - 1;

[[nodiscard]] inline std::int64_t rows(const Array& x) { return x.shape()[x.shape().size() - 2]; }
[[nodiscard]] inline std::int64_t columns(const Array& x) { return x.shape().back(); }
/// The shape without its last two axes.
[[nodiscard]] Shape leading(const Array& x);

/// These throw ShapeMismatch.
void check_matrix(std::string_view op, const Array& x);
void check_square(std::string_view op, const Array& x);
/// Throws ValueError past kMostElements.
void check_size(std::string_view op, std::int64_t rows, std::int64_t columns);

/// The gap above 1 in a dtype of 32 or 64 bits a part.
[[nodiscard]] double epsilon(DType dtype);

/// `x` itself if it is real.
[[nodiscard]] Array conjugate(const Array& x);
[[nodiscard]] Array adjoint(const Array& x);

/// A new stack whose matrices are column-major, which is what routines that work in place take.
[[nodiscard]] Array working_copy(const Array& stack);
/// Likewise, with unspecified values, and the count, dtype and device of `stack`.
[[nodiscard]] Array working_space(const Array& stack, std::int64_t rows, std::int64_t columns);
/// Likewise, with one element of `dtype` for each on the diagonal of each matrix.
[[nodiscard]] Array per_diagonal(const Array& stack, DType dtype);
/// A pending stack like a working copy, with ones on the diagonals.
[[nodiscard]] Array identities(const Array& stack, std::int64_t rows, std::int64_t columns);

/// One argument, and the way back to its shape and dtype.
class Stack {
 public:
  Stack(std::string_view op, const Array& x);

  [[nodiscard]] std::string_view op() const { return op_; }
  /// In the dtype to compute in.
  [[nodiscard]] const Array& matrices() const { return matrices_; }
  [[nodiscard]] const Shape& batch() const { return batch_; }

  /// Puts the leading axes in the place of the first axis of `result`, and rounds it if the argument is
  /// narrow.
  [[nodiscard]] Array restore(const Array& result) const;
  [[nodiscard]] Array round(const Array& result) const;

  /// Waits for `info`, which has an int32 for each matrix. Throws LinAlgError at the first that is positive,
  /// saying that the matrix has that `fault`, and InvalidState at a negative one.
  void check(const Array& info, std::string_view fault) const;

 private:
  std::string_view op_;
  DType dtype_;
  Shape batch_;
  Array matrices_;
};

/// Matrices and their right-hand sides. A matrix is factored once, however many sides it is broadcast to.
class System {
 public:
  System(std::string_view op, const Array& a, const Array& b);

  [[nodiscard]] const Stack& left() const { return left_; }
  /// A stack of right-hand sides. With one matrix, all are the columns of one.
  [[nodiscard]] Array sides() const;
  /// Repeats `x`, whose first axis is that of the matrices, to go with `sides`.
  [[nodiscard]] Array spread(const Array& x) const;
  /// From a stack with the count and the columns of `sides` to the shape and dtype of a solution.
  [[nodiscard]] Array restore(const Array& solution) const;

 private:
  [[nodiscard]] bool is_folded() const { return left_.matrices().shape()[0] == 1; }

  Stack left_;
  bool is_vector_;
  Array right_;
  Shape batch_;
};

}  // namespace phalanx::linalg
