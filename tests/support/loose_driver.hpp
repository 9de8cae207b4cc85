// Runs portable arithmetic as badly as its contract lets a driver run it.
#pragma once

#include <array>
#include <functional>
#include <ostream>
#include <span>
#include <string_view>
#include <vector>

#include "kernel/portable/arithmetic.hpp"

namespace phalanx::testing {

/// All give noise wherever a primitive promises nothing, as for the maximum of NaN.
struct LooseDriver {
  std::string_view name;
  /// Without `exact_division`, quotients and roots are off by up to 2 places. With `fuses`, it also fuses
  /// any sum of a product that it can see.
  kernel::portable::ArithmeticOptions options;
  bool flushes = false;  ///< Takes and gives 0 for a subnormal float.

  friend std::ostream& operator<<(std::ostream& out, const LooseDriver& driver) { return out << driver.name; }
};

constexpr LooseDriver able_driver(std::string_view name, bool flushes) {
  return {name,
          {.fuses = true,
           .converts_halves = true,
           .keeps_multiply_adds = true,
           .close_exp = true,
           .flushing_division = flushes},
          flushes};
}

inline constexpr std::array<LooseDriver, 8> kLooseDrivers{{{"Plain", {}},
                                                           {"PlainAndFlushing", {}, true},
                                                           {"Unfused", {.exact_division = true}},
                                                           {"Fused", {.exact_division = true, .fuses = true}},
                                                           {"Approximate", {.fuses = true}},
                                                           {"Flushing", {.fuses = true}, true},
                                                           able_driver("Able", false),
                                                           able_driver("AbleAndFlushing", true)}};

struct Column {
  DType dtype;
  std::vector<core::Bits> bits;
};

using Formula = std::function<kernel::ir::Id(kernel::portable::Arithmetic&, std::span<const kernel::ir::Id>)>;

/// The formula of each row of `operands`. Throws std::logic_error if it needs more than the primitives.
Column run_loosely(const LooseDriver& driver, const Formula& formula, const std::vector<Column>& operands);
Column run_loosely(const LooseDriver& driver, core::Op op, DType result, const std::vector<Column>& operands);

}  // namespace phalanx::testing
