// Launches the portable kernel, once for each radix.
#include <array>

#include "exec/graph.hpp"
#include "exec/launch.hpp"
#include "exec/view.hpp"
#include "kernel/butterfly.hpp"
#include "kernel/fourier.hpp"
#include "ops/fft/algorithms.hpp"
#include "ops/kernels/compiled.hpp"

namespace phalanx::ops {
namespace {

/// The largest allocation that int32 can index. Threads past the end reach into a further line.
constexpr std::int64_t kMostNarrow = (std::int64_t{1} << 30U) - (1 << 16);

Array run_pass(const Array& x, const Array& roots, int radix, std::int64_t span, bool inverse) {
  // As the contexts, it lasts as long as the process.
  static auto& kernels = *new Compiled<backend::Kernel, kernel::FourierVariant>;
  exec::Context& context = exec::view_of(x).context();
  const Shape& shape = x.shape();
  Array result = exec::allocate(x.device(), x.dtype(), shape);
  const std::array<exec::LaunchOperand, 3> operands{{{&x, false}, {&roots, false}, {&result, true}}};
  exec::launch(
      context, "fft", operands, {.alignment = itemsize(x.dtype())},
      [&](std::span<const exec::Stretch> at, auto&) {
        const kernel::FourierVariant variant{core::real_dtype(x.dtype()), radix,
                                             at[0].capacity > kMostNarrow ? DType::Int64 : DType::Int32};
        const kernel::FourierPass pass{shape[0], shape[1], shape[2], span, at[0].first / 2, inverse};
        backend::Kernel& kernel = kernels.get(
            context, variant, [&] { return context.backend->compile(kernel::fourier_program(variant)); });
        return [&kernel, variant, pass, buffers = std::array{at[0].memory, at[1].memory, at[2].memory}] {
          kernel.launch(pass.groups(variant), buffers, pass.parameters(variant));
        };
      });
  return result;
}

}  // namespace

Array stockham_transform(const Array& x, bool inverse) {
  const std::int64_t n = x.shape()[1];
  const Array roots = unit_roots(exec::iota(x.device(), n), n, x.dtype());
  Array result = x;
  std::int64_t span = 1;
  for (const int radix : kernel::choose_radices(n, kernel::kLargestRadix)) {
    result = run_pass(result, roots, radix, span, inverse);
    span *= radix;
  }
  return result;
}

}  // namespace phalanx::ops
