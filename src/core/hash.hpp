// Hashes that are the same in every process. They find accidents; they are no defence against forgery.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace phalanx::core {

[[nodiscard]] std::uint64_t hash64(std::span<const std::byte> bytes);

/// Wide enough to stand for its bytes. The most significant byte comes first.
[[nodiscard]] std::array<std::byte, 16> hash128(std::span<const std::byte> bytes);

}  // namespace phalanx::core
