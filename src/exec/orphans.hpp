// Memory that only pending work keeps alive. Running each line at once would have freed it.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include <phalanx/errors.hpp>

#include "exec/node.hpp"

namespace phalanx::exec {

struct Context;

/// Frees such memory by evaluating the pending arrays that are much smaller than what they hold, such as a
/// list of sums. Its device's lock guards it. It may be asked to free only while no plan is being made.
class Orphans {
 public:
  explicit Orphans(Context& context) : context_(context) {}

  /// Call when a node is stored or loses a handle.
  void note(Node& node) noexcept;

  /// Frees if there is more of it than of free memory or of live arrays.
  void limit();
  /// Frees what it can, and says whether that was anything.
  bool release();

  /// Runs `work`. If memory runs short and some can be freed, runs it once more. It goes around single steps,
  /// since some work under a lock must not be repeated, and some should leave orphans alone.
  template <class Work>
  auto retrying(const Work& work) {
    try {
      return work();
    } catch (const BudgetExceeded&) {
      if (!release()) throw;
    } catch (const OutOfMemory&) {
      if (!release()) throw;
    }
    return work();
  }

 private:
  /// Forgets the nodes that have died, and gives the bytes of the others.
  std::size_t prune();

  Context& context_;
  std::vector<std::weak_ptr<Node>> nodes_;
  std::size_t noted_bytes_ = 0;  ///< Since the last look.
  std::size_t prune_at_ = 0;
};

}  // namespace phalanx::exec
