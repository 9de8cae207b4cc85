// What other libraries need to share a device's memory.
#pragma once

namespace phalanx::backend {

class Interop {
 public:
  virtual ~Interop() = default;
};

}  // namespace phalanx::backend
