// Keeps bool and the narrow dtypes in words of 32 bits. A narrow value becomes its bits, with zeros above.
#include <bit>

#include "kernel/portable/portable.hpp"
#include "kernel/portable/rewrite.hpp"

namespace phalanx::kernel::portable {
namespace {

using core::Op;
using ir::Code;
using ir::Id;

constexpr DType kWord = DType::UInt32;

bool is_small(DType dtype) { return itemsize(dtype) < itemsize(kWord); }
int bits_of(DType dtype) { return static_cast<int>(itemsize(dtype)) * 8; }
core::Bits mask_of(DType dtype) { return (core::Bits{1} << bits_of(dtype)) - 1; }

class Words final : public Rewriter {
 public:
  Words(const ir::Program& from, const Abilities& abilities)
      : Rewriter(from), arithmetic_(b, declare_parameters(), abilities.arithmetic) {
    // A word for each element spares the stores their atomics, if there is room.
    std::size_t roomy = 0;
    for (const ir::Buffer& buffer : old.buffers)
      roomy +=
          static_cast<std::size_t>(buffer.shared_size) * std::max(itemsize(buffer.dtype), itemsize(kWord));
    packs_shared_ = roomy > abilities.shared_bytes;
    for (int i = 0; i < std::ssize(old.buffers); ++i) {
      ir::Buffer buffer = old_buffer(i);
      if (is_small(buffer.dtype)) buffer.dtype = kWord;
      buffer.shared_size = (buffer.shared_size + per_word(i) - 1) / per_word(i);
      b.add_buffer(buffer);
    }
  }

 private:
  /// Where an element is.
  struct Place {
    Id word;
    Id shift;
  };

  /// Gives the last, which is the zero.
  Id declare_parameters() {
    Id last = ir::kNone;
    for (const DType dtype : old.parameters) last = b.add_parameter(is_small(dtype) ? kWord : dtype);
    return last;
  }

  [[nodiscard]] int per_word(int number) const {
    const ir::Buffer& buffer = old_buffer(number);
    return is_small(buffer.dtype) && (buffer.shared_size == 0 || packs_shared_) ? 32 / bits_of(buffer.dtype)
                                                                                : 1;
  }

  Place place(int buffer, Id at, int width) {
    const auto count = static_cast<unsigned>(per_word(buffer));
    const Id word =
        count == 1 ? at : with(Op::ShiftRight, at, static_cast<core::Bits>(std::countr_zero(count)));
    if (width >= per_word(buffer)) return {word, ir::kNone};
    return {word, with(Op::Multiply, b.cast(with(Op::BitAnd, at, count - 1), kWord), 32 / count)};
  }

  Id from_word(DType dtype, Id word) { return dtype == DType::Bool ? with(Op::NotEqual, word, 0) : word; }

  Id widen(DType dtype, Id word, Nans nans) {
    if (core::is_floating(dtype)) return arithmetic_.from_half(dtype, word, nans);
    if (core::is_unsigned(dtype)) return word;
    const auto spare = static_cast<core::Bits>(32 - bits_of(dtype));
    return with(Op::ShiftRight, b.bitcast(with(Op::ShiftLeft, word, spare), DType::Int32), spare);
  }

  Id narrow(DType dtype, Id value, Nans nans) {
    if (core::is_floating(dtype)) return arithmetic_.to_half(dtype, value, nans);
    return with(Op::BitAnd, b.bitcast(value, kWord), mask_of(dtype));
  }

  Id other(Id id, ir::Instruction now) override {
    const ir::Instruction& was = old[id];
    if (was.casts()) {
      const DType from = old[was.args[0]].dtype;
      const auto nans = static_cast<Nans>(was.number);
      if (core::is_narrow(from)) return widen(from, now.args[0], nans);
      if (core::is_narrow(was.dtype)) return narrow(was.dtype, now.args[0], nans);
    }
    const bool passed = was.code == Code::Parameter && is_small(was.dtype);
    if (!passed && !core::is_narrow(was.dtype)) return b.append(now);
    if (was.code == Code::Bitcast) return now.args[0];
    now.dtype = kWord;
    return from_word(was.dtype, b.append(now));
  }

  std::vector<Id> load(int buffer, Id at, int width) override {
    const DType dtype = old_buffer(buffer).dtype;
    if (!is_small(dtype)) return Rewriter::load(buffer, at, width);
    const int count = per_word(buffer);
    const Place first = place(buffer, at, width);
    std::vector<Id> words = b.load_wide(buffer, first.word, std::max(width / count, 1));
    if (first.shift != ir::kNone) words[0] = b.apply(Op::ShiftRight, words[0], first.shift);
    std::vector<Id> elements;
    for (int i = 0; i < width; ++i) {
      const Id moved = with(Op::ShiftRight, words[static_cast<std::size_t>(i / count)],
                            static_cast<unsigned>(i % count * bits_of(dtype)));
      elements.push_back(from_word(dtype, with(Op::BitAnd, moved, mask_of(dtype))));
    }
    return elements;
  }

  void store(int buffer, Id at, std::span<const Id> values) override {
    const DType dtype = old_buffer(buffer).dtype;
    if (!is_small(dtype)) return Rewriter::store(buffer, at, values);
    const int count = per_word(buffer);
    const auto width = static_cast<int>(values.size());
    std::vector<Id> words;
    for (int i = 0; i < width; ++i) {
      const Id moved = with(Op::ShiftLeft, b.cast(values[static_cast<std::size_t>(i)], kWord),
                            static_cast<unsigned>(i % count * bits_of(dtype)));
      if (i % count == 0) {
        words.push_back(moved);
      } else {
        words.back() = b.apply(Op::BitOr, words.back(), moved);
      }
    }
    const Place first = place(buffer, at, width);
    if (first.shift == ir::kNone) return b.store(buffer, first.word, words);
    // Other threads own the rest of the word.
    const Id own = b.apply(Op::ShiftLeft, b.constant(kWord, (core::Bits{1} << (width * bits_of(dtype))) - 1),
                           first.shift);
    const Id ones = b.apply(Op::ShiftLeft, words[0], first.shift);
    b.atomic(ir::Atomic::And, buffer, first.word, b.apply(Op::BitOr, b.apply(Op::Invert, own), ones));
    b.atomic(ir::Atomic::Or, buffer, first.word, ones);
  }

  Id atomic(ir::Atomic atomic, int buffer, Id at, Id value, Id expected) override {
    const DType dtype = old_buffer(buffer).dtype;
    if (!is_small(dtype)) return Rewriter::atomic(atomic, buffer, at, value, expected);
    const Place own = place(buffer, at, 1);
    const Id shift = own.shift == ir::kNone ? b.constant(kWord, 0) : own.shift;
    const auto element = [&](Id word) {
      return with(Op::BitAnd, b.apply(Op::ShiftRight, word, shift), mask_of(dtype));
    };
    return element(update(buffer, own.word, [&](Id word) {
      const Id wide =
          b.apply(Op::Add, widen(dtype, element(word), Nans::Any), widen(dtype, value, Nans::Any));
      const Id sum = narrow(dtype, wide, Nans::KeepSign);
      return b.apply(Op::BitXor, word,
                     b.apply(Op::ShiftLeft, b.apply(Op::BitXor, sum, element(word)), shift));
    }));
  }

  Arithmetic arithmetic_;
  bool packs_shared_ = false;
};

}  // namespace

ir::Program use_words(const ir::Program& program, const Abilities& abilities) {
  return Words(program, abilities).run();
}

}  // namespace phalanx::kernel::portable
