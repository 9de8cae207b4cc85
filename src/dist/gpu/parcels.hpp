// Moves parts of arrays to and from plain memory of their own GPU. Each function only starts the work.
#pragma once

#include <cstddef>
#include <span>

#include <phalanx/array.hpp>
#include <phalanx/dist.hpp>

#include "dist/stretch.hpp"

namespace phalanx::dist::gpu {

// The addresses are multiples of Interop::kAlignment.

void pack(const Array& x, Stretch stretch, std::byte* to);
void unpack(std::byte* from, const Array& x, Stretch stretch);
/// As a Combiner does on the host.
void combine(Reduction reduction, std::span<std::byte* const> terms, const Array& total, Stretch stretch);

}  // namespace phalanx::dist::gpu
