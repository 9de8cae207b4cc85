// The roots of unity, computed on the device.
#include <numbers>

#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>

#include "core/dtypes.hpp"
#include "ops/complex.hpp"
#include "ops/fft/algorithms.hpp"

namespace phalanx::ops {

// Whole quarter turns are taken out in integers, so even float32 leaves an error of only about its last bit.
Array unit_roots(const Array& k, std::int64_t n, DType dtype) {
  const DType real = core::real_dtype(dtype);
  const auto points = static_cast<double>(n);
  const Array quarters = astype(round(astype(k, real) * (4 / points)), DType::Int64);
  const Array angle = astype((k * 4) - (quarters * n), real) * (std::numbers::pi / 2 / points);
  const Array cosine = cos(angle);
  const Array sine = sin(angle);
  const Array odd = (quarters & 1) != 0;
  const Array across = where(odd, sine, cosine);
  const Array down = where(odd, cosine, sine);
  return make_complex(where(((quarters + 1) & 2) != 0, -across, across),
                      where((quarters & 2) != 0, down, -down));
}

}  // namespace phalanx::ops
