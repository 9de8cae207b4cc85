// rocBLAS, which does the work of hipBLAS and much of hipSOLVER's.
#pragma once

#include <filesystem>
#include <string>

namespace phalanx::backend::cuda_hip {

/// Whether its folder of kernels, beside the file `library`, has none for the device. Then it would abort the
/// process.
[[nodiscard]] bool lacks_kernels(const std::filesystem::path& library, const std::string& architecture);

}  // namespace phalanx::backend::cuda_hip
