// Quotients, remainders and square roots of floats.
#pragma once

#include "kernel/portable/term.hpp"

namespace phalanx::kernel::portable {

/// Both round correctly.
Term divide(Term a, Term b);
Term square_root(Term x);

/// A cheaper `divide` of float32, for a driver with `flushing_division`.
Term divide_flushing(Term a, Term b);

/// A cheaper `a / b` that is barely worse, for operands far from the ends of the range. `a` may be 0.
Term ratio(Term a, Term b);

/// As in Python. The remainder has the sign of `b`.
Term floor_divide(Term a, Term b);
Term remainder(Term a, Term b);

}  // namespace phalanx::kernel::portable
