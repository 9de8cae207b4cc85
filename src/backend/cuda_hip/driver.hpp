// The started CUDA driver, with checked calls.
#pragma once

#include <string>

#include "backend/cuda_hip/api.hpp"

namespace phalanx::backend::cuda {

class Driver : public DriverApi {
 public:
  /// Loads and starts the driver the first time. Throws core::LibraryError or DriverError.
  [[nodiscard]] static const Driver& get();

  /// Throws DriverError unless `status` is success.
  void check(int status, const char* call) const;
  [[nodiscard]] std::string describe(int status) const;

  template <class Signature, class... Arguments>
  void call(const Function<Signature>& function, Arguments... arguments) const {
    check(function(arguments...), function.name);
  }

  [[nodiscard]] int device(int ordinal) const;
  [[nodiscard]] int attribute(int ordinal, int which) const;
  /// The newest major release of CUDA that it runs.
  [[nodiscard]] int major() const { return version_ / 1000; }
  /// Whether this process is a fork of the one that started it. Then no call is safe.
  [[nodiscard]] bool is_forked() const;
  /// Throws InvalidState if it is.
  void refuse_fork() const;

 private:
  Driver();

  int version_ = 0;
  unsigned generation_;
};

/// Makes a context current for a while, and then gives the thread back as it was, since other libraries in
/// the process take their device from it.
class Current {
 public:
  Current(const Driver& driver, void* context);
  ~Current();
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;

 private:
  const Driver& driver_;
};

/// One device's context, and the stream that orders all its work. Both last as long as the process.
struct Queue {
  const Driver& driver;
  void* context = nullptr;
  void* stream = nullptr;

  [[nodiscard]] Current enter() const { return {driver, context}; }
};

}  // namespace phalanx::backend::cuda
