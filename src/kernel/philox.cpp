#include "kernel/philox.hpp"

#include <algorithm>

namespace phalanx::kernel {
namespace {

using core::Op;
using ir::Id;

Id with(ir::Builder& b, Op op, Id x, std::int64_t number) {
  return b.apply(op, x, b.integer(b.dtype(x), number));
}

Id low_word(ir::Builder& b, Id x) { return b.cast(x, DType::UInt32); }
Id high_word(ir::Builder& b, Id x) { return low_word(b, with(b, Op::ShiftRight, x, 32)); }
Id wide(ir::Builder& b, Id word) { return b.cast(word, DType::UInt64); }
Id product(ir::Builder& b, Id x, Id y) { return b.apply(Op::Multiply, wide(b, x), wide(b, y)); }

}  // namespace

Id PhiloxRun::words(Id position, Id stream, Id key, bool follows) {
  const Id counter = with(b_, Op::ShiftRight, position, 2);
  const bool may_repeat = follows && stream == stream_ && key == key_;
  stream_ = stream;
  key_ = key;
  block_ = may_repeat ? encrypt_if_new(counter) : encrypt(counter);
  counter_ = counter;

  const auto choose = [&](int bit, Id clear, Id set) {
    const Id is_set = with(b_, Op::NotEqual, with(b_, Op::BitAnd, low_word(b_, position), bit), 0);
    return b_.apply(Op::Where, is_set, set, clear);
  };
  const Id even = choose(2, block_[0], block_[2]);
  const Id odd = choose(2, block_[1], block_[3]);
  return b_.apply(Op::BitOr, wide(b_, choose(1, even, odd)),
                  with(b_, Op::ShiftLeft, wide(b_, choose(1, odd, even)), 32));
}

PhiloxRun::Block PhiloxRun::encrypt(Id counter) {
  Block x{low_word(b_, counter), high_word(b_, counter), low_word(b_, stream_), high_word(b_, stream_)};
  std::array keys{low_word(b_, key_), high_word(b_, key_)};
  const auto mix = [&](Id from, Id word, Id key) {
    return b_.apply(Op::BitXor, b_.apply(Op::BitXor, high_word(b_, from), word), key);
  };
  for (int round = 0; round < Philox::kRounds; ++round) {
    const Id first = with(b_, Op::Multiply, wide(b_, x[0]), Philox::kMultipliers[0]);
    const Id second = with(b_, Op::Multiply, wide(b_, x[2]), Philox::kMultipliers[1]);
    x = {mix(second, x[1], keys[0]), low_word(b_, second), mix(first, x[3], keys[1]), low_word(b_, first)};
    for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = with(b_, Op::Add, keys[i], Philox::kKeySteps[i]);
  }
  return x;
}

PhiloxRun::Block PhiloxRun::encrypt_if_new(Id counter) {
  Block block{};
  std::ranges::transform(block_, block.begin(), [&](Id word) { return b_.variable(word); });
  // The builder would move the rounds out of the branch, unless they start from a read inside it.
  const Id held = b_.variable(counter);
  b_.when(b_.apply(Op::NotEqual, counter, counter_), [&] {
    const Block fresh = encrypt(b_.get(held));
    for (std::size_t i = 0; i < block.size(); ++i) b_.set(block[i], fresh[i]);
  });
  for (Id& word : block) word = b_.get(word);
  return block;
}

Id multiply_high(ir::Builder& builder, Id x, Id y) {
  ir::Builder& b = builder;
  const auto plus = [&](Id sum, Id word) { return b.apply(Op::Add, sum, wide(b, word)); };
  const Id lowest = product(b, low_word(b, x), low_word(b, y));
  const Id left = plus(product(b, high_word(b, x), low_word(b, y)), high_word(b, lowest));
  const Id right = plus(product(b, low_word(b, x), high_word(b, y)), low_word(b, left));
  return plus(plus(product(b, high_word(b, x), high_word(b, y)), high_word(b, left)), high_word(b, right));
}

}  // namespace phalanx::kernel
