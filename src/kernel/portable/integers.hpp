// The operations on integers and bools.
#pragma once

#include "kernel/portable/term.hpp"

namespace phalanx::kernel::portable {

/// Any operation but Cast and Where. One with a single operand ignores `b`.
Term on_bools(core::Op op, Term a, Term b);
Term on_integers(core::Op op, Term a, Term b);

/// Converts between integers, keeping the low bits.
Term wrap(Term a, DType to);

}  // namespace phalanx::kernel::portable
