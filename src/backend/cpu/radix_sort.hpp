// The CPU's stable sort.
#pragma once

#include "backend/cpu/workers.hpp"
#include "backend/ordering.hpp"

namespace phalanx::backend::cpu {

void radix_sort(const Sort& sort, const Ordering::Workspace& workspace, Workers& workers);

}  // namespace phalanx::backend::cpu
