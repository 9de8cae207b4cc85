// The matrix product for devices and dtypes that have no vendor's library.
#pragma once

#include <initializer_list>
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

  /// Computes only some squares of the result, with no workspace. `marks` has an int32 for each square, in
  /// row-major order, which is 0 to leave it alone. The dtype has at most 32 bits.
  void multiply_marked(const Gemm& gemm, Handle marks);
  static constexpr int kMarkedSide = 128;

 private:
  /// `others` are the buffers after the operands.
  void launch(const Gemm& gemm, const kernel::MatmulVariant& variant, std::int64_t groups, std::int64_t span,
              std::initializer_list<Handle> others);

  Backend& backend_;
  Traits limits_;
  int processors_;
  std::map<kernel::MatmulVariant, std::unique_ptr<Kernel>> products_;
  std::map<std::pair<DType, DType>, std::unique_ptr<Kernel>> part_sums_;  ///< By dtype and index dtype.
};

}  // namespace phalanx::backend
