// Takes the planner's steps on the device.
#pragma once

#include <span>

#include "exec/planner.hpp"

namespace phalanx::exec {

/// The most bytes that pass through the host at once, on their way between a device and a file or another
/// device.
inline constexpr std::size_t kStagingBytes = 16 << 20;

/// One evaluation. The caller holds the device's lock.
class Runner final : public Planner {
 public:
  /// If it is told all that it will store, new kernels among those that this takes compile side by side.
  explicit Runner(Context& context, std::span<const NodePtr> wanted = {})
      : Planner(context, ++context.evaluations), wanted_(wanted) {}

  /// Runs a plan that writes into a stored node, and gives the checks that its values depend on.
  IndexChecks launch(Fusion& kernel) { return start({}, {}, std::span(&kernel, 1)); }

 private:
  [[nodiscard]] bool is_stored(const Node& node) const override { return !node.is_pending(); }
  void compute(std::span<const NodePtr> outputs, std::span<Fusion> kernels) override;
  void multiply(Node& node) override;
  void read(Node& node) override;

  /// `buffers` are those of `outputs`, and are taken here.
  IndexChecks start(std::span<const NodePtr> outputs, std::span<memory::Buffer> buffers,
                    std::span<Fusion> kernels);
  void keep(Node& node, memory::Buffer buffer, IndexChecks checks);
  /// Gives each check in the plan a slot in the table of faults, and returns the table.
  backend::Handle open_checks(ReadyPlan& ready, IndexChecks& checks);
  /// Once one of `kernels` turns out to need the compiler, begins with all that are still to come.
  void compile_ahead(std::span<Fusion> kernels);

  std::span<const NodePtr> wanted_;  ///< Empty once that is done.
};

/// Stores `nodes`, and frees what it can if memory runs short. The caller holds the device's lock.
void evaluate(Context& context, std::span<const NodePtr> nodes);

}  // namespace phalanx::exec
