// The matrix product for devices and dtypes that have no vendor's library.
#pragma once

#include <map>
#include <memory>
#include <utility>

#include "backend/backend.hpp"
#include "kernel/matmul.hpp"

namespace phalanx::backend {

/// Takes every dtype but bool. Narrow dtypes are summed in their widened dtype, and rounded or wrapped once.
/// A long inner axis is cut into parts, which go through the workspace and are added in order.
class PortableBlas final : public Blas {
 public:
  PortableBlas(Backend& backend, const Traits& limits, int processors)
      : backend_(backend), limits_(limits), processors_(processors) {}

  [[nodiscard]] const char* name() const override { return "the portable kernel"; }
  [[nodiscard]] bool suits_thin_products() const override { return false; }
  [[nodiscard]] std::size_t wanted_workspace(const Gemm& gemm) const override;
  [[nodiscard]] bool needs_workspace(const Gemm& gemm) const override;
  void multiply(const Gemm& gemm, Handle workspace, std::size_t workspace_bytes) override;

 private:
  Backend& backend_;
  Traits limits_;
  int processors_;
  std::map<kernel::MatmulVariant, std::unique_ptr<Kernel>> products_;
  std::map<std::pair<DType, DType>, std::unique_ptr<Kernel>> part_sums_;  ///< By dtype and index dtype.
};

}  // namespace phalanx::backend
