// The CPU's stable sort.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "backend/cpu/workers.hpp"
#include "backend/ordering.hpp"

namespace phalanx::backend::cpu {

/// The bytes of each workspace that `radix_sort` takes.
[[nodiscard]] std::vector<std::size_t> sort_workspaces(const Sort& sort, const Workers& workers);

void radix_sort(const Sort& sort, std::span<const Handle> workspaces, Workers& workers);

}  // namespace phalanx::backend::cpu
