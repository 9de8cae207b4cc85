// The two operations behind random numbers, built from simpler ones so that no emitter has to spell them.
#pragma once

#include <array>
#include <cstdint>

#include "kernel/builder.hpp"

namespace phalanx::kernel {

/// Philox4x32-10, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011).
struct Philox {
  static constexpr int kRounds = 10;
  static constexpr std::array<std::uint32_t, 2> kMultipliers{0xD2511F53, 0xCD9E8D57};
  static constexpr std::array<std::uint32_t, 2> kKeySteps{0x9E3779B9, 0xBB67AE85};
};

/// Emits Op::Philox for the elements of a thread, one after another.
class PhiloxRun {
 public:
  explicit PhiloxRun(ir::Builder& builder) : b_(builder) {}

  /// If `follows`, the results of the previous call are still visible. Its block of four words is then used
  /// again where it proves to be the same.
  ir::Id words(ir::Id position, ir::Id stream, ir::Id key, bool follows);

 private:
  using Block = std::array<ir::Id, 4>;

  Block encrypt(ir::Id counter);
  Block encrypt_if_new(ir::Id counter);

  ir::Builder& b_;
  ir::Id counter_ = ir::kNone;
  ir::Id stream_ = ir::kNone;
  ir::Id key_ = ir::kNone;
  Block block_{};
};

/// Op::MultiplyHigh.
ir::Id multiply_high(ir::Builder& builder, ir::Id x, ir::Id y);

}  // namespace phalanx::kernel
