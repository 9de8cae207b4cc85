// The frame of a lowered plan: which tile a group takes, which slots a thread takes, and the stores.
#include "kernel/lower.hpp"

#include <utility>

#include "kernel/evaluator.hpp"

namespace phalanx::kernel {
namespace {

using core::Op;
using ir::Id;

/// Such as "fused_max_exp_sum_divide", so that profilers and errors say what a kernel is.
std::string kernel_name(const Plan& plan) {
  constexpr std::size_t kLongest = 48;
  std::string name = plan.scatters() ? "scatter" : "fused";
  for (const Value& value : plan.values) {
    if (value.kind != Value::Kind::Apply && value.kind != Value::Kind::Reduce) continue;
    const std::string_view part =
        value.kind == Value::Kind::Apply ? core::info(value.op).name : core::name(value.reduction);
    if (name.size() < kLongest && name.find(part) == std::string::npos) name.append("_").append(part);
  }
  return name;
}

class Lowering {
 public:
  Lowering(const Plan& plan, const Schedule& schedule, const GpuShape& gpu)
      : plan_(plan),
        s_(schedule),
        b_(kernel_name(plan), schedule.threads),
        addressing_(plan, schedule, b_),
        evaluator_(plan, schedule, gpu, b_, addressing_),
        thread_(b_.thread_index(addressing_.index_type())) {
    for (const Binding& binding : plan.bindings) b_.add_buffer({binding.dtype, binding.written});
    for (std::size_t i = 0; i < plan.stores.size(); ++i) {
      store_accesses_.push_back(
          addressing_.access([i](const Plan& p) -> const core::Affine& { return p.stores[i].at; }));
    }
    if (plan.scatters()) {
      scatter_scale_ =
          addressing_.index_argument([](const Plan& p, const Geometry&) { return p.stores[0].scale; });
    }
  }

  Lowered run() && {
    if (s_.private_size == 0) {
      for_tiles();
    } else {
      scatter_privately();
    }
    return {std::move(b_).finish(), addressing_.take_arguments()};
  }

 private:
  Id from_geometry(std::int64_t Geometry::* field) {
    return addressing_.index_argument([field](const Plan&, const Geometry& g) { return g.*field; });
  }

  Id both(Id a, Id b) {
    if (a == ir::kNone || b == ir::kNone) return a == ir::kNone ? b : a;
    return b_.apply(Op::And, a, b);
  }

  void scatter_privately() {
    const int target = plan_.stores[0].binding;
    const DType dtype = plan_[plan_.stores[0].value].dtype;
    private_buffer_ = b_.add_buffer({dtype, true, s_.private_size});
    const Id size = addressing_.index_argument([target](const Plan& p, const Geometry&) {
      return p.bindings[static_cast<std::size_t>(target)].size;
    });
    // Adding -0.0 changes no float, not even -0.0.
    const Id nothing = b_.constant(dtype, core::encode(-0.0, dtype));
    const Id step = addressing_.number(s_.threads);
    b_.loop(thread_, size, step, [&](Id at) { b_.store(private_buffer_, at, nothing); });
    b_.barrier();
    for_tiles();
    b_.barrier();
    b_.loop(thread_, size, step,
            [&](Id at) { b_.atomic(ir::Atomic::Add, target, at, b_.load(private_buffer_, at)); });
  }

  void for_tiles() {
    const Id group = b_.group_index(addressing_.index_type());
    if (!s_.tile_loop) return do_tile(group);
    const Id tiles = from_geometry(&Geometry::tiles);
    b_.loop(group, tiles, from_geometry(&Geometry::groups), [&](Id tile) { do_tile(tile); });
  }

  /// Gives the number of a tile's run, and leaves that of its rows. Groups that start together get tiles
  /// that are neighbours in memory.
  Id take_run(Id& tile) {
    if (s_.flat) return std::exchange(tile, addressing_.number(0));
    const bool rows_first = s_.lanes_apart;
    const Division parts =
        addressing_.divide(tile, addressing_.divisor([rows_first](const Plan&, const Geometry& g) {
          return rows_first ? g.tiles / g.runs : g.runs;
        }));
    tile = rows_first ? parts.remainder : parts.quotient;
    return rows_first ? parts.quotient : parts.remainder;
  }

  void do_tile(Id tile) {
    const std::int64_t minor = s_.lanes_apart ? s_.row_threads() : s_.lanes;
    Id lane = b_.index_with(Op::Remainder, thread_, minor);
    Id row_thread =
        minor == s_.threads ? addressing_.number(0) : b_.index_with(Op::FloorDivide, thread_, minor);
    if (s_.lanes_apart) std::swap(lane, row_thread);

    Run run{addressing_.number(0), addressing_.count(Group::Column),
            b_.index_with(Op::Multiply, lane, s_.column.width)};
    Id run_offset = addressing_.number(0);
    if (s_.column_runs) {
      const Id span = from_geometry(&Geometry::span);
      const Id number = take_run(tile);
      run.begin = b_.index(Op::Multiply, number, span);
      if (plan_.span != 0) {
        run.end = b_.apply(Op::Minimum, run.end, b_.index(Op::Add, run.begin, span));
        run_offset = b_.index(Op::Multiply, number, addressing_.count(Group::Row));
      }
    }
    const Id first_row = b_.index(Op::Add, b_.index_with(Op::Multiply, tile, s_.tile_rows()),
                                  b_.index_with(Op::Multiply, row_thread, s_.row.width));
    evaluator_.begin_tile(addressing_.slots(Group::Row, first_row, s_.row_threads() * s_.row.width,
                                            addressing_.count(Group::Row)),
                          run);
    if (plan_.stores_columns()) {
      evaluator_.for_columns([&] { store_all(evaluator_.slots(Group::Column), ir::kNone, run_offset); });
    } else {
      store_all({}, s_.lanes == 1 ? ir::kNone : b_.apply(Op::Equal, lane, addressing_.number(0)), run_offset);
    }
  }

  void store_all(const std::vector<Slot>& columns, Id condition, Id offset) {
    // All loads must come before any store, since a plan may write what it reads.
    for (const Store& store : plan_.stores) {
      evaluator_.value(store.value, 0);
      if (store.index != kNoValue) evaluator_.value(store.index, 0);
    }
    const std::vector<Slot>& rows = evaluator_.slots(Group::Row);
    for (std::size_t i = 0; i < plan_.stores.size(); ++i) {
      for (std::size_t row = 0; row < rows.size(); ++row) {
        for (std::size_t column = 0; column < std::max<std::size_t>(columns.size(), 1); ++column) {
          const Point point{&rows[row], columns.empty() ? nullptr : &columns[column], nullptr};
          const Id valid = both(rows[row].valid, columns.empty() ? condition : columns[column].valid);
          store_at(i, row, column, point, valid, offset);
        }
      }
    }
  }

  void store_at(std::size_t i, std::size_t row, std::size_t column, const Point& point, Id valid, Id offset) {
    const Store& store = plan_.stores[i];
    const std::optional<Group> wide = wide_group(plan_, s_, store);
    if (wide && point[static_cast<std::size_t>(*wide)]->neighbour != 0) return;
    std::vector<Id> values;
    for (std::size_t k = 0; k < static_cast<std::size_t>(wide ? s_.share(*wide).width : 1); ++k) {
      values.push_back(evaluator_.value(store.value, row + (wide == Group::Row ? k : 0),
                                        column + (wide == Group::Column ? k : 0)));
    }
    const Id at = b_.index(Op::Add, addressing_.address(store_accesses_[i], point, wide), offset);
    if (store.index == kNoValue) return b_.when(valid, [&] { b_.store(store.binding, at, values); });
    const Id index = b_.cast(evaluator_.value(store.index, row, column), addressing_.index_type());
    const Id place = b_.index(Op::Add, at, b_.index(Op::Multiply, index, scatter_scale_));
    b_.when(valid, [&] {
      b_.atomic(ir::Atomic::Add, s_.private_size != 0 ? private_buffer_ : store.binding, place, values[0]);
    });
  }

  const Plan& plan_;
  const Schedule& s_;
  ir::Builder b_;
  Addressing addressing_;
  Evaluator evaluator_;
  Id thread_;
  std::vector<Access> store_accesses_;
  Id scatter_scale_ = ir::kNone;
  int private_buffer_ = -1;
};

}  // namespace

Lowered lower(const Plan& plan, const Schedule& schedule, const GpuShape& gpu) {
  return Lowering(plan, schedule, gpu).run();
}

}  // namespace phalanx::kernel
