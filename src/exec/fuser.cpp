#include "exec/fuser.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/shapes.hpp"
#include "exec/loop_nest.hpp"
#include "kernel/complex/formulas.hpp"

namespace phalanx::exec {
namespace {

using core::Affine;
using kernel::kNoValue;
using kernel::Value;
using kernel::ValueId;
using Kind = Node::Kind;

/// What one attempt teaches the next.
struct Lessons {
  std::vector<const Node*> to_store;
  std::optional<AxisList> columns;
  /// The result's last axis, of 2, is no loop: each iteration stores both parts of a complex number.
  bool unrolls = false;
};

bool is_even(std::int64_t number) { return number % 2 == 0; }

/// The other part of the complex numbers that `at` reads one part of, if it keeps to one.
std::optional<Affine> other_part(const Affine& at) {
  if (!std::ranges::all_of(at.strides, is_even)) return std::nullopt;
  return Affine{at.offset + (is_even(at.offset) ? 1 : -1), at.strides};
}

/// Two assignments for each, which take one half of its last axis.
std::vector<Assignment> unrolled(std::span<const Assignment> assignments) {
  std::vector<Assignment> result;
  for (const Assignment& whole : assignments) {
    for (const std::int64_t part : {0, 1}) {
      Assignment& half = result.emplace_back(whole);
      for (core::Layout* layout : {&half.target.layout, &half.value.layout}) {
        layout->offset += part * layout->strides.back();
        layout->shape.back() = 1;
      }
    }
  }
  return result;
}

bool is_cheap(const Weight& weight) { return weight.operations <= 2 && !weight.slow && !weight.reduces; }

class Attempt {
 public:
  Attempt(std::span<const Assignment> assignments, const FusionRules& rules, Lessons& lessons)
      : halves_(lessons.unrolls ? unrolled(assignments) : std::vector<Assignment>()),
        assignments_(lessons.unrolls ? halves_ : assignments),
        outputs_(assignments.size()),
        rules_(rules),
        lessons_(lessons),
        loops_(assignments_[0].target.layout.shape, rules.device.rows_to_fill) {
    if (lessons.columns) loops_.set_columns(*lessons.columns);
  }

  /// Nothing if it learned something that changes the plan.
  std::optional<Draft> run() && {
    for (const Assignment& assignment : assignments_) {
      kernel::Store store{visit(assignment.value.node, assignment.value.layout.affine()), -1,
                          assignment.target.layout.affine()};
      if (const std::optional<Window>& indices = assignment.indices) {
        store.index = check(*assignment.target.node, visit(indices->node, indices->layout.affine()));
        store.scale = assignment.target.node->index_stride;
      }
      store.binding = bind(assignment.target.node);
      plan().bindings[static_cast<std::size_t>(store.binding)].written = true;
      plan().stores.push_back(std::move(store));
    }
    if (must_unroll_) {
      lessons_ = {{}, std::nullopt, true};
      return std::nullopt;
    }
    if (!outdated_ && (slots() > rules_.device.binding_slots || is_too_large())) shed_bindings();
    if (outdated_) return std::nullopt;
    plan().axes = loops_.axes();
    if (result_.missing.empty()) kernel::finish(plan());
    return std::move(result_);
  }

 private:
  struct Visit {
    const Node* node;
    Affine at;
    ValueId value;
    bool inlined;
  };

  kernel::Plan& plan() { return result_.plan; }

  ValueId add(Value value) {
    const auto follows = [&](ValueId arg) {
      return arg != kNoValue && after_pass_[static_cast<std::size_t>(arg)];
    };
    after_pass_.push_back(value.reduces(kernel::Group::Column) || std::ranges::any_of(value.args, follows));
    return plan().add(std::move(value));
  }

  static Value make(Value::Kind kind, DType dtype) {
    Value value;
    value.kind = kind;
    value.dtype = dtype;
    return value;
  }

  void store_first(const Node& node) {
    lessons_.to_store.push_back(&node);
    outdated_ = true;
  }

  /// The binding slots that the plan may take, with the partial results of a split and the pool's slack.
  [[nodiscard]] std::int64_t slots() const {
    const auto slot_bytes = static_cast<std::int64_t>(rules_.device.slot_bytes);
    std::int64_t total = 2 * std::ssize(passes_);
    for (const NodePtr& node : result_.bindings) {
      const auto bytes = static_cast<std::int64_t>(memory::IdleBlocks::with_slack(node ? node->bytes() : 1));
      total += slot_bytes == 0 ? 1 : core::ceil_div(bytes, slot_bytes);
    }
    return total;
  }

  /// Whether its arrays cannot be on the device together. No cut helps a kernel with two operands.
  [[nodiscard]] bool is_too_large() const {
    if (!rules_.most_bytes || (outputs_ == 1 && result_.bindings.size() <= 3)) return false;
    double bytes = 0;
    for (const NodePtr& node : result_.bindings) bytes += node ? static_cast<double>(node->bytes()) : 0;
    return bytes > static_cast<double>(*rules_.most_bytes);
  }

  /// Takes one of several outputs by itself, or else stores the operand that has the most behind it, if
  /// possible no broadcast.
  void shed_bindings() {
    if (outputs_ > 1) return result_.missing.push_back(assignments_[0].target.node);
    const auto merit = [this](const NodePtr& node) {
      const int leaves = node->weight().leaves;
      return std::tuple(!is_root(*node) && leaves > 1, !node->expands(), leaves);
    };
    const auto best = std::ranges::max_element(result_.inlined, {}, merit);
    if (best != result_.inlined.end() && std::get<0>(merit(*best))) store_first(**best);
  }

  [[nodiscard]] bool is_root(const Node& node) const {
    return std::ranges::any_of(assignments_,
                               [&](const Assignment& a) { return a.target.node.get() == &node; });
  }

  /// `at` maps the loops to positions in `node`.
  ValueId visit(const NodePtr& node, const Affine& at) {
    for (const Visit& earlier : visits_) {
      if (earlier.node != node.get()) continue;
      if (earlier.at == at || (node->kind == Kind::Constant && earlier.inlined)) return earlier.value;
      // Each further view would compute it again, and a chain of such views would grow without bound.
      if (!earlier.inlined || is_cheap(node->weight()) || other_part(at) == earlier.at) continue;
      store_first(*node);
      return earlier.value;
    }
    const std::optional<ValueId> inlined = should_inline(*node, at) ? compute(*node, at) : std::nullopt;
    if (inlined) result_.inlined.push_back(node);
    const ValueId value = inlined ? *inlined : add(load(node, at));
    visits_.push_back({node.get(), at, value, inlined.has_value()});
    return value;
  }

  [[nodiscard]] bool should_inline(const Node& node, const Affine& at) const {
    if (rules_.is_stored(node) || std::ranges::find(lessons_.to_store, &node) != lessons_.to_store.end())
      return false;
    if (is_root(node) || node.inputs().empty()) return true;
    const Weight weight = node.weight();
    if (weight.slow && !weight.reduces && loops_.repeats_much(at)) return false;
    // Storing the topmost of the nodes that keep being needed is enough.
    const Node& root = *assignments_[0].target.node;
    return !keeps_being_needed(node, rules_) || (root.is_pending() && keeps_being_needed(root, rules_));
  }

  std::optional<ValueId> compute(const Node& node, const Affine& at) {
    Value value = make(Value::Kind::Apply, node.dtype);
    switch (node.kind) {
      case Kind::Constant:
        value.kind = Value::Kind::Constant;
        return result_.constants.emplace_back(add(std::move(value)), &node).first;
      case Kind::Iota:
        value.kind = Value::Kind::Position;
        value.at = at;
        return add(std::move(value));
      case Kind::Reduce: return reduce(node, at);
      case Kind::Pair:
      case Kind::Complex: return complex_part(node, at);
      case Kind::Apply:
      case Kind::Gather: break;
      default: return std::nullopt;
    }
    const std::span<const Edge> inputs = node.inputs();
    std::array<Affine, 3> places;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      std::optional<Affine> place = core::compose(at, loops_.extents(), inputs[i].layout);
      if (!place) return std::nullopt;
      places[i] = std::move(*place);
    }
    if (node.kind == Kind::Gather) {
      // Every index must be checked, even if only a part of the result is used.
      const core::Layout& indices = inputs[1].layout;
      if (core::footprint(places[1], loops_.extents()) < core::footprint(indices.affine(), indices.shape))
        return std::nullopt;
      // Taking from 0, 1, 2 and so on gives the checked index itself, and needs no table.
      if (inputs[0].node->kind == Kind::Iota && node.index_stride == 1 && places[0] == Affine{})
        return check(node, visit(inputs[1].node, places[1]));
      value = load(inputs[0].node, places[0]);
      value.args[0] = check(node, visit(inputs[1].node, places[1]));
      value.scale = node.index_stride;
      return add(std::move(value));
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) value.args[i] = visit(inputs[i].node, places[i]);
    if (node.op == core::Op::Cast && inputs[0].node->dtype == node.dtype) return value.args[0];
    value.op = node.op;
    return add(std::move(value));
  }

  /// The two parts have different formulas, so no loop may run from one to the other.
  std::optional<ValueId> complex_part(const Node& node, const Affine& at) {
    const std::optional<Affine> other = other_part(at);
    if (!other) {
      must_unroll_ |= unrolling_helps(at);
      return std::nullopt;
    }
    const std::size_t part = is_even(at.offset) ? 0 : 1;
    const auto operand = [&](const Edge& input, const Affine& where) -> std::optional<ValueId> {
      const std::optional<Affine> place = core::compose(where, loops_.extents(), input.layout);
      return place ? std::optional(visit(input.node, *place)) : std::nullopt;
    };
    if (node.kind == Kind::Pair) return operand(node.inputs()[part], at);
    const std::array places{part == 0 ? at : *other, part == 0 ? *other : at};
    for (const Edge& input : node.inputs()) {
      const auto fits = [&](const Affine& place) {
        return core::compose(place, loops_.extents(), input.layout);
      };
      if (!fits(places[0]) || !fits(places[1])) return std::nullopt;
    }
    std::vector<ValueId> operands;
    for (const Edge& input : node.inputs()) {
      for (const Affine& place : places) operands.push_back(operand(input, place).value());
    }
    const std::array<ValueId, 2> parts = kernel::complex::expand(
        node.op, node.dtype, operands, [this](Value value) { return add(std::move(value)); });
    visits_.push_back({&node, *other, parts[1 - part], true});
    return parts[part];
  }

  /// Whether the only loop that takes `at` from one part to the other is over two neighbours in the result.
  [[nodiscard]] bool unrolling_helps(Affine at) const {
    const core::Layout& target = assignments_[0].target.layout;
    if (assignments_[0].indices || target.rank() == 0 || target.shape.back() != 2 ||
        target.strides.back() != 1)
      return false;
    at.set_stride(target.rank() - 1, 0);
    return other_part(at).has_value();
  }

  std::optional<ValueId> reduce(const Node& node, const Affine& at) {
    if (assignments_[0].indices) return std::nullopt;
    // A reduction that is spread back over the result makes the better columns: the other may fit inside
    // them.
    if (open_reductions_ == 0 && loops_.columns_are_new() && !lessons_.columns) {
      lessons_.columns = loops_.repeated_axes(node, at);
      outdated_ |= lessons_.columns.has_value();
    }
    const std::optional<LoopNest::Placement> placement = loops_.place(node, at);
    if (!placement) return std::nullopt;
    Value value = make(Value::Kind::Reduce, node.dtype);
    value.reduction = node.reduction;
    value.over = placement->group;
    ++open_reductions_;
    value.args[0] = visit(node.inputs()[0].node, placement->operand);
    --open_reductions_;
    if (value.over == kernel::Group::Column) {
      if (after_pass_[static_cast<std::size_t>(value.args[0])] && !loops_.allows_passes()) {
        for (const Node* earlier : passes_) {
          // A complex reduction comes once for each part, so it may be this one, or the only result.
          if (earlier != &node && (outputs_ > 1 || !is_root(*earlier))) store_first(*earlier);
        }
      }
      passes_.push_back(&node);
    }
    return add(std::move(value));
  }

  Value load(const NodePtr& node, const Affine& at) {
    if (!rules_.is_stored(*node) && std::ranges::find(result_.missing, node) == result_.missing.end()) {
      result_.missing.push_back(node);
    }
    Value value = make(Value::Kind::Load, node->dtype);
    value.binding = bind(node);
    value.at = at;
    return value;
  }

  ValueId check(const Node& indexing, ValueId index) {
    Value value = make(Value::Kind::Check, DType::Int64);
    value.args[0] = index;
    value.scale = indexing.index_extent;
    value.binding = bind(nullptr);
    return add(std::move(value));
  }

  int bind(const NodePtr& node) {
    const auto found = std::ranges::find(result_.bindings, node);
    if (found != result_.bindings.end()) return static_cast<int>(found - result_.bindings.begin());
    result_.bindings.push_back(node);
    plan().bindings.push_back(node ? kernel::Binding{node->dtype, node->size}
                                   : kernel::Binding{DType::Int64, FaultTable::kSlots, true});
    return static_cast<int>(result_.bindings.size() - 1);
  }

  std::vector<Assignment> halves_;
  std::span<const Assignment> assignments_;
  std::size_t outputs_;
  const FusionRules& rules_;
  Lessons& lessons_;
  LoopNest loops_;
  Draft result_;
  std::vector<Visit> visits_;
  std::vector<bool> after_pass_;     ///< For each value, whether it needs a pass over the columns.
  std::vector<const Node*> passes_;  ///< The reductions over the columns so far.
  int open_reductions_ = 0;
  bool outdated_ = false;
  bool must_unroll_ = false;
};

}  // namespace

// What a second evaluation needs is likely to be needed again. A large broadcast has to prove it by a third.
bool keeps_being_needed(const Node& node, const FusionRules& rules) {
  const int earlier = node.fusions - (node.last_fusion == rules.evaluation ? 1 : 0);
  return earlier >= 1 && (earlier >= 2 || !node.expands()) && !is_cheap(node.weight()) &&
         node.bytes() <= rules.spare_bytes;
}

Draft fuse(std::span<const Assignment> assignments, const FusionRules& rules) {
  Lessons lessons;
  while (true) {
    if (std::optional<Draft> draft = Attempt(assignments, rules, lessons).run()) return std::move(*draft);
  }
}

}  // namespace phalanx::exec
