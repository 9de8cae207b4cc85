// Where an SVD or an eigenproblem runs: on its own device, or through the host.
#pragma once

#include <functional>
#include <string_view>

#include "ops/linalg/library.hpp"

namespace phalanx::linalg {

/// A pending array on `device` with the elements of `dense`, a new real array on the host. `explain` says
/// that `op` ran there. `finish` is called before each read of `dense`, under the lock of `device`.
[[nodiscard]] Array from_host(std::string_view op, Device device, const Array& dense,
                              const std::function<void()>& finish = nullptr);

class Site {
 public:
  /// Throws Unsupported if neither the device of `stack` nor the host has the routine.
  Site(std::string_view op, Routine routine, const Array& stack);

  /// Copies it to the host if need be.
  [[nodiscard]] Array send(const Array& x) const { return x.to_device(device_); }
  /// A result on the stack's own device.
  [[nodiscard]] Array fetch(const Array& result) const;

 private:
  std::string_view op_;
  Device home_;
  Device device_;
};

}  // namespace phalanx::linalg
