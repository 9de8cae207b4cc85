// AMD's libraries. Each function throws core::LibraryError if its library does not load.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backend/cuda_hip/compiler.hpp"
#include "backend/cuda_hip/queue.hpp"

namespace phalanx::backend::cuda_hip {

/// Where a library of ROCm with one of these names may be.
[[nodiscard]] core::LibrarySearch rocm_search(const char* variable, std::vector<std::string> names);

/// The major number of a release of HIP.
[[nodiscard]] constexpr int hip_major(int release) { return release / 10'000'000; }

/// Such as "gfx90a". Code for it runs with any setting of the features that the driver names after it.
[[nodiscard]] std::string architecture_of(const Driver& driver, int ordinal);

/// The hipRTC that goes with this release of HIP.
[[nodiscard]] Compiler hiprtc(int release, const std::string& architecture);

[[nodiscard]] std::unique_ptr<Blas> load_hipblas(const Queue& queue);
[[nodiscard]] std::unique_ptr<Solver> load_hipsolver(const Queue& queue);

}  // namespace phalanx::backend::cuda_hip
