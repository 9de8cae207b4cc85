// NVIDIA's libraries. Each function throws core::LibraryError if its library does not load.
#pragma once

#include <memory>

#include "backend/cuda_hip/compiler.hpp"
#include "backend/cuda_hip/queue.hpp"

namespace phalanx::backend::cuda_hip {

/// Where the toolkit's library `stem`, from pip's `package`, may be, for a driver of this release.
[[nodiscard]] core::LibrarySearch toolkit_search(const char* variable, const char* stem, const char* package,
                                                 int release);

/// Likewise for one whose package has its name, and whose major number is one below the toolkit's.
[[nodiscard]] core::LibrarySearch lagging_search(const char* variable, const char* stem, int release);

[[nodiscard]] CompilerApi load_nvrtc(int release);

/// `architecture` is a compute capability, such as 90. For one that is newer than NVRTC, the images are PTX,
/// which the driver finishes.
[[nodiscard]] Compiler nvrtc(CompilerApi api, int architecture);

[[nodiscard]] std::unique_ptr<Blas> load_cublas(const Queue& queue);
[[nodiscard]] std::unique_ptr<Solver> load_cusolver(const Queue& queue);
[[nodiscard]] std::unique_ptr<Fft> load_cufft(const Queue& queue);

}  // namespace phalanx::backend::cuda_hip
