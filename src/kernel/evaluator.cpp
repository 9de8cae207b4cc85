#include "kernel/evaluator.hpp"

#include <algorithm>
#include <utility>

namespace phalanx::kernel {

using core::Op;
using ir::Id;
using Kind = Value::Kind;

Evaluator::Evaluator(const Plan& plan, const Schedule& schedule, const GpuShape& gpu, ir::Builder& builder,
                     Addressing& addressing)
    : plan_(plan),
      schedule_(schedule),
      b_(builder),
      addressing_(addressing),
      reducer_(builder, schedule, gpu.subgroup_size) {
  for (ValueId id = 0; id < std::ssize(plan.values); ++id) {
    const Value& value = plan[id];
    Arguments& arguments = arguments_.emplace_back();
    if (value.kind == Kind::Apply || value.kind == Kind::Reduce) continue;
    if (value.kind == Kind::Constant) {
      arguments.constant =
          addressing.argument(value.dtype, [id](const Plan& p, const Geometry&) { return p[id].bits; });
      continue;
    }
    arguments.access = addressing.access([id](const Plan& p) -> const core::Affine& { return p[id].at; });
    if (value.args[0] == kNoValue) continue;
    arguments.scale = addressing.index_argument([id](const Plan& p, const Geometry&) { return p[id].scale; });
  }
}

void Evaluator::begin_tile(std::vector<Slot> rows, const Run& run) {
  run_ = run;
  ended_at_back_ = false;
  slots_ = {std::move(rows), {}, {}};
  tiles_.clear();
  for (int phase = 1; phase <= plan_.phases(); ++phase) {
    std::vector<ValueId> reductions;
    for (ValueId id = 0; id < std::ssize(plan_.values); ++id) {
      if (plan_[id].reduces(Group::Column) && plan_[id].phase == phase) reductions.push_back(id);
    }
    reduce(reductions, Group::Column);
  }
}

void Evaluator::for_columns(const std::function<void()>& body) {
  for (const Store& store : plan_.stores) {
    prepare(store.value, Group::Column);
    if (store.index != kNoValue) prepare(store.index, Group::Column);
  }
  for_steps(Group::Column, false, body);
}

bool Evaluator::varies(const Value& value, Group group) const {
  return value.varies_in(group) || (schedule_.flat && group == Group::Column && value.varies_in(Group::Row));
}

std::size_t Evaluator::extent(const Value& value, Group group) const {
  return group == Group::Row || varies(value, group) ? slots(group).size() : 1;
}

Id Evaluator::value(ValueId id, std::size_t row, std::size_t column, std::size_t inner) {
  compute(id);
  const std::size_t columns = extent(plan_[id], Group::Column);
  const std::size_t inners = extent(plan_[id], Group::Inner);
  return tiles_.at(id)[(((row * columns) + (column % columns)) * inners) + (inner % inners)];
}

/// Computes now whatever `id` needs that can be known outside the loop over a group.
void Evaluator::prepare(ValueId id, Group outside) {
  std::vector<bool> needed(plan_.values.size());
  needed[static_cast<std::size_t>(id)] = true;
  for (; id >= 0; --id) {
    const Value& value = plan_[id];
    if (!needed[static_cast<std::size_t>(id)]) continue;
    if (!varies(value, outside) && !value.varies_in(Group::Inner)) {
      compute(id);
      continue;
    }
    for (const ValueId arg : value.args) {
      if (arg != kNoValue) needed[static_cast<std::size_t>(arg)] = true;
    }
  }
}

void Evaluator::compute(ValueId id) {
  if (tiles_.contains(id)) return;
  const Value& value = plan_[id];
  if (value.kind == Kind::Reduce) return reduce({id}, value.over);
  Tile tile;
  for (std::size_t row = 0; row < extent(value, Group::Row); ++row) {
    for (std::size_t column = 0; column < extent(value, Group::Column); ++column) {
      for (std::size_t inner = 0; inner < extent(value, Group::Inner); ++inner) {
        tile.push_back(compute_at(id, row, column, inner));
      }
    }
  }
  tiles_[id] = std::move(tile);
}

Id Evaluator::compute_at(ValueId id, std::size_t row, std::size_t column, std::size_t inner) {
  const Value& v = plan_[id];
  const Arguments& arguments = arguments_[static_cast<std::size_t>(id)];
  const auto arg = [&](std::size_t i) {
    return v.args[i] == kNoValue ? ir::kNone : value(v.args[i], row, column, inner);
  };
  const Point point{&slots(Group::Row)[row],
                    varies(v, Group::Column) ? &slots(Group::Column)[column] : nullptr,
                    v.varies_in(Group::Inner) ? &slots(Group::Inner)[inner] : nullptr};
  switch (v.kind) {
    case Kind::Constant: return arguments.constant;
    case Kind::Position: return b_.cast(addressing_.address(arguments.access, point), v.dtype);
    case Kind::Check: return checked_index(id, arg(0));
    case Kind::Load: {
      const std::optional<Group> wide = wide_group(plan_, schedule_, v);
      Id at = addressing_.address(arguments.access, point, wide);
      if (v.args[0] != kNoValue) {
        at = b_.index(Op::Add, at,
                      b_.index(Op::Multiply, b_.cast(arg(0), addressing_.index_type()), arguments.scale));
      }
      if (!wide) return b_.load_stable(v.binding, at);
      return b_.load_stable(v.binding, at, schedule_.share(*wide).width,
                            point[static_cast<std::size_t>(*wide)]->neighbour);
    }
    default: break;
  }
  const std::array args{arg(0), arg(1), arg(2)};
  if (v.op == Op::MultiplyHigh) return multiply_high(b_, args[0], args[1]);
  if (v.op == Op::Philox) {
    const auto follows = [](const Slot* slot) { return slot != nullptr && slot->neighbour > 0; };
    return philox_.words(args[0], args[1], args[2], std::ranges::any_of(point, follows));
  }
  return v.op == Op::Cast ? b_.cast(args[0], v.dtype) : b_.apply(v.op, args[0], args[1], args[2]);
}

Id Evaluator::checked_index(ValueId id, Id index) {
  const Arguments& arguments = arguments_[static_cast<std::size_t>(id)];
  const Id given = b_.cast(index, DType::Int64);
  const Id extent = b_.cast(arguments.scale, DType::Int64);
  const Id zero = b_.integer(DType::Int64, 0);
  const Id wrapped =
      b_.apply(Op::Where, b_.apply(Op::Less, given, zero), b_.apply(Op::Add, given, extent), given);
  const Id bad =
      b_.apply(Op::Or, b_.apply(Op::Less, wrapped, zero), b_.apply(Op::GreaterEqual, wrapped, extent));
  b_.when(bad, [&] { b_.store(plan_[id].binding, arguments.access.offset, given); });
  return b_.apply(Op::Where, bad, zero, wrapped);
}

void Evaluator::for_steps(Group group, bool in_order, const std::function<void()>& body) {
  const bool columns = group == Group::Column;
  const int width = schedule_.share(group).width;
  const auto step = [&](Id start) {
    slots_[static_cast<std::size_t>(group)] =
        columns ? addressing_.column_slots(start, run_.lane_offset, run_.end)
                : addressing_.slots(group, start, width, ir::kNone);
    body();
  };
  const Id begin = columns ? run_.begin : addressing_.number(0);
  if (!(columns ? schedule_.column_loop : schedule_.inner_loop)) return step(begin);
  const Id end = columns ? run_.end : addressing_.count(group);
  const auto outside = tiles_;
  const Id stride = addressing_.number(columns ? schedule_.column_step() : width);
  const bool backwards = columns && schedule_.turns_back && ended_at_back_ && !in_order;
  if (columns) ended_at_back_ = !backwards;
  if (backwards) {
    // Such a schedule has one run, which begins at 0.
    const Id last =
        b_.index(Op::Multiply, b_.index(Op::FloorDivide, b_.index_with(Op::Add, end, -1), stride), stride);
    b_.loop(begin, end, stride, [&](Id start) { step(b_.apply(Op::Subtract, last, start)); });
  } else {
    b_.loop(begin, end, stride, step);
  }
  tiles_ = outside;
}

void Evaluator::reduce(const std::vector<ValueId>& ids, Group over) {
  const bool loops = over == Group::Column ? schedule_.column_loop : schedule_.inner_loop;
  // For each reduction, the partial of each result slot: variables while a loop runs, else values.
  std::vector<std::vector<Partial>> partials;
  const auto each_part = [](const Partial& p, auto&& change) {
    return Partial{change(p.value), p.position == ir::kNone ? ir::kNone : change(p.position)};
  };
  const auto read = [&](const Partial& p) {
    return loops ? each_part(p, [&](Id v) { return b_.get(v); }) : p;
  };
  for (const ValueId id : ids) {
    const Value& v = plan_[id];
    prepare(v.args[0], over);
    auto& results = partials.emplace_back(extent(v, Group::Row) * extent(v, Group::Column));
    if (!loops) continue;
    const Partial start = reducer_.identity(v.reduction, plan_[v.args[0]].dtype, addressing_.index_type());
    for (Partial& result : results) result = each_part(start, [&](Id first) { return b_.variable(first); });
  }
  const bool positions =
      std::ranges::any_of(ids, [&](ValueId id) { return core::gives_position(plan_[id].reduction); });
  for_steps(over, positions, [&] {
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const std::size_t columns = extent(plan_[ids[i]], Group::Column);
      for (std::size_t slot = 0; slot < partials[i].size(); ++slot) {
        Partial& partial = partials[i][slot];
        const Partial next = fold_slots(plan_[ids[i]], slot / columns, slot % columns, read(partial));
        if (!loops) {
          partial = next;
          continue;
        }
        b_.set(partial.value, next.value);
        if (next.position != ir::kNone) b_.set(partial.position, next.position);
      }
    }
  });
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const Value& v = plan_[ids[i]];
    for (Partial& partial : partials[i]) partial = read(partial);
    if (over == Group::Column) reducer_.join_lanes(v.reduction, partials[i]);
    Tile& tile = tiles_[ids[i]];
    for (const Partial& p : partials[i])
      tile.push_back(p.position == ir::kNone ? p.value : b_.cast(p.position, v.dtype));
  }
}

Partial Evaluator::fold_slots(const Value& reduction, std::size_t row, std::size_t column, Partial so_far) {
  const bool inner = reduction.over == Group::Inner;
  const ValueId operand = reduction.args[0];
  const Value& term = plan_[operand];
  const std::size_t count = slots(reduction.over).size();
  compute(operand);
  if (inner && reduction.reduction == core::Reduction::Sum && core::is_floating(term.dtype) &&
      term.kind == Kind::Apply && term.op == Op::Multiply) {
    for (std::size_t i = 0; i < count; ++i) {
      so_far.value = so_far.value == ir::kNone
                         ? value(operand, row, column, i)
                         : b_.multiply_add(value(term.args[0], row, column, i),
                                           value(term.args[1], row, column, i), so_far.value);
    }
    return so_far;
  }
  const Partial none = reducer_.identity(reduction.reduction, term.dtype, addressing_.index_type());
  // A slot that is not valid repeats an element of its run or an earlier one, which moves no extreme.
  const bool takes_repeats =
      reduction.reduction == core::Reduction::Max || reduction.reduction == core::Reduction::Min;
  std::vector<Partial> elements;
  for (std::size_t i = 0; i < count; ++i) {
    const Slot& slot = slots(reduction.over)[i];
    Id element = inner ? value(operand, row, column, i) : value(operand, row, i);
    if (slot.valid != ir::kNone && !takes_repeats)
      element = b_.apply(Op::Where, slot.valid, element, none.value);
    elements.push_back({element, none.position == ir::kNone ? ir::kNone : slot.position});
  }
  return reducer_.fold(reduction.reduction, so_far, std::move(elements));
}

}  // namespace phalanx::kernel
