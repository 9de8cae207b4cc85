// A library of dense factorizations.
#pragma once

namespace phalanx::backend {

class Solver {
 public:
  virtual ~Solver() = default;
};

}  // namespace phalanx::backend
