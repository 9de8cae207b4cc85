// Nearly twice the precision, as the sum of two floats.
#pragma once

#include "kernel/portable/table.hpp"

namespace phalanx::kernel::portable {

struct Pair {
  Term high;
  Term low;

  [[nodiscard]] Term rounded() const { return pin(high) + pin(low); }
};

/// The constant whose two pieces `table` holds, in the dtype of `x`.
Pair pair_like(Term x, const Table& table);

/// `a` must be at least as large as `b`, or a multiple of its last place.
Pair exact_sum(Term a, Term b);
Pair exact_product(Term a, Term b);
/// `c - a * b`, rounded once. The product must be within a factor of two of `c`.
[[nodiscard]] Term residual(Term c, Term a, Term b);

/// The high parts must suit `exact_sum`.
Pair operator+(Pair a, Pair b);
Pair operator+(Term a, Pair b);
Pair operator*(Pair a, Pair b);
Pair operator*(Term a, Pair b);

}  // namespace phalanx::kernel::portable
