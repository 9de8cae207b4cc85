#include "backend/cpu/vector_products.hpp"

#include <array>

#include "backend/cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/vector_products.cpp"
#include <hwy/foreach_target.h>
// This must follow the line above.
#include "backend/cpu/wide_lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace phalanx::backend::cpu::HWY_NAMESPACE {
namespace {

/// The runs of memory that are read side by side.
constexpr std::size_t kTogether = 4;

template <class T>
HWY_INLINE Wide<T> widen(T value) {
  if constexpr (core::Half<T>) {
    return core::half_to_float<T>(value.bits);
  } else {
    return value;
  }
}

/// `kRuns` runs of memory. While they are read, those that come next are fetched.
template <class T, std::size_t kRuns>
struct Runs {
  const T* first;
  std::int64_t leading;
  std::int64_t ahead;  ///< The elements to those, or 0.

  [[nodiscard]] HWY_INLINE const T* at(std::size_t run, std::size_t i) const {
    return first + (static_cast<std::int64_t>(run) * leading) + i;
  }
  [[nodiscard]] HWY_INLINE auto load(std::size_t run, std::size_t i) const {
    prefetch(reinterpret_cast<std::uintptr_t>(at(run, i) + ahead));
    return load_wide(at(run, i));
  }
};

template <class T, std::size_t kRuns>
HWY_INLINE void add_rows(Wide<T>* sums, const Wide<T>* x, Runs<T, kRuns> rows, std::size_t count) {
  const WideLanes<T> d;
  std::array<hn::Vec<decltype(d)>, kRuns> factors;
  for (std::size_t r = 0; r < kRuns; ++r) factors[r] = hn::Set(d, x[r]);
  std::size_t j = 0;
  for (; j + hn::Lanes(d) <= count; j += hn::Lanes(d)) {
    auto sum = hn::LoadU(d, sums + j);
    for (std::size_t r = 0; r < kRuns; ++r) sum = hn::MulAdd(factors[r], rows.load(r, j), sum);
    hn::StoreU(sum, d, sums + j);
  }
  for (; j < count; ++j) {
    for (std::size_t r = 0; r < kRuns; ++r) sums[j] += x[r] * widen(*rows.at(r, j));
  }
}

template <class T, std::size_t kRuns>
HWY_INLINE void add_dots(Wide<T>* sums, const Wide<T>* x, Runs<T, kRuns> columns, std::size_t length) {
  const WideLanes<T> d;
  std::array<Wide<T>, kRuns> dots{};
  std::size_t i = 0;
  if (length >= hn::Lanes(d)) {
    std::array<hn::Vec<decltype(d)>, kRuns> lanes;
    for (auto& sum : lanes) sum = hn::Zero(d);
    for (; i + hn::Lanes(d) <= length; i += hn::Lanes(d)) {
      const auto factor = hn::LoadU(d, x + i);
      for (std::size_t r = 0; r < kRuns; ++r) lanes[r] = hn::MulAdd(factor, columns.load(r, i), lanes[r]);
    }
    for (std::size_t r = 0; r < kRuns; ++r) dots[r] = hn::GetLane(hn::SumOfLanes(d, lanes[r]));
  }
  for (; i < length; ++i) {
    for (std::size_t r = 0; r < kRuns; ++r) dots[r] += x[i] * widen(*columns.at(r, i));
  }
  for (std::size_t r = 0; r < kRuns; ++r) sums[r] += dots[r];
}

template <class T, bool kTransposed>
void product(void* sums, const void* x, const void* matrix, std::int64_t leading, std::size_t length,
             std::size_t count) {
  auto* totals = static_cast<Wide<T>*>(sums);
  const auto* factors = static_cast<const Wide<T>*>(x);
  const std::size_t runs = kTransposed ? count : length;
  std::size_t run = 0;
  for (; run + kTogether <= runs; run += kTogether) {
    // What lies past the last run is likely to be another thread's.
    const std::int64_t ahead = run + (2 * kTogether) <= runs ? leading * std::int64_t{kTogether} : 0;
    const Runs<T, kTogether> some{static_cast<const T*>(matrix) + (static_cast<std::int64_t>(run) * leading),
                                  leading, ahead};
    kTransposed ? add_dots(totals + run, factors, some, length)
                : add_rows(totals, factors + run, some, count);
  }
  for (; run < runs; ++run) {
    const Runs<T, 1> one{static_cast<const T*>(matrix) + (static_cast<std::int64_t>(run) * leading), leading,
                         0};
    kTransposed ? add_dots(totals + run, factors, one, length) : add_rows(totals, factors + run, one, count);
  }
}

template <bool kTransposed>
ProductLoop product_of(DType dtype) {
  if (dtype == DType::Float16) return product<Float16, kTransposed>;
  if (dtype == DType::BFloat16) return product<BFloat16, kTransposed>;
  return dtype == DType::Float32 ? product<float, kTransposed> : product<double, kTransposed>;
}

ProductLoop find_product(DType dtype, bool transposed) {
  return transposed ? product_of<true>(dtype) : product_of<false>(dtype);
}

}  // namespace
}  // namespace phalanx::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace phalanx::backend::cpu {

HWY_EXPORT(find_product);

ProductLoop product_loop(DType dtype, bool transposed) {
  return HWY_DYNAMIC_DISPATCH(find_product)(dtype, transposed);
}

}  // namespace phalanx::backend::cpu
#endif
