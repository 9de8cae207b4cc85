#include "backend/cpu/philox.hpp"

#include "backend/cpu/targets.hpp"
#include "kernel/philox.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/philox.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace phalanx::backend::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using kernel::Philox;
using Word = std::uint32_t;
using Pair = std::uint64_t;

// Each word lies in the lower half of a lane, and the upper half may hold anything. Neighbours often share a
// block, but vectors that compute it again beat a loop that looks for that.
void philox(void* out, const std::array<Input, 3>& in, std::size_t count) {
  const hn::CappedTag<Pair, kChunk> pairs;
  const hn::CappedTag<Word, 2 * kChunk> words;
  const auto [positions, streams, keys] = in;
  for (std::size_t i = 0; i < count; i += hn::Lanes(pairs)) {
    const auto position = hn::LoadU(pairs, positions.at<Pair>(i));
    auto x0 = hn::ShiftRight<2>(position);
    auto x1 = hn::ShiftRight<32>(x0);
    auto x2 = hn::LoadU(pairs, streams.at<Pair>(i));
    auto x3 = hn::ShiftRight<32>(x2);
    auto key0 = hn::LoadU(pairs, keys.at<Pair>(i));
    auto key1 = hn::ShiftRight<32>(key0);
    for (int round = 0; round < Philox::kRounds; ++round) {
      const auto first = hn::MulEven(hn::BitCast(words, x0), hn::Set(words, Philox::kMultipliers[0]));
      const auto second = hn::MulEven(hn::BitCast(words, x2), hn::Set(words, Philox::kMultipliers[1]));
      x0 = hn::Xor(hn::ShiftRight<32>(second), hn::Xor(x1, key0));
      x2 = hn::Xor(hn::ShiftRight<32>(first), hn::Xor(x3, key1));
      x1 = second;
      x3 = first;
      key0 = hn::Add(key0, hn::Set(pairs, Philox::kKeySteps[0]));
      key1 = hn::Add(key1, hn::Set(pairs, Philox::kKeySteps[1]));
    }
    const auto later = hn::TestBit(position, hn::Set(pairs, 2));
    const auto swapped = hn::TestBit(position, hn::Set(pairs, 1));
    const auto even = hn::IfThenElse(later, x2, x0);
    const auto odd = hn::IfThenElse(later, x3, x1);
    hn::StoreU(hn::Or(hn::And(hn::IfThenElse(swapped, odd, even), hn::Set(pairs, ~Word{0})),
                      hn::ShiftLeft<32>(hn::IfThenElse(swapped, even, odd))),
               pairs, static_cast<Pair*>(out) + i);
  }
}

void multiply_high(void* out, const std::array<Input, 3>& in, std::size_t count) {
  __extension__ using Product = unsigned __int128;
  const Input first = in[0];
  const Input second = in[1];
  for (std::size_t i = 0; i < count; ++i)
    static_cast<Pair*>(out)[i] =
        static_cast<Pair>((Product{*first.at<Pair>(i)} * *second.at<Pair>(i)) >> 64U);
}

MapLoop find_random(core::Op op) {
  if (op == core::Op::Philox) return philox;
  return op == core::Op::MultiplyHigh ? multiply_high : nullptr;
}

}  // namespace
}  // namespace phalanx::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace phalanx::backend::cpu {

HWY_EXPORT(find_random);

MapLoop random_loop(core::Op op) { return HWY_DYNAMIC_DISPATCH(find_random)(op); }

}  // namespace phalanx::backend::cpu
#endif
