// Visits every state that three ranks can reach, in any order of their steps and with a death after any step.
//
// A rank is ordinary code, and its state is the list of what its steps have returned. To take one more step,
// the code runs again from its start on those answers, and only then sees the real memory. So it may write
// plain shared memory freely, but may read it only after its last step.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>

#include "core/function_ref.hpp"

namespace phalanx::explore {

inline constexpr int kRanks = 3;

struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool holds, const char* otherwise) {
  if (!holds) throw Violation(otherwise);
}

class Scenario {
 public:
  virtual ~Scenario() = default;
  /// All that the ranks share. States are told apart by these bytes, so `settle` should zero any padding.
  [[nodiscard]] virtual std::span<std::byte> memory() = 0;
  virtual void settle() = 0;
  virtual void run(int rank) = 0;
  /// Lets the others see that `rank` is dead. One that has finished may die too.
  virtual void bury(int rank) = 0;
  /// Throws Violation if the memory is in a state that must never be.
  virtual void check() = 0;
};

/// Returns how many states there are. Throws a Violation that lists the steps to it.
std::size_t visit_all(Scenario& scenario);

// For the code of a rank.

/// One atomic access to shared memory.
std::uint64_t access(core::FunctionRef<std::uint64_t()> operation);

/// Is each number below `ways` in turn.
int choose(int ways);

/// Declares that the rest of this rank's run depends on its past only through `key`.
void forget_all_but(std::uint64_t key);

/// Drops this run, which did nothing that others can see since a choice that could have been put off.
[[noreturn]] void discard();

}  // namespace phalanx::explore
