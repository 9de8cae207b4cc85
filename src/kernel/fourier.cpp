#include "kernel/fourier.hpp"

#include <array>
#include <string>
#include <utility>

#include "core/shapes.hpp"
#include "kernel/builder.hpp"
#include "kernel/butterfly.hpp"

namespace phalanx::kernel {
namespace {

using core::Op;
using ir::Id;

struct Real {
  ir::Builder* b = nullptr;
  Id id = ir::kNone;

  friend Real operator+(Real x, Real y) { return {x.b, x.b->apply(Op::Add, x.id, y.id)}; }
  friend Real operator-(Real x, Real y) { return {x.b, x.b->apply(Op::Subtract, x.id, y.id)}; }
  friend Real operator*(Real x, Real y) { return {x.b, x.b->apply(Op::Multiply, x.id, y.id)}; }
  friend Real operator*(Real x, double y) {
    const DType dtype = x.b->dtype(x.id);
    return x * Real{x.b, x.b->constant(dtype, core::encode(y, dtype))};
  }
};

using Points = std::vector<Complex<Real>>;

/// Butterflies across the parts of `x`, and then a shorter transform for each of their outputs.
Points transform(const Points& x) {
  const auto n = static_cast<int>(x.size());
  if (n == 1) return x;
  const int radix = first_factor(n);
  const int rest = n / radix;
  std::vector<Points> shorter(static_cast<std::size_t>(radix));
  for (int j = 0; j < rest; ++j) {
    Points in;
    for (int r = 0; r < radix; ++r) in.push_back(x[j + (r * rest)]);
    Points out(in.size());
    butterfly(radix, in.data(), out.data(), [&](int k) { return unit_root(k, radix); });
    for (int r = 0; r < radix; ++r)
      shorter[r].push_back(j * r == 0 ? out[r] : out[r] * unit_root(std::int64_t{j} * r, n));
  }
  Points y(x.size());
  for (int r = 0; r < radix; ++r) {
    const Points part = transform(shorter[r]);
    for (int j = 0; j < rest; ++j) y[r + (j * radix)] = part[j];
  }
  return y;
}

}  // namespace

std::int64_t FourierPass::groups(const FourierVariant& variant) const {
  return core::ceil_div(outer * (length / variant.radix) * inner, kFourierThreads);
}

std::vector<core::Bits> FourierPass::parameters(const FourierVariant& variant) const {
  const std::int64_t step = length / variant.radix;
  std::vector<core::Bits> bits;
  for (const std::int64_t size : {outer * step * inner, inner, step, span, step / span, offset})
    bits.push_back(core::encode(size, variant.index));
  bits.push_back(core::encode(inverse ? -1 : 1, variant.dtype));
  return bits;
}

ir::Program fourier_program(const FourierVariant& variant) {
  ir::Builder b("fft_radix_" + std::to_string(variant.radix), kFourierThreads);
  const int input = b.add_buffer({variant.dtype});
  const int roots = b.add_buffer({variant.dtype});
  const int output = b.add_buffer({variant.dtype, true});
  const Id threads = b.add_parameter(variant.index);
  const Id inner = b.add_parameter(variant.index);
  const Id step = b.add_parameter(variant.index);
  const Id span = b.add_parameter(variant.index);
  const Id root_step = b.add_parameter(variant.index);
  const Id offset = b.add_parameter(variant.index);
  // The inverse is the conjugate of the transform of the conjugate.
  const Real sign{&b, b.add_parameter(variant.dtype)};

  const auto plus = [&](Id x, Id y) { return b.index(Op::Add, x, y); };
  const auto times = [&](Id x, Id y) { return b.index(Op::Multiply, x, y); };
  const auto multiple = [&](Id x, int factor) { return b.index_with(Op::Multiply, x, factor); };
  const auto load = [&](int buffer, Id at) {
    const std::vector<Id> parts = b.load_wide(buffer, multiple(at, 2), 2);
    return Complex<Real>{{&b, parts[0]}, {&b, parts[1]}};
  };

  const Id thread =
      plus(multiple(b.group_index(variant.index), kFourierThreads), b.thread_index(variant.index));
  const Id lane = b.index(Op::Remainder, thread, inner);
  const Id number = b.index(Op::FloorDivide, thread, inner);
  // Of this thread's points, as `number` counts the butterflies of all lines: the first, in runs of `gap`.
  const auto first_of = [&](Id gap) {
    const Id run = multiple(times(b.index(Op::FloorDivide, number, gap), gap), variant.radix);
    return plus(times(plus(run, b.index(Op::Remainder, number, gap)), inner), lane);
  };
  b.when(b.apply(Op::Less, thread, threads), [&] {
    const Id from = plus(first_of(step), offset);
    const Id turn = times(b.index(Op::Remainder, number, span), root_step);
    Points points;
    for (int r = 0; r < variant.radix; ++r) {
      Complex<Real> point = load(input, plus(from, multiple(times(step, inner), r)));
      point.im = point.im * sign;
      points.push_back(r == 0 ? point : point * load(roots, multiple(turn, r)));
    }
    points = transform(points);
    for (int r = 0; r < variant.radix; ++r) {
      const Id to = plus(first_of(span), multiple(times(span, inner), r));
      b.store(output, multiple(to, 2), std::array{points[r].re.id, (points[r].im * sign).id});
    }
  });
  return std::move(b).finish();
}

}  // namespace phalanx::kernel
