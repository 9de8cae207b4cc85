// The plan: one loop nest of loads, scalar operations, reductions and stores. Every backend runs it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "core/layout.hpp"
#include "core/operations.hpp"

namespace phalanx::kernel {

/// Rows are independent. Each row loops over the columns once for each phase, so that a reduction can feed
/// later work on its row. The inner axes belong to short reductions that run whole for each row or column.
enum class Group : std::uint8_t { Row, Column, Inner };

struct Axis {
  std::int64_t extent;
  Group group;
};

/// The position of a value in `Plan::values`.
using ValueId = int;
inline constexpr ValueId kNoValue = -1;

struct Value {
  enum class Kind : std::uint8_t {
    Constant,  ///< `bits`
    Position,  ///< `at`, as int64
    Load,      ///< `binding[at + args[0] * scale]`, where the argument is optional
    Check,  ///< The index `args[0]`, brought into [0, scale). One that is out of range goes to `binding[at]`.
    Apply,  ///< `op(args...)`
    Reduce,  ///< `reduction` of `args[0]` over the group `over`
  };

  Kind kind = Kind::Constant;
  DType dtype = DType::Bool;
  core::Op op = core::Op::Cast;
  core::Reduction reduction = core::Reduction::Sum;
  Group over = Group::Column;
  std::array<ValueId, 3> args{kNoValue, kNoValue, kNoValue};
  int binding = -1;
  core::Affine at;
  std::int64_t scale = 0;
  core::Bits bits = 0;

  unsigned groups = 0;  ///< A bit for each group that the value varies in. Set by `finish`.
  int phase = 0;        ///< The passes over the columns that must end before it is known. Set by `finish`.

  [[nodiscard]] bool varies_in(Group group) const {
    return (groups >> static_cast<unsigned>(group) & 1U) != 0;
  }
  [[nodiscard]] bool reduces(Group group) const { return kind == Kind::Reduce && over == group; }
};

/// `binding[at] = value`, or with an index, `binding[at + index * scale] += value`.
struct Store {
  ValueId value = kNoValue;
  int binding = -1;
  core::Affine at;
  ValueId index = kNoValue;
  std::int64_t scale = 0;
};

/// A buffer that the launch passes. Different bindings never overlap. Where one is both read and written,
/// each element that is written is read only by the iteration that writes it, or by its row in an earlier
/// phase.
struct Binding {
  DType dtype;
  std::int64_t size;
  bool written = false;
};

/// The axes from `first` up to `last`.
struct AxisRange {
  std::size_t first;
  std::size_t last;
};

struct Plan {
  std::vector<Axis> axes;
  std::vector<Value> values;  ///< Each comes after its arguments.
  std::vector<Store> stores;
  std::vector<Binding> bindings;
  /// If not 0, each run of this many columns is reduced by itself, and part `p` of row `r` is stored at `p`
  /// times the row count past `at`.
  std::int64_t span = 0;

  [[nodiscard]] const Value& operator[](ValueId id) const { return values[static_cast<std::size_t>(id)]; }
  ValueId add(Value value);
  [[nodiscard]] Shape extents() const;

  // These need a finished plan.
  [[nodiscard]] AxisRange range(Group group) const;
  [[nodiscard]] std::size_t last_axis(Group group) const { return range(group).last - 1; }
  /// The iterations in a group.
  [[nodiscard]] std::int64_t count(Group group) const;
  /// The passes over the columns that reduce them.
  [[nodiscard]] int phases() const;
  /// Whether a last pass over the columns does the stores. If not, each row stores once.
  [[nodiscard]] bool stores_columns() const;
  [[nodiscard]] bool scatters() const { return stores[0].index != kNoValue; }
  /// Whether `span` may be set: the plan stores nothing but what one pass over the columns reduces to.
  [[nodiscard]] bool can_split() const { return phases() == 1 && !stores_columns(); }
  /// The distinct positions that `at` reaches, at most.
  [[nodiscard]] std::int64_t footprint(const core::Affine& at) const {
    return core::footprint(at, extents());
  }
  /// Whether, in the largest load, neighbouring rows lie closer in memory than neighbouring columns.
  [[nodiscard]] bool rows_are_closer() const;
};

/// Puts a plan into the form that backends take, without changing what it computes: axes sorted by group,
/// ordered for memory and merged where strides allow; at least one axis in each group; `groups` and `phase`
/// set. Without a reduction, the last row axis becomes the columns.
void finish(Plan& plan);

/// The two plans that do the work of one with few long rows in parallel, in a fixed order of summation.
struct SplitPlan {
  Plan partial;  ///< Reduces runs of columns into the new bindings, which follow those of the original.
  Plan final;    ///< Reduces these and does the rest.
};

/// `plan.can_split()` must hold.
[[nodiscard]] SplitPlan split(const Plan& plan, std::int64_t span);

/// For people: the loops, the operations that are fused, and the bytes that move.
[[nodiscard]] std::string describe(const Plan& plan);

}  // namespace phalanx::kernel
