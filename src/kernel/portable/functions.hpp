// The elementary functions, with C's special values. A driver's own may have few right bits, or none.
#pragma once

#include "kernel/portable/pair.hpp"

namespace phalanx::kernel::portable {

Term exp(Term x);
Term expm1(Term x);
Term sinh(Term x);
Term cosh(Term x);
Term tanh(Term x);
Term erf(Term x);
/// For an `x` that is not NaN. Precise enough to give exactly any result that a float can hold.
Term exp(Pair x);

Term log(Term x);
Term log1p(Term x);
Term log2(Term x);
Term log10(Term x);
Term pow(Term x, Term y);

Term asinh(Term x);
Term acosh(Term x);
Term atanh(Term x);
Term hypot(Term x, Term y);

Term sin(Term x);
Term cos(Term x);
Term tan(Term x);

Term asin(Term x);
Term acos(Term x);
Term atan(Term x);
Term atan2(Term y, Term x);

}  // namespace phalanx::kernel::portable
