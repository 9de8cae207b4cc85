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
  bool exact_division;  ///< If not, quotients and roots are off by up to 2 places.
  bool fuses;           ///< MultiplyAdd, and also any sum of a product that it can see.
  bool flushes;         ///< Takes and gives 0 for a subnormal float.

  friend std::ostream& operator<<(std::ostream& out, const LooseDriver& driver) { return out << driver.name; }
};

inline constexpr std::array<LooseDriver, 5> kLooseDrivers{{{"Plain", false, false, false},
                                                           {"Unfused", true, false, false},
                                                           {"Fused", true, true, false},
                                                           {"Approximate", false, true, false},
                                                           {"Flushing", false, true, true}}};

struct Column {
  DType dtype;
  std::vector<core::Bits> bits;
};

using Formula = std::function<kernel::ir::Id(kernel::portable::Arithmetic&, std::span<const kernel::ir::Id>)>;

/// The formula of each row of `operands`. Throws std::logic_error if it needs more than the primitives.
Column run_loosely(const LooseDriver& driver, const Formula& formula, const std::vector<Column>& operands);
Column run_loosely(const LooseDriver& driver, core::Op op, DType result, const std::vector<Column>& operands);

}  // namespace phalanx::testing
