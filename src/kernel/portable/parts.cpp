// Spreads a buffer that is larger than a binding over several. Each access branches to its part.
#include <algorithm>
#include <bit>

#include "kernel/portable/portable.hpp"
#include "kernel/portable/rewrite.hpp"

namespace phalanx::kernel::portable {
namespace {

using core::Op;
using ir::Id;

class Parts final : public Rewriter {
 public:
  Parts(const ir::Program& from, std::size_t part_bytes, std::span<const int> parts)
      : Rewriter(from), part_bytes_(part_bytes), counts_(parts.begin(), parts.end()) {
    counts_.resize(old.buffers.size());
    for (std::size_t i = 0; i < old.buffers.size(); ++i) {
      firsts_.push_back(b.add_buffer(old.buffers[i]));
      for (int part = 1; part < counts_[i]; ++part) b.add_buffer(old.buffers[i]);
    }
    keep_parameters();
  }

 private:
  using Access = std::function<std::vector<Id>(int buffer, Id at)>;

  /// Runs `access`, which gives `results` elements, on the part that holds `at`. No aligned access spans two.
  std::vector<Id> in_part(int buffer, Id at, int results, const Access& access) {
    const int first = firsts_[static_cast<std::size_t>(buffer)];
    const int count = counts_[static_cast<std::size_t>(buffer)];
    if (count == 0) return access(first, at);
    const DType dtype = old_buffer(buffer).dtype;
    const std::size_t length = part_bytes_ / itemsize(dtype);
    const Id part =
        b.cast(with(Op::ShiftRight, at, static_cast<core::Bits>(std::countr_zero(length))), DType::Int32);
    const Id within = with(Op::BitAnd, at, length - 1);
    if (count == 1) return access(first, within);
    const Id slot = b.index_with(Op::Remainder, part, count);
    std::vector<Id> elements(static_cast<std::size_t>(results));
    for (Id& element : elements) element = b.variable(b.constant(dtype, 0));
    for (int number = first; number < first + count; ++number) {
      b.when(with(Op::Equal, slot, static_cast<core::Bits>(number - first)), [&] {
        const std::vector<Id> found = access(number, within);
        for (std::size_t i = 0; i < elements.size(); ++i) b.set(elements[i], found[i]);
      });
    }
    for (Id& element : elements) element = b.get(element);
    return elements;
  }

  std::vector<Id> load(int buffer, Id at, int width) override {
    return in_part(buffer, at, width, [&](int part, Id within) { return b.load_wide(part, within, width); });
  }

  void store(int buffer, Id at, std::span<const Id> values) override {
    in_part(buffer, at, 0, [&](int part, Id within) {
      b.store(part, within, values);
      return std::vector<Id>();
    });
  }

  Id atomic(ir::Atomic atomic, int buffer, Id at, Id value, Id expected) override {
    return in_part(buffer, at, 1, [&](int part, Id within) {
      return std::vector{b.atomic(atomic, part, within, value, expected)};
    })[0];
  }

  std::size_t part_bytes_;
  std::vector<int> counts_;
  std::vector<int> firsts_;  ///< The first new buffer of each old one.
};

}  // namespace

ir::Program split_buffers(const ir::Program& program, const Abilities& abilities,
                          std::span<const int> parts) {
  if (std::ranges::all_of(parts, [](int count) { return count == 0; })) return program;
  return Parts(program, abilities.part_bytes, parts).run();
}

}  // namespace phalanx::kernel::portable
