// KeyOrder inside a program.
#pragma once

#include "kernel/ordering/frame.hpp"

namespace phalanx::kernel::ordering {

/// Takes the next three parameters, which are the members of a KeyOrder.
class Keys {
 public:
  Keys(Frame& frame, DType bits)
      : dtype_(core::widened(bits)),
        sign_(frame.parameter(dtype_)),
        flip_(frame.parameter(dtype_)),
        largest_(frame.parameter(dtype_)) {}

  /// Of the keys.
  [[nodiscard]] DType dtype() const { return dtype_; }

  [[nodiscard]] Term operator()(Term element) const {
    const Term bits = element.cast(dtype_);
    const Term magnitude = bits & ~sign_;
    return where(magnitude > largest_, -1, where(bits == magnitude, bits + sign_, sign_ - magnitude) ^ flip_);
  }

 private:
  DType dtype_;
  Term sign_;
  Term flip_;
  Term largest_;
};

}  // namespace phalanx::kernel::ordering
