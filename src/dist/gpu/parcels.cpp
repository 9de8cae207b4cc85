#include "dist/gpu/parcels.hpp"

#include <cstdint>

#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/manipulation.hpp>

#include "exec/complex.hpp"
#include "exec/sharing.hpp"
#include "exec/view.hpp"

namespace phalanx::dist::gpu {
namespace {

std::int64_t elements(const Array& x, std::size_t bytes) {
  return static_cast<std::int64_t>(bytes / itemsize(x.dtype()));
}

/// The memory as a flat array. It does not count as shared, so that work which reads several is fused. That
/// work must be started before the memory changes.
Array to_read(Device device, DType dtype, std::byte* memory, std::int64_t count) {
  const bool is_complex = core::is_complex(dtype);
  exec::Context& context = exec::context(device);
  const Array values = [&] {
    const exec::Lock lock(context.mutex);
    const exec::NodePtr node =
        exec::make_node(exec::Node::Kind::Stored, is_complex ? core::real_dtype(dtype) : dtype,
                        is_complex ? Shape{count, 2} : Shape{count});
    node->buffer = memory::Buffer(memory);
    return exec::make_array(context, node->whole());
  }();
  return is_complex ? exec::as_complex(values) : values;
}

void scatter(const Array& flat, const Array& x, Stretch stretch) {
  for_each_block(x, stretch, [&](const Array& block, std::size_t done) {
    const std::int64_t first = elements(x, done);
    block.assign(reshape(flat[Slice{first, first + block.size()}], block.shape()));
  });
}

Array combined(Reduction reduction, const Array& a, const Array& b) {
  const bool is_bool = a.dtype() == DType::Bool;
  if (reduction == Reduction::Sum) return is_bool ? logical_or(a, b) : a + b;
  if (reduction == Reduction::Prod) return is_bool ? logical_and(a, b) : a * b;
  if (reduction == Reduction::Min) return is_bool ? logical_and(a, b) : minimum(a, b);
  return is_bool ? logical_or(a, b) : maximum(a, b);
}

}  // namespace

// Memory that is adopted counts as shared. Otherwise a pending `x` might be left to read its values there.
void pack(const Array& x, Stretch stretch, std::byte* to) {
  for_each_block(x, stretch, [&](const Array& block, std::size_t done) {
    exec::adopt(x.device(), x.dtype(), to + done, core::Layout::dense(block.shape()), false, nullptr)
        .assign(block);
  });
}

void unpack(std::byte* from, const Array& x, Stretch stretch) {
  if (stretch.bytes > 0)
    scatter(to_read(x.device(), x.dtype(), from, elements(x, stretch.bytes)), x, stretch);
}

void combine(Reduction reduction, std::span<std::byte* const> terms, const Array& total, Stretch stretch) {
  if (stretch.bytes == 0) return;
  const DType dtype = total.dtype();
  const DType wide = dtype == DType::Float16 || dtype == DType::BFloat16 ? DType::Float32 : dtype;
  const auto term = [&](std::byte* memory) {
    return astype(to_read(total.device(), dtype, memory, elements(total, stretch.bytes)), wide, false);
  };
  Array so_far = term(terms.front());
  for (std::byte* memory : terms.subspan(1)) so_far = combined(reduction, so_far, term(memory));
  scatter(astype(so_far, dtype, false), total, stretch);
}

}  // namespace phalanx::dist::gpu
