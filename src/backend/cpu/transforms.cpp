#include "backend/cpu/transforms.hpp"

namespace phalanx::backend::cpu {

std::unique_ptr<Fft> load_transforms(Workers& /*workers*/) { return nullptr; }

}  // namespace phalanx::backend::cpu
