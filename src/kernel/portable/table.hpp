// Constants that differ with the precision.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>

#include "kernel/portable/term.hpp"

namespace phalanx::kernel::portable {

struct Table {
  std::initializer_list<double> float32;
  std::initializer_list<double> float64;

  [[nodiscard]] std::span<const double> like(Term x) const { return x.width() == 32 ? float32 : float64; }

  /// The polynomial with these coefficients, lowest power first.
  [[nodiscard]] Term operator()(Term x) const {
    const std::span<const double> terms = like(x);
    Term sum = Operand(terms.back()).like(x);
    for (std::size_t i = terms.size() - 1; i > 0; --i) sum = multiply_add(sum, x, terms[i - 1]);
    return sum;
  }
};

}  // namespace phalanx::kernel::portable
