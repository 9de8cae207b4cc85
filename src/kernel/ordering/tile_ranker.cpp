#include "kernel/ordering/tile_ranker.hpp"

#include <bit>

namespace phalanx::kernel::ordering {

void TileRanker::sort(Term digits) const {
  frame_.loop(0, digits, 1,
              [&](Term digit) { sort_by(((digit * kDigitBits) & (kTagBits - 1)).cast(DType::UInt32)); });
}

// The counters lie by digit and then by thread, which is the order of the result. The upper halves of the
// words count the upper half of the digits.
void TileRanker::sort_by(Term shift) const {
  Frame& f = frame_;
  constexpr int kLowDigits = kCounterWords - 1;
  constexpr int kThreadBits = std::countr_zero(unsigned{kThreads});
  const auto word = [&](Term tag) {
    return ((tag >> (shift + (kTagBits - kThreadBits))) & ((kLowDigits - 1) << kThreadBits))
               .cast(DType::Int32) |
           f.thread();
  };
  const auto half = [&](Term tag) { return (tag >> (shift + (kTagBits - 1))) & 16; };
  const auto read_own = [&] {
    return for_items(items_, [&](int i) { return f.load(tags, f.blocked(i, items_)); });
  };
  const Term zero = f.constant(DType::UInt32, 0);

  std::vector<Term> own = read_own();
  for (int i = 0; i < kCounterWords; ++i) f.store(counters_, f.striped(i), zero);
  const std::vector<Term> earlier = for_items(items_, [&](int i) {
    const Term count = f.load(counters_, word(own[i]));
    f.store(counters_, word(own[i]), count + (1 << half(own[i])));
    return count;
  });
  f.barrier();

  std::vector<Term> sums{zero};
  for (int i = 0; i < kCounterWords; ++i)
    sums.push_back(sums.back() + f.load(counters_, f.blocked(i, kCounterWords)));
  const auto [before, total] = scan({sums.back()});
  for (int i = 0; i < kCounterWords; ++i)
    f.store(counters_, f.blocked(i, kCounterWords), before[0] + (total[0] << 16) + sums[i]);
  // Kept through the scan, these and all that is made from them would double the registers that a thread
  // needs.
  own = read_own();
  f.barrier();

  const std::vector<Term> ranks = for_items(items_, [&](int i) {
    return ((f.load(counters_, word(own[i])) + earlier[i]) >> half(own[i])) & 0xFFFF;
  });
  for (int i = 0; i < items_; ++i) f.store(tags, ranks[i].cast(DType::Int32), own[i]);
  f.barrier();
}

}  // namespace phalanx::kernel::ordering
