// Makes the atomics and shuffles that a device lacks from those of 32-bit and 64-bit words.
#include <array>

#include "kernel/portable/portable.hpp"
#include "kernel/portable/rewrite.hpp"

namespace phalanx::kernel::portable {
namespace {

using core::Op;
using ir::Code;
using ir::Id;

class Cooperation final : public Rewriter {
 public:
  Cooperation(const ir::Program& from, const Abilities& abilities)
      : Rewriter(from), subgroup_size_(abilities.subgroup_size), forms_(from.buffers.size(), Form::Same) {
    for (const ir::Instruction& in : old.instructions) {
      if (in.code != Code::Atomic) continue;
      const bool native =
          in.dtype == DType::Float32 && abilities.float_atomics && old_buffer(in.number).shared_size == 0;
      if (core::is_floating(in.dtype) && !native) form(in.number) = Form::Bits;
      if (core::is_integer(in.dtype) && itemsize(in.dtype) == 8 && !abilities.wide_atomics)
        form(in.number) = Form::Halves;
    }
    for (int i = 0; i < std::ssize(old.buffers); ++i) {
      ir::Buffer buffer = old_buffer(i);
      if (form(i) == Form::Bits) buffer.dtype = word_for(buffer.dtype);
      if (form(i) == Form::Halves) buffer = {DType::UInt32, true, 2 * buffer.shared_size};
      b.add_buffer(buffer);
    }
    keep_parameters();
  }

 private:
  enum class Form : std::uint8_t {
    Same,
    Bits,    ///< An unsigned integer for each float.
    Halves,  ///< Two uint32 for each integer, the low one first.
  };

  Form& form(int buffer) { return forms_[static_cast<std::size_t>(buffer)]; }
  static DType word_for(DType dtype) { return itemsize(dtype) == 8 ? DType::UInt64 : DType::UInt32; }

  std::array<Id, 2> halves(Id value) {
    const Id bits = b.bitcast(value, DType::UInt64);
    return {b.cast(with(Op::BitAnd, bits, 0xFFFFFFFF), DType::UInt32),
            b.cast(with(Op::ShiftRight, bits, 32), DType::UInt32)};
  }

  Id whole(DType dtype, Id low, Id high) {
    return b.bitcast(
        b.apply(Op::BitOr, b.cast(low, DType::UInt64), with(Op::ShiftLeft, b.cast(high, DType::UInt64), 32)),
        dtype);
  }

  /// Half `half` of the elements from `at` on.
  Id half_at(Id at, int half) {
    return b.index_with(Op::Add, b.index_with(Op::Multiply, b.cast(at, DType::Int64), 2), half);
  }

  Id other(Id id, ir::Instruction now) override {
    const ir::Instruction& was = old[id];
    if (was.code == Code::SubgroupSize) return b.integer(was.dtype, subgroup_size_);
    if (was.code != Code::Shuffle && was.code != Code::ShuffleXor) return b.append(now);
    const Id value = now.args[0];
    if (subgroup_size_ == 1) return value;
    const auto move = [&](Id word) {
      return was.code == Code::Shuffle ? b.shuffle(word, now.args[1]) : b.shuffle_xor(word, now.number);
    };
    if (was.dtype == DType::Bool) return with(Op::NotEqual, move(b.cast(value, DType::UInt32)), 0);
    if (itemsize(was.dtype) == 4) return move(value);
    const auto [low, high] = halves(value);
    const Id moved_low = move(low);
    return whole(was.dtype, moved_low, move(high));
  }

  std::vector<Id> load(int buffer, Id at, int width) override {
    if (form(buffer) == Form::Same) return Rewriter::load(buffer, at, width);
    const DType dtype = old_buffer(buffer).dtype;
    std::vector<Id> elements;
    for (int i = 0; i < width; ++i) {
      if (form(buffer) == Form::Bits) {
        elements.push_back(b.bitcast(b.load(buffer, b.index_with(Op::Add, at, i)), dtype));
        continue;
      }
      const Id low = b.load(buffer, half_at(at, 2 * i));
      elements.push_back(whole(dtype, low, b.load(buffer, half_at(at, (2 * i) + 1))));
    }
    return elements;
  }

  void store(int buffer, Id at, std::span<const Id> values) override {
    if (form(buffer) == Form::Same) return Rewriter::store(buffer, at, values);
    for (int i = 0; const Id value : values) {
      if (form(buffer) == Form::Bits) {
        b.store(buffer, b.index_with(Op::Add, at, i++), b.bitcast(value, word_for(b.dtype(value))));
        continue;
      }
      for (const Id half : halves(value)) b.store(buffer, half_at(at, i++), half);
    }
  }

  Id atomic(ir::Atomic atomic, int buffer, Id at, Id value, Id expected) override {
    if (form(buffer) == Form::Same) return Rewriter::atomic(atomic, buffer, at, value, expected);
    const DType dtype = b.dtype(value);
    if (form(buffer) == Form::Bits) {
      const auto add = [&](Id bits) {
        return b.bitcast(b.apply(Op::Add, b.bitcast(bits, dtype), value), word_for(dtype));
      };
      return b.bitcast(update(buffer, at, add), dtype);
    }
    // Whoever makes the low half wrap adds the carry. The sum is right once all have finished.
    const auto [low, high] = halves(value);
    const Id old_low = b.atomic(ir::Atomic::Add, buffer, half_at(at, 0), low);
    const Id carry = b.cast(b.apply(Op::Less, b.apply(Op::Add, old_low, low), low), DType::UInt32);
    return whole(dtype, old_low,
                 b.atomic(ir::Atomic::Add, buffer, half_at(at, 1), b.apply(Op::Add, high, carry)));
  }

  int subgroup_size_;
  std::vector<Form> forms_;
};

}  // namespace

ir::Program emulate_cooperation(const ir::Program& program, const Abilities& abilities) {
  return Cooperation(program, abilities).run();
}

}  // namespace phalanx::kernel::portable
