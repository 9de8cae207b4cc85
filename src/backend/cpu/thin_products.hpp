// Matrix products with few rows or few columns, whose pace is that of reading the other operand once.
#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "backend/cpu/workers.hpp"

namespace phalanx::backend::cpu {

/// Takes real floats of every size, and reads halves as they are. The bits do not depend on the number of
/// threads.
[[nodiscard]] std::unique_ptr<Blas> thin_products(Workers& workers);

}  // namespace phalanx::backend::cpu
