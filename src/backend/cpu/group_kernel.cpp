#include "backend/cpu/group_kernel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <vector>

#include "backend/cpu/group_machine.hpp"
#include "core/cancellation.hpp"
#include "core/shapes.hpp"

namespace phalanx::backend::cpu {
namespace {

class GroupKernel final : public Kernel {
 public:
  GroupKernel(const kernel::ir::Program& program, Workers& workers) : script_(program), workers_(workers) {}

  void launch(std::int64_t groups, std::span<const Handle> buffers,
              std::span<const core::Bits> parameters) override {
    std::vector<Region> regions;
    for (const Handle buffer : buffers)
      regions.push_back({static_cast<std::byte*>(buffer), 0, core::kMaxElements});
    // Nothing says how long a loop will run.
    const auto cost =
        script_.loops ? kLongWork : static_cast<std::int64_t>((script_.order.size() + 1) * script_.lanes);
    const core::SignalWatch watch(groups >= kLongWork / cost);
    std::atomic<bool> failed = false;
    std::exception_ptr error;
    const auto stopped = [&failed, signalled = watch.signalled()] { return failed || signalled; };
    workers_.share(
        groups, std::max<std::int64_t>(1, kGrain / cost), [&](int, std::int64_t first, std::int64_t end) {
          try {
            GroupMachine machine(script_, regions, parameters, {.stopped = stopped, .observer = nullptr});
            for (std::int64_t group = first; group < end && !stopped(); ++group) machine.run(group);
          } catch (...) {
            if (!failed.exchange(true)) error = std::current_exception();
          }
        });
    watch.check();
    if (error) std::rethrow_exception(error);
  }

 private:
  GroupScript script_;
  Workers& workers_;
};

}  // namespace

std::unique_ptr<Kernel> interpreted_kernel(const kernel::ir::Program& program, Workers& workers) {
  return std::make_unique<GroupKernel>(program, workers);
}

}  // namespace phalanx::backend::cpu
