// Compiles CUDA C++ with NVRTC. It needs no GPU.
#pragma once

#include <string>
#include <vector>

#include "backend/cuda_hip/api.hpp"

namespace phalanx::backend::cuda {

class Compiler {
 public:
  /// `architecture` is a compute capability, such as 90. For one that is newer than NVRTC, the result is PTX,
  /// which the driver finishes.
  Compiler(const CompilerApi& api, int architecture);

  /// All that decides the code, apart from the source.
  [[nodiscard]] const std::string& identity() const { return identity_; }

  /// An image that the driver can load. Throws PtxCompileFailed.
  [[nodiscard]] std::string compile(const std::string& name, const std::string& source) const;

 private:
  CompilerApi api_;
  bool gives_ptx_ = false;
  std::vector<std::string> options_;
  std::string identity_;
};

}  // namespace phalanx::backend::cuda
