// Forward Fourier transforms that fit the cache, of several lines at once: one in each lane of a vector.
#pragma once

#include <type_traits>
#include <vector>

#include "kernel/butterfly.hpp"

namespace phalanx::backend::cpu {

/// Past this, a prime length costs less as a convolution.
inline constexpr int kLargestPrime = 127;

// Every supported processor has vectors of this size.
using FloatVector [[gnu::vector_size(16)]] = float;
using DoubleVector [[gnu::vector_size(16)]] = double;

template <class T>
class ShortTransform {
 public:
  using Vector = std::conditional_t<sizeof(T) == 4, FloatVector, DoubleVector>;
  using Points = kernel::Complex<Vector>;
  static constexpr int kLanes = sizeof(Vector) / sizeof(T);

  /// `length` has no prime factor above kLargestPrime.
  explicit ShortTransform(int length);

  [[nodiscard]] int length() const { return static_cast<int>(roots_.size()); }

  /// `data` and `spare` each have `length` rows of `vectors`. Gives the one that ends up with the results.
  [[nodiscard]] Points* run(Points* data, Points* spare, int vectors) const;

 private:
  template <int kRadix>
  void stage(int any_radix, int rest, int stride, const Points* from, Points* to) const;

  std::vector<kernel::Complex<T>> roots_;
};

extern template class ShortTransform<float>;
extern template class ShortTransform<double>;

}  // namespace phalanx::backend::cpu
