#include "exec/product.hpp"

#include <limits>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "backend/split_product.hpp"
#include "core/text.hpp"
#include "exec/complex.hpp"
#include "exec/submit.hpp"

namespace phalanx::exec {
namespace {

using backend::Gemm;

/// Null if there is no room for it.
memory::Buffer spare_memory(Context& context, std::size_t bytes) {
  if (bytes > context.pool.headroom()) return {};
  try {
    return take_memory(context, bytes);
  } catch (const BudgetExceeded&) {
    // What spilling would free must not decide the bits of a result just because the hooks come first.
    if (context.pool.could_spill()) throw;
    return {};
  } catch (const OutOfMemory&) {
    return {};
  }
}

/// With no memory yet.
Gemm gemm_of(const Node& node) {
  const std::span<const Edge> inputs = node.inputs();
  return {.dtype = node.shape.size() == 4 ? core::complex_dtype(node.dtype) : node.dtype,
          .batch = node.shape[0],
          .m = node.shape[1],
          .n = node.shape[2],
          .k = inputs[0].layout.shape[2],
          .a = as_blas_matrix(inputs[0].layout).value(),
          .b = as_blas_matrix(inputs[1].layout).value(),
          .allows_tf32 = node.matmul_mode == MatmulMode::Tf32};
}

/// Null unless the product is to be split, given room.
backend::SplitProduct* split_for(Context& context, const Node& node, const Gemm& gemm) {
  if (node.matmul_mode != MatmulMode::Split) return nullptr;
  backend::SplitProduct* split = context.backend->split_product();
  return split != nullptr && split->pays(gemm) ? split : nullptr;
}

/// False if there is no room for the parts.
bool start_split(Context& context, backend::SplitProduct& split, const Gemm& gemm) {
  const memory::Buffer workspace = spare_memory(context, split.workspace_bytes(gemm));
  if (workspace.get() == nullptr) return false;
  submit(context, "split matmul",
         {[&split, gemm, room = workspace.get()] { split.multiply(gemm, room); }, true});
  return true;
}

void start_blas(Context& context, const Gemm& gemm) {
  backend::Blas& blas = *context.backend->blas(gemm.dtype);
  std::size_t bytes = blas.wanted_workspace(gemm);
  memory::Buffer workspace;
  if (bytes > 0) {
    workspace = blas.needs_workspace(gemm) ? take_memory(context, bytes) : spare_memory(context, bytes);
    if (workspace.get() == nullptr) bytes = 0;
  }
  submit(context, "matmul",
         {[&blas, gemm, room = workspace.get(), bytes] { blas.multiply(gemm, room, bytes); }, true});
}

}  // namespace

std::optional<Gemm::Matrix> as_blas_matrix(const core::Layout& layout) {
  if (layout.rank() == 4) {
    const std::optional<core::Layout> numbers = complex_layout(layout);
    return numbers ? as_blas_matrix(*numbers) : std::nullopt;
  }
  const std::int64_t batch_stride = layout.shape[0] == 1 ? 0 : layout.strides[0];
  for (const bool transposed : {false, true}) {
    const std::size_t outer = transposed ? 2 : 1;
    const std::size_t inner = transposed ? 1 : 2;
    const std::int64_t leading = layout.shape[outer] == 1 ? layout.shape[inner] : layout.strides[outer];
    if ((layout.shape[inner] == 1 || layout.strides[inner] == 1) && leading >= layout.shape[inner] &&
        leading <= std::numeric_limits<int>::max() && batch_stride >= 0) {
      return Gemm::Matrix{nullptr, layout.offset, leading, transposed, batch_stride};
    }
  }
  return std::nullopt;
}

void start_product(Context& context, const Node& node, backend::Handle result) {
  Gemm gemm = gemm_of(node);
  gemm.a.memory = node.inputs()[0].node->buffer.get();
  gemm.b.memory = node.inputs()[1].node->buffer.get();
  gemm.c = result;
  backend::SplitProduct* split = split_for(context, node, gemm);
  if (split == nullptr || !start_split(context, *split, gemm)) start_blas(context, gemm);
}

std::string describe_product(Context& context, const Node& node) {
  const Gemm gemm = gemm_of(node);
  const backend::Blas& blas = *context.backend->blas(gemm.dtype);
  std::string method = blas.name();
  if (gemm.allows_tf32 && blas.has_tf32()) method += " with tf32";
  if (const backend::SplitProduct* split = split_for(context, node, gemm)) {
    method = fmt::format("tensor cores, split into {} of bfloat16 parts (by {} if they do not fit)",
                         core::format_size(split->workspace_bytes(gemm)), method);
  }
  const auto bytes = [&](const Gemm::Matrix& x, std::int64_t lines) {
    return static_cast<std::size_t>((x.batch_stride == 0 ? 1 : gemm.batch) * lines * gemm.k) *
           itemsize(gemm.dtype);
  };
  return fmt::format("matmul by {}; reads {}, writes {}", method,
                     core::format_size(bytes(gemm.a, gemm.m) + bytes(gemm.b, gemm.n)),
                     core::format_size(node.bytes()));
}

}  // namespace phalanx::exec
