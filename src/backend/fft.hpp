// A library of Fourier transforms.
#pragma once

namespace phalanx::backend {

class Fft {
 public:
  virtual ~Fft() = default;
};

}  // namespace phalanx::backend
