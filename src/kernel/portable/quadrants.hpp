// Reduces an angle to at most an eighth of a turn.
#pragma once

#include "kernel/portable/pair.hpp"

namespace phalanx::kernel::portable {

/// `quadrant * pi / 2 + rest`, less whole turns.
struct Angle {
  Term quadrant;  ///< Unsigned. Only the last two bits count.
  Pair rest;
};

/// Of `|x|`, which must be finite. The rest is precise however large `x` is, and however near to an axis.
Angle reduce_angle(Term x);

}  // namespace phalanx::kernel::portable
