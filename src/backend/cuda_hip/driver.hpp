// A vendor's started driver, with checked calls.
#pragma once

#include <string>

#include "backend/cuda_hip/api.hpp"
#include "backend/cuda_hip/vendor.hpp"

namespace phalanx::backend::cuda_hip {

class Driver : public DriverApi {
 public:
  /// Loads and starts it. Throws core::LibraryError or DriverError.
  explicit Driver(const Vendor& vendor);

  [[nodiscard]] const Vendor& vendor() const { return vendor_; }
  /// In the vendor's own numbering.
  [[nodiscard]] int release() const { return release_; }
  [[nodiscard]] std::string describe(int status) const;
  /// HIP keeps a thread's last failure, and the next library to look would take it for its own.
  void forget_failure() const {
    if (clear_error) clear_error();
  }

  /// Throws InvalidState if the driver is gone, and DriverError unless the call succeeds.
  template <class Signature, class... Arguments>
  void call(const Function<Signature>& function, Arguments... arguments) const {
    refuse_if_gone();
    check(function(arguments...), function.name);
  }

  [[nodiscard]] int device(int ordinal) const;
  [[nodiscard]] int attribute(int ordinal, Attribute which) const;
  [[nodiscard]] int attribute(int ordinal, int code) const;

  /// Throws InvalidState after a fork and in exit handlers. Then no call is safe.
  void refuse_if_gone() const;

 private:
  void check(int status, const char* call) const;

  const Vendor& vendor_;
  int release_ = 0;
  unsigned generation_;
};

}  // namespace phalanx::backend::cuda_hip
