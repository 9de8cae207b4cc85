#include "backend/cpu/short_transform.hpp"

#include <array>
#include <cstddef>
#include <utility>

namespace phalanx::backend::cpu {

template <class T>
ShortTransform<T>::ShortTransform(int length) {
  roots_.reserve(static_cast<std::size_t>(length));
  for (int k = 0; k < length; ++k) {
    const kernel::Complex<double> root = kernel::unit_root(k, length);
    roots_.push_back({static_cast<T>(root.re), static_cast<T>(root.im)});
  }
}

template <class T>
auto ShortTransform<T>::run(Points* data, Points* spare, int vectors) const -> Points* {
  for (int rest = length(), stride = vectors; rest > 1; std::swap(data, spare)) {
    const int radix = kernel::first_factor(rest);
    rest /= radix;
    switch (radix) {
      case 2: stage<2>(radix, rest, stride, data, spare); break;
      case 3: stage<3>(radix, rest, stride, data, spare); break;
      case 4: stage<4>(radix, rest, stride, data, spare); break;
      case 5: stage<5>(radix, rest, stride, data, spare); break;
      case 7: stage<7>(radix, rest, stride, data, spare); break;
      default: stage<0>(radix, rest, stride, data, spare); break;
    }
    stride *= radix;
  }
  return data;
}

// Turns `stride` interleaved transforms of `radix * rest` points into `radix` times as many of `rest`. A
// radix that is known here, and not 0, keeps its points in registers.
template <class T>
template <int kRadix>
void ShortTransform<T>::stage(int any_radix, int rest, int stride, const Points* from, Points* to) const {
  const int radix = kRadix != 0 ? kRadix : any_radix;
  const kernel::Complex<T>* roots = roots_.data();
  const int butterfly_step = length() / radix;
  const int twiddle_step = butterfly_step / rest;
  std::array<Points, kRadix != 0 ? kRadix : kLargestPrime> x;
  decltype(x) y;
  for (int j = 0; j < rest; ++j) {
    for (int line = 0; line < stride; ++line) {
      for (int r = 0; r < radix; ++r) x[r] = from[line + (stride * (j + (r * rest)))];
      kernel::butterfly(radix, x.data(), y.data(), [&](int k) { return roots[k * butterfly_step]; });
      for (int r = 0; r < radix; ++r)
        to[line + (stride * (r + (j * radix)))] =
            j == 0 || r == 0 ? y[r] : y[r] * roots[j * r * twiddle_step];
    }
  }
}

template class ShortTransform<float>;
template class ShortTransform<double>;

}  // namespace phalanx::backend::cpu
