#include "dist/combine.hpp"

#include <algorithm>
#include <array>
#include <complex>
#include <cstdint>
#include <functional>
#include <type_traits>

#include "core/dtypes.hpp"
#include "core/halves.hpp"

namespace phalanx::dist {
namespace {

using Terms = std::span<const std::byte* const>;

/// Totals are revisited for each term, so they are taken in blocks that stay in the first cache.
constexpr std::size_t kBlockBytes = 8192;

// A NaN on either side wins.
struct Least {
  template <class T>
  T operator()(T a, T b) const {
    return b < a || b != b ? b : a;  // NOLINT(misc-redundant-expression)
  }
};

struct Greatest {
  template <class T>
  T operator()(T a, T b) const {
    return b > a || b != b ? b : a;  // NOLINT(misc-redundant-expression)
  }
};

struct Product {
  template <class T>
  T operator()(T a, T b) const {
    // Short unsigned integers would be promoted to signed ones, which may not overflow.
    return static_cast<T>(std::common_type_t<T, unsigned>(a) * b);
  }
  template <class T>
  std::complex<T> operator()(std::complex<T> a, std::complex<T> b) const {
    return {(a.real() * b.real()) - (a.imag() * b.imag()), (a.real() * b.imag()) + (a.imag() * b.real())};
  }
};

template <class T, class Op>
void fold(Terms terms, std::span<std::byte> total, Op op) {
  for (std::size_t done = 0; done < total.size(); done += kBlockBytes) {
    const std::size_t count = std::min(kBlockBytes, total.size() - done) / sizeof(T);
    auto* totals = reinterpret_cast<T*>(total.data() + done);
    const auto* left = reinterpret_cast<const T*>(terms[0] + done);
    for (const std::byte* term : terms.subspan(1)) {
      std::transform(left, left + count, reinterpret_cast<const T*>(term + done), totals, op);
      left = totals;
    }
  }
}

template <core::Half T, class Op>
void fold(Terms terms, std::span<std::byte> total, Op op) {
  std::array<float, kBlockBytes / sizeof(float)> wide;
  for (std::size_t done = 0; done < total.size(); done += wide.size() * sizeof(T)) {
    const std::size_t count = std::min(wide.size(), (total.size() - done) / sizeof(T));
    const auto halves = [&](const std::byte* term) {
      return reinterpret_cast<const std::uint16_t*>(term + done);
    };
    for (std::size_t i = 0; i < count; ++i) wide[i] = core::half_to_float<T>(halves(terms[0])[i]);
    for (const std::byte* term : terms.subspan(1)) {
      for (std::size_t i = 0; i < count; ++i) wide[i] = op(wide[i], core::half_to_float<T>(halves(term)[i]));
    }
    auto* totals = reinterpret_cast<std::uint16_t*>(total.data() + done);
    for (std::size_t i = 0; i < count; ++i) totals[i] = core::round_to_half<T>(wide[i]);
  }
}

/// Integers are added and multiplied as unsigned ones, whose overflow is defined.
template <class T, class Wrapping = T>
void fold_as(Reduction reduction, Terms terms, std::span<std::byte> total) {
  switch (reduction) {
    case Reduction::Sum: return fold<Wrapping>(terms, total, std::plus<>());
    case Reduction::Prod: return fold<Wrapping>(terms, total, Product());
    case Reduction::Min: return fold<T>(terms, total, Least());
    case Reduction::Max: return fold<T>(terms, total, Greatest());
  }
}

template <class T>
void fold_complex(Reduction reduction, Terms terms, std::span<std::byte> total) {
  if (reduction == Reduction::Prod) return fold<std::complex<T>>(terms, total, Product());
  fold<T>(terms, total, std::plus<>());
}

}  // namespace

void Combiner::operator()(Terms terms, std::span<std::byte> total) const {
  if (terms.size() == 1) return void(std::copy_n(terms[0], total.size(), total.data()));
  switch (dtype) {
    case DType::Bool:
      return reduction == Reduction::Sum || reduction == Reduction::Max
                 ? fold<std::uint8_t>(terms, total, std::bit_or<>())
                 : fold<std::uint8_t>(terms, total, std::bit_and<>());
    case DType::Int8: return fold_as<std::int8_t, std::uint8_t>(reduction, terms, total);
    case DType::Int16: return fold_as<std::int16_t, std::uint16_t>(reduction, terms, total);
    case DType::Int32: return fold_as<std::int32_t, std::uint32_t>(reduction, terms, total);
    case DType::Int64: return fold_as<std::int64_t, std::uint64_t>(reduction, terms, total);
    case DType::UInt8: return fold_as<std::uint8_t>(reduction, terms, total);
    case DType::UInt16: return fold_as<std::uint16_t>(reduction, terms, total);
    case DType::UInt32: return fold_as<std::uint32_t>(reduction, terms, total);
    case DType::UInt64: return fold_as<std::uint64_t>(reduction, terms, total);
    case DType::Float16: return fold_as<Float16>(reduction, terms, total);
    case DType::BFloat16: return fold_as<BFloat16>(reduction, terms, total);
    case DType::Float32: return fold_as<float>(reduction, terms, total);
    case DType::Float64: return fold_as<double>(reduction, terms, total);
    case DType::Complex64: return fold_complex<float>(reduction, terms, total);
    case DType::Complex128: return fold_complex<double>(reduction, terms, total);
  }
}

}  // namespace phalanx::dist
