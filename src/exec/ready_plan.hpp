// A plan that is run many times, with all that its backend has worked out for it.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "backend/backend.hpp"
#include "core/small_vector.hpp"
#include "kernel/plan.hpp"

namespace phalanx::exec {

struct Context;

using Handles = core::SmallVector<backend::Handle, 24>;

/// Its device's lock guards it.
class ReadyPlan {
 public:
  /// `plan` is finished.
  explicit ReadyPlan(kernel::Plan plan) : plan_(std::move(plan)) {}
  // The routines refer to the plans.
  ReadyPlan(const ReadyPlan&) = delete;
  ReadyPlan& operator=(const ReadyPlan&) = delete;
  ~ReadyPlan() = default;

  [[nodiscard]] const kernel::Plan& plan() const { return plan_; }
  /// Whether the backend has yet to see it.
  [[nodiscard]] bool is_new() const { return !final_; }

  /// These set what may differ from one run to the next. After a change, the backend is asked again.
  void set_constant(kernel::ValueId id, core::Bits bits) { change(value(id).bits, bits); }
  void set_check_slot(kernel::ValueId id, std::int64_t slot) { change(value(id).at.offset, slot); }

  /// Splits the plan if need be, and has the backend begin to compile what is new. Throws CompileFailed.
  void prepare(Context& context);
  /// Prepares it, and submits it on one allocation for each binding. Those of a split are added to `handles`.
  void run(Context& context, Handles& handles);

 private:
  kernel::Value& value(kernel::ValueId id) { return plan_.values[static_cast<std::size_t>(id)]; }
  template <class T>
  void change(T& field, T wanted) {
    if (std::exchange(field, wanted) != wanted) is_prepared_ = false;
  }

  kernel::Plan plan_;
  std::optional<kernel::SplitPlan> parts_;
  backend::PlanRoutine partial_;  ///< Only of a split.
  backend::PlanRoutine final_;
  bool is_prepared_ = false;
};

}  // namespace phalanx::exec
