#include "backend/cpu/lapack.hpp"

namespace phalanx::backend::cpu {

std::unique_ptr<Solver> load_lapack(Workers& /*workers*/) { return nullptr; }

}  // namespace phalanx::backend::cpu
