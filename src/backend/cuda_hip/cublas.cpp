// Matrix products with cuBLASLt.
#include <algorithm>

#include "backend/cuda_hip/blas_api.hpp"
#include "backend/cuda_hip/nvidia.hpp"

namespace phalanx::backend::cuda_hip {
namespace {

using Owned = std::unique_ptr<void, int (*)(void*)>;

template <class Create, class... Arguments>
Owned make(const Create& create, const Function<int(void*)>& destroy, Arguments... arguments) {
  void* made = nullptr;
  call_blas(create, &made, arguments...);
  return {made, destroy.address};
}

template <class Setter, class T>
void set(const Setter& setter, const Owned& object, int attribute, T value) {
  call_blas(setter, object.get(), attribute, &value, sizeof value);
}

class CublasLt final : public Blas {
 public:
  CublasLt(const Queue& queue, const CublasLtApi& api)
      : queue_(queue), api_(api), has_newer_formats_(queue.driver().attribute(queue.ordinal(), kMajor) >= 8) {
    const Current current = queue.enter();
    call_blas(api_.create, &handle_);
  }

  [[nodiscard]] const char* name() const override { return "cuBLASLt"; }

  [[nodiscard]] bool takes(DType dtype) const override {
    return dtype != DType::BFloat16 || has_newer_formats_;
  }

  [[nodiscard]] bool has_tf32() const override { return has_newer_formats_; }

  // Workspace lets the library split a long inner axis among more threads. For tensor cores, NVIDIA advises
  // the larger size.
  [[nodiscard]] std::size_t wanted_workspace(const Gemm& gemm) const override {
    if (gemm.k < 512) return 0;
    return core::is_narrow(gemm.dtype) || uses_tf32(gemm) ? 32 << 20 : 4 << 20;
  }

  void multiply(const Gemm& gemm, Handle workspace, std::size_t workspace_bytes) override {
    const Current current = queue_.enter();
    for (std::int64_t first = 0; first < gemm.batch; first += kMaxBatch) {
      multiply_some(gemm, first, std::min(kMaxBatch, gemm.batch - first), workspace, workspace_bytes);
    }
  }

 private:
  struct Operand {
    Owned layout;
    void* data;
    std::uint32_t alignment;
  };

  [[nodiscard]] bool uses_tf32(const Gemm& g) const { return g.allows_tf32 && has_tf32(); }

  [[nodiscard]] int compute_code(const Gemm& g) const {
    if (uses_tf32(g)) return kComputeTf32;
    return core::real_dtype(g.dtype) == DType::Float64 ? kComputeFloat64 : kComputeFloat32;
  }

  /// The library is column-major, so it sees each matrix of `rows` by `columns` as its transpose.
  Operand describe(const Gemm::Matrix& matrix, DType dtype, std::int64_t rows, std::int64_t columns,
                   std::int64_t first, std::int64_t batch) const {
    if (matrix.transposed) std::swap(rows, columns);
    Owned layout =
        make(api_.layout_create, api_.layout_destroy, type_code(dtype), static_cast<std::uint64_t>(columns),
             static_cast<std::uint64_t>(rows), matrix.leading);
    set(api_.layout_set, layout, kBatchCount, static_cast<std::int32_t>(batch));
    set(api_.layout_set, layout, kBatchStride, matrix.batch_stride);
    const auto size = static_cast<std::int64_t>(itemsize(dtype));
    const std::int64_t start = (matrix.offset + (first * matrix.batch_stride)) * size;
    const std::int64_t multiples = start | (matrix.leading * size) | (matrix.batch_stride * size) | 256;
    return {std::move(layout), static_cast<std::byte*>(matrix.memory) + start,
            static_cast<std::uint32_t>(multiples & -multiples)};
  }

  // The transpose of `a b` is the product of the transposes, in the other order.
  void multiply_some(const Gemm& g, std::int64_t first, std::int64_t batch, Handle workspace,
                     std::size_t workspace_bytes) {
    const DType sums = core::widened(g.dtype);
    const Operand left = describe(g.b, g.dtype, g.k, g.n, first, batch);
    const Operand right = describe(g.a, g.dtype, g.m, g.k, first, batch);
    const Operand result = describe({g.c, 0, g.n, false, g.m * g.n}, g.dtype, g.m, g.n, first, batch);
    const Owned product = make(api_.product_create, api_.product_destroy, compute_code(g), type_code(sums));
    if (g.b.transposed) set(api_.product_set, product, kFormOfA, kTransposed);
    if (g.a.transposed) set(api_.product_set, product, kFormOfB, kTransposed);

    const Owned preference = make(api_.preference_create, api_.preference_destroy);
    set(api_.preference_set, preference, kMaxWorkspace, std::uint64_t{workspace_bytes});
    // The parts of a split sum must not be rounded to 16 bits.
    if (sums != g.dtype) set(api_.preference_set, preference, kReductions, std::uint32_t{kReduceAsComputed});
    set(api_.preference_set, preference, kAlignmentOfA, left.alignment);
    set(api_.preference_set, preference, kAlignmentOfB, right.alignment);
    set(api_.preference_set, preference, kAlignmentOfC, result.alignment);
    set(api_.preference_set, preference, kAlignmentOfD, result.alignment);
    Heuristic choice{};
    int found = 0;
    call_blas(api_.heuristic, handle_, product.get(), left.layout.get(), right.layout.get(),
              result.layout.get(), result.layout.get(), preference.get(), 1, &choice, &found);
    if (found == 0) throw BlasError(kBlasNotSupported, api_.heuristic.name);

    const Factors factors(g.dtype);
    call_blas(api_.matmul, handle_, product.get(), &factors.one, left.data, left.layout.get(), right.data,
              right.layout.get(), &factors.zero, result.data, result.layout.get(), result.data,
              result.layout.get(), &choice.algorithm, workspace, workspace_bytes, queue_.stream());
  }

  const Queue& queue_;
  CublasLtApi api_;
  bool has_newer_formats_;  ///< bfloat16 and TF32, which came together.
  void* handle_ = nullptr;
};

}  // namespace

std::unique_ptr<Blas> load_cublas(const Queue& queue) {
  const core::Library library(
      toolkit_search("PHALANX_CUBLASLT_LIBRARY", "cublasLt", "cublas", queue.driver().release()));
  CublasLtApi api;
  PHALANX_CUBLASLT_FUNCTIONS(PHALANX_BIND)
  return std::make_unique<CublasLt>(queue, api);
}

}  // namespace phalanx::backend::cuda_hip
