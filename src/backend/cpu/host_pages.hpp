// Memory for the CPU's arrays, from the operating system.
#pragma once

#include <cstddef>
#include <memory>

#include "backend/paging.hpp"

namespace phalanx::backend::cpu {

/// Null if the host is full. `std::free` takes it back.
[[nodiscard]] void* allocate_block(std::size_t bytes);

/// Null if addresses are scarce.
[[nodiscard]] std::unique_ptr<Paging> host_paging();

}  // namespace phalanx::backend::cpu
