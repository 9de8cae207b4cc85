// hipBLAS, and rocBLAS, which does its work and much of hipSOLVER's.
#pragma once

#include <filesystem>
#include <string>

#include "core/library.hpp"

namespace phalanx::backend::cuda_hip {

/// The one that goes with this release of HIP. Throws core::LibraryError.
[[nodiscard]] core::Library open_hipblas(int release);

/// Whether rocBLAS's folder of kernels, beside the file `library`, has none for the device. Then it would
/// abort the process.
[[nodiscard]] bool lacks_kernels(const std::filesystem::path& library, const std::string& architecture);

}  // namespace phalanx::backend::cuda_hip
