// Loads and stores of floats of any size, in vectors of the type that they are computed in. Highway includes
// this once for each instruction set.
#if defined(PHALANX_WIDE_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef PHALANX_WIDE_LANES
#undef PHALANX_WIDE_LANES
#else
#define PHALANX_WIDE_LANES
#endif

#include <array>
#include <cstdint>
#include <type_traits>

#include <hwy/highway.h>

#include "backend/cpu/vector_ops.hpp"
#include "core/halves.hpp"

HWY_BEFORE_NAMESPACE();
namespace phalanx::backend::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Wide = std::conditional_t<core::Half<T>, float, T>;
template <class T>
using WideLanes = hn::CappedTag<Wide<T>, kChunk>;

/// Elsewhere, Highway's conversions neither round nor know infinity.
inline constexpr bool kHasFloat16 = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2;

template <class T>
HWY_INLINE hn::Vec<WideLanes<T>> load_wide(const T* from) {
  const WideLanes<T> d;
  if constexpr (!core::Half<T>) {
    return hn::LoadU(d, from);
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    const auto bits =
        hn::LoadU(hn::Rebind<std::uint16_t, decltype(d)>(), reinterpret_cast<const std::uint16_t*>(from));
    return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<decltype(d)>(), bits)));
  } else if constexpr (kHasFloat16) {
    return hn::PromoteTo(d, hn::LoadU(hn::Rebind<hwy::float16_t, decltype(d)>(),
                                      reinterpret_cast<const hwy::float16_t*>(from)));
  } else {
    std::array<float, hn::MaxLanes(d)> lanes;
    for (std::size_t j = 0; j < lanes.size(); ++j) lanes[j] = core::half_to_float<T>(from[j].bits);
    return hn::LoadU(d, lanes.data());
  }
}

template <class T>
HWY_INLINE void store_rounded(hn::Vec<WideLanes<T>> value, T* to) {
  const WideLanes<T> d;
  if constexpr (!core::Half<T>) {
    hn::StoreU(value, d, to);
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    const hn::RebindToUnsigned<decltype(d)> words;
    const hn::Rebind<std::uint16_t, decltype(d)> halves;
    const auto bits = hn::BitCast(words, value);
    const auto up = hn::Add(hn::Set(words, 0x7FFF), hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1)));
    const auto rounded = hn::IfThenElse(hn::RebindMask(words, hn::Eq(value, value)), hn::Add(bits, up),
                                        hn::Or(bits, hn::Set(words, 0x400000)));
    hn::StoreU(hn::TruncateTo(halves, hn::ShiftRight<16>(rounded)), halves,
               reinterpret_cast<std::uint16_t*>(to));
  } else if constexpr (kHasFloat16) {
    const hn::Rebind<hwy::float16_t, decltype(d)> halves;
    hn::StoreU(hn::DemoteTo(halves, value), halves, reinterpret_cast<hwy::float16_t*>(to));
  } else {
    std::array<float, hn::MaxLanes(d)> lanes;
    hn::StoreU(value, d, lanes.data());
    for (std::size_t j = 0; j < lanes.size(); ++j) to[j].bits = core::round_to_half<T>(lanes[j]);
  }
}

}  // namespace phalanx::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
