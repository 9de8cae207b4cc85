#include "backend/cpu/philox.hpp"

#include <bit>

#include "kernel/philox.hpp"

namespace phalanx::backend::cpu {
namespace {

using kernel::Philox;
using Word = std::uint32_t;
using Pair = std::uint64_t;

Pair element(const Input& in, std::size_t i) { return static_cast<const Pair*>(in.data)[i & in.mask]; }
Word low(Pair x) { return static_cast<Word>(x); }
Word high(Pair x) { return static_cast<Word>(x >> 32U); }

std::array<Pair, 2> encrypt(Pair counter, Pair stream, Pair key) {
  std::array x{low(counter), high(counter), low(stream), high(stream)};
  std::array keys{low(key), high(key)};
  for (int round = 0; round < Philox::kRounds; ++round) {
    const Pair first = Pair{x[0]} * Philox::kMultipliers[0];
    const Pair second = Pair{x[2]} * Philox::kMultipliers[1];
    x = {high(second) ^ x[1] ^ keys[0], low(second), high(first) ^ x[3] ^ keys[1], low(first)};
    keys = {keys[0] + Philox::kKeySteps[0], keys[1] + Philox::kKeySteps[1]};
  }
  return {x[0] | (Pair{x[1]} << 32U), x[2] | (Pair{x[3]} << 32U)};
}

// Neighbours mostly take their words from one block.
void philox(void* out, const std::array<Input, 3>& in, std::size_t count) {
  const auto [positions, streams, keys] = in;
  std::array<Pair, 3> known{};
  std::array<Pair, 2> block{};
  for (std::size_t i = 0; i < count; ++i) {
    const Pair position = element(positions, i);
    const std::array wanted{position >> 2U, element(streams, i), element(keys, i)};
    if (i == 0 || wanted[0] != known[0] || wanted[1] != known[1] || wanted[2] != known[2]) {
      known = wanted;
      block = encrypt(known[0], known[1], known[2]);
    }
    static_cast<Pair*>(out)[i] = std::rotr(block[(position >> 1U) & 1U], (position & 1U) != 0 ? 32 : 0);
  }
}

void multiply_high(void* out, const std::array<Input, 3>& in, std::size_t count) {
  __extension__ using Product = unsigned __int128;
  for (std::size_t i = 0; i < count; ++i)
    static_cast<Pair*>(out)[i] = static_cast<Pair>((Product{element(in[0], i)} * element(in[1], i)) >> 64U);
}

}  // namespace

MapLoop random_loop(core::Op op) {
  if (op == core::Op::Philox) return philox;
  return op == core::Op::MultiplyHigh ? multiply_high : nullptr;
}

}  // namespace phalanx::backend::cpu
