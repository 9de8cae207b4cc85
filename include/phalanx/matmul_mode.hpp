// How products of float32 matrices are computed.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#pragma GCC visibility push(default)
namespace phalanx {

/// A mode allows a method. Where a device lacks it, or a product is too small to gain, the product is plain.
enum class MatmulMode : std::uint8_t {
  Plain,  ///< Arithmetic in float32.
  Split,  ///< Tensor cores at float32 accuracy, from three bfloat16 parts of each operand.
  Tf32,   ///< Tensor cores, which keep 11 significant bits of each operand.
};

/// "plain", "split" or "tf32".
[[nodiscard]] std::string to_string(MatmulMode mode);

/// For all threads. `matmul`, `tensordot` and `matrix_power` take the mode when they are called. Other dtypes
/// and the factorizations ignore it.
void set_matmul_mode(MatmulMode mode);
/// By name, in any case. Throws ValueError for an unknown one.
void set_matmul_mode(std::string_view mode);

/// It is Plain at first.
[[nodiscard]] MatmulMode matmul_mode();

}  // namespace phalanx
#pragma GCC visibility pop
