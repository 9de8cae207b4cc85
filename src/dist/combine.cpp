#include "dist/sum.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/dtypes.hpp"
#include "core/halves.hpp"

namespace phalanx::dist {
namespace {

using Terms = std::function<const std::byte*(int)>;

template <class T, class Add = std::plus<T>>
void sum_as(int count, const Terms& term, std::span<std::byte> total) {
  std::copy_n(term(0), total.size(), total.data());
  auto* totals = reinterpret_cast<T*>(total.data());
  for (int i = 1; i < count; ++i)
    std::transform(totals, totals + (total.size() / sizeof(T)), reinterpret_cast<const T*>(term(i)), totals,
                   Add{});
}

template <core::Half T>
void sum_halves(int count, const Terms& term, std::span<std::byte> total) {
  const std::span totals(reinterpret_cast<std::uint16_t*>(total.data()), total.size() / sizeof(T));
  std::array<float, 2048> sums;
  for (std::size_t done = 0; done < totals.size(); done += sums.size()) {
    const std::size_t length = std::min(sums.size(), totals.size() - done);
    std::fill_n(sums.begin(), length, -0.0F);  // Adding to this changes nothing, not even a zero's sign.
    for (int i = 0; i < count; ++i) {
      const auto* terms = reinterpret_cast<const std::uint16_t*>(term(i)) + done;
      for (std::size_t j = 0; j < length; ++j) sums[j] += core::half_to_float<T>(terms[j]);
    }
    for (std::size_t j = 0; j < length; ++j) totals[done + j] = core::round_to_half<T>(sums[j]);
  }
}

}  // namespace

void sum_in_order(DType dtype, int count, const Terms& term, std::span<std::byte> total) {
  switch (dtype) {
    case DType::Bool: return sum_as<std::uint8_t, std::bit_or<std::uint8_t>>(count, term, total);
    case DType::Float16: return sum_halves<Float16>(count, term, total);
    case DType::BFloat16: return sum_halves<BFloat16>(count, term, total);
    case DType::Complex64:
    case DType::Float32: return sum_as<float>(count, term, total);
    case DType::Complex128:
    case DType::Float64: return sum_as<double>(count, term, total);
    case DType::Int8:
    case DType::Int16:
    case DType::Int32:
    case DType::Int64:
    case DType::UInt8:
    case DType::UInt16:
    case DType::UInt32:
    case DType::UInt64:
      // Integers are added as unsigned ones, whose overflow is defined.
      return core::dispatch_size(itemsize(dtype), [&]<class T>(T) { sum_as<T>(count, term, total); });
  }
}

}  // namespace phalanx::dist
