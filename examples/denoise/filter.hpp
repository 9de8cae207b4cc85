// Non-local means: each pixel becomes the mean of those near it, weighted by how alike their patches are.
#pragma once

#include <phalanx/kernels.hpp>

namespace denoise {

namespace px = phalanx;

inline constexpr int kLargestPatch = 9;
inline constexpr int kLargestSearch = 21;

class Filter {
 public:
  /// `sigma` is the standard deviation of the noise, in levels. `patch` and `search` are the odd sides of the
  /// squares that are compared and searched.
  Filter(double sigma, int patch, int search);

  /// Both planes are uint8 matrices of one shape. Past the edge, the edge repeats.
  void apply(const px::Array& noisy, const px::Array& clean) const;

 private:
  px::kernels::Kernel kernel_;
  double floor_;  ///< The sum of squared differences that noise alone causes.
  double decay_;
};

}  // namespace denoise
