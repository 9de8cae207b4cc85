// Fourier transforms on the host.
#pragma once

#include <memory>

#include "backend/cpu/workers.hpp"
#include "backend/fft.hpp"

namespace phalanx::backend::cpu {

[[nodiscard]] std::unique_ptr<Fft> load_transforms(Workers& workers);

}  // namespace phalanx::backend::cpu
