// The arithmetic of Fourier transforms, for any kind of number: the CPU's vectors, or values in the kernel
// IR.
#pragma once

#include <cstdint>
#include <vector>

namespace phalanx::kernel {

template <class T>
struct Complex {
  T re;
  T im;

  friend Complex operator+(const Complex& a, const Complex& b) { return {a.re + b.re, a.im + b.im}; }
  friend Complex operator-(const Complex& a, const Complex& b) { return {a.re - b.re, a.im - b.im}; }
  template <class U>
  friend Complex operator*(const Complex& a, const Complex<U>& b) {
    return {(a.re * b.re) - (a.im * b.im), (a.re * b.im) + (a.im * b.re)};
  }
  template <class U>
  [[nodiscard]] Complex scaled(U factor) const {
    return {re * factor, im * factor};
  }
  /// This plus and minus `i * b`.
  [[nodiscard]] Complex plus_i(const Complex& b) const { return {re - b.im, im + b.re}; }
  [[nodiscard]] Complex minus_i(const Complex& b) const { return {re + b.im, im - b.re}; }
};

/// exp(-2 pi i k / n), for `k` from 0 to `n`.
[[nodiscard]] Complex<double> unit_root(std::int64_t k, std::int64_t n);

/// Whether `n` has no prime factor above `largest`.
[[nodiscard]] bool is_smooth(std::int64_t n, int largest);

/// A few factors of `n`, of similar size and at most `largest`. `is_smooth` must hold.
[[nodiscard]] std::vector<int> choose_radices(std::int64_t n, int largest);

/// The smallest radix of `butterfly` that divides `n`, but 4 before 2.
[[nodiscard]] int first_factor(int n);

/// The forward transform of 2, 4 or an odd number of points. It overwrites `x`. `root(k)` is `unit_root(k,
/// radix)`.
template <class T, class Root>
[[gnu::always_inline]] inline void butterfly(int radix, Complex<T>* x, Complex<T>* y, const Root& root) {
  if (radix == 2) {
    y[0] = x[0] + x[1];
    y[1] = x[0] - x[1];
    return;
  }
  if (radix == 4) {
    const Complex<T> even_sum = x[0] + x[2];
    const Complex<T> even_difference = x[0] - x[2];
    const Complex<T> odd_sum = x[1] + x[3];
    const Complex<T> odd_difference = x[1] - x[3];
    y[0] = even_sum + odd_sum;
    y[1] = even_difference.minus_i(odd_difference);
    y[2] = even_sum - odd_sum;
    y[3] = even_difference.plus_i(odd_difference);
    return;
  }
  // Mirrored points share a cosine and a sine, which saves three quarters of the products.
  y[0] = x[0];
  for (int j = 1; 2 * j < radix; ++j) {
    const Complex<T> sum = x[j] + x[radix - j];
    x[radix - j] = x[j] - x[radix - j];
    x[j] = sum;
    y[0] = y[0] + sum;
  }
  for (int k = 1; 2 * k < radix; ++k) {
    Complex<T> cosines = x[0] + x[1].scaled(root(k).re);
    Complex<T> sines = x[radix - 1].scaled(root(k).im);
    for (int j = 2, power = k; 2 * j < radix; ++j) {
      power += power + k < radix ? k : k - radix;
      cosines = cosines + x[j].scaled(root(power).re);
      sines = sines + x[radix - j].scaled(root(power).im);
    }
    y[k] = cosines.plus_i(sines);
    y[radix - k] = cosines.minus_i(sines);
  }
}

}  // namespace phalanx::kernel
