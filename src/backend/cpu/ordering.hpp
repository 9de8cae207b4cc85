// Ordering in plain loops, which are many times quicker than interpreting a GPU's programs.
#pragma once

#include <memory>

#include "backend/cpu/workers.hpp"
#include "backend/ordering.hpp"

namespace phalanx::backend::cpu {

[[nodiscard]] std::unique_ptr<Ordering> native_ordering(Workers& workers);

}  // namespace phalanx::backend::cpu
