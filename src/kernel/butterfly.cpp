#include "kernel/butterfly.hpp"

#include <cmath>
#include <numbers>

namespace phalanx::kernel {

// Whole quarter turns are taken out in integers, so the rounding of the angle stays small.
Complex<double> unit_root(std::int64_t k, std::int64_t n) {
  const std::int64_t quarters = ((8 * k) + n) / (2 * n);
  const double angle =
      std::numbers::pi / 2 * (static_cast<double>((4 * k) - (quarters * n)) / static_cast<double>(n));
  Complex<double> root{std::cos(angle), -std::sin(angle)};
  for (std::int64_t i = 0; i < quarters; ++i) root = {root.im, -root.re};
  return root;
}

bool is_smooth(std::int64_t n, int largest) {
  for (int factor = 2; factor <= largest && n > 1; ++factor) {
    while (n % factor == 0) n /= factor;
  }
  return n == 1;
}

std::vector<int> choose_radices(std::int64_t n, int largest) {
  std::vector<int> radices;
  while (n > 1) {
    int passes = 1;
    for (std::int64_t rest = n; rest > largest; rest = ((rest - 1) / largest) + 1) ++passes;
    // The first factor that takes its share, or failing that, the largest.
    int radix = 1;
    for (int factor = 2; factor <= largest && std::pow(radix, passes) < static_cast<double>(n); ++factor) {
      if (n % factor == 0) radix = factor;
    }
    radices.push_back(radix);
    n /= radix;
  }
  return radices;
}

int first_factor(int n) {
  if (n % 4 == 0) return 4;
  int factor = 2;
  while (n % factor != 0) ++factor;
  return factor;
}

}  // namespace phalanx::kernel
