// Products of float32 matrices on tensor cores, from bfloat16 parts.
#pragma once

#include <cstddef>

#include "backend/backend.hpp"

namespace phalanx::backend {

/// No less accurate than sums in float32, and with their infinities and NaN.
class SplitProduct {
 public:
  virtual ~SplitProduct() = default;
  /// Whether it is faster than the device's Blas. The other calls take only such products.
  [[nodiscard]] virtual bool pays(const Gemm& gemm) const = 0;
  [[nodiscard]] virtual std::size_t workspace_bytes(const Gemm& gemm) const = 0;
  virtual void multiply(const Gemm& gemm, Handle workspace) = 0;
};

}  // namespace phalanx::backend
