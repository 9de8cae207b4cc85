// Distinct elements, and membership.
#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/errors.hpp>
#include <phalanx/eval.hpp>
#include <phalanx/indexing.hpp>
#include <phalanx/manipulation.hpp>
#include <phalanx/ordering.hpp>
#include <phalanx/reductions.hpp>

#include "ops/operands.hpp"
#include "ops/ordering/primitives.hpp"

namespace phalanx {
namespace {

/// With so few members, comparing with each is less work than a search.
constexpr std::int64_t kFewMembers = 16;

Array flat(const Array& x) { return reshape(x, {x.size()}); }

/// The runs of equal elements that sorting an array makes.
class Runs {
 public:
  Runs(std::string_view op, const Array& x, bool with_positions)
      : op_(op),
        shape_(x.shape()),
        sorted_(ops::sort_rows(op, flat(x), false, with_positions)),
        begins_(find_begins(sorted_.values)),
        starts_(ops::true_positions(begins_)) {}

  // While these two were pending, they would keep all that was sorted alive.
  [[nodiscard]] Array values() const { return ops::evaluated(take(sorted_.values, starts_)); }
  [[nodiscard]] Array indices() const { return ops::evaluated(take(*sorted_.positions, starts_)); }

  [[nodiscard]] Array counts() const {
    Array counts = begins_.size() - starts_;
    counts[Slice{0, -1}] = starts_[Slice{1}] - starts_[Slice{0, -1}];
    return counts;
  }

  [[nodiscard]] Array inverse() const {
    const Array inverse = exec::allocate(begins_.device(), DType::Int64, begins_.shape());
    if (inverse.size() > 0) {
      const Array runs_so_far = ops::scan(op_, core::Reduction::Sum, begins_, 0, DType::Int64);
      ops::scatter(inverse, 0, *sorted_.positions, runs_so_far - 1, true);
    }
    return reshape(inverse, shape_);
  }

 private:
  static Array find_begins(const Array& sorted) {
    if (sorted.size() == 0) return zeros_like(sorted, DType::Bool);
    return concat({ones({1}, DType::Bool, sorted.device()), sorted[Slice{1}] != sorted[Slice{0, -1}]});
  }

  std::string_view op_;
  Shape shape_;
  ops::Sorted sorted_;
  Array begins_;  ///< Whether each sorted element begins a run.
  Array starts_;  ///< The positions of those that do.
};

/// Both are vectors.
Array is_member(const Array& x, const Array& members) {
  if (members.size() <= kFewMembers) return any(x[{Slice{}, newaxis}] == members, 1);
  const DType dtype = ops::common_dtype("isin", x, members);
  if (core::is_complex(dtype)) {
    // The sort is stable, so a value that is a member is first found among them.
    const Runs runs("isin", concat({members, x}), true);
    return take(runs.indices(), runs.inverse()[Slice{members.size()}]) < members.size();
  }
  const Array sorted = ops::sort_rows("isin", astype(members, dtype, false), false, false).values;
  const Array sought = astype(x, dtype, false);
  return take(sorted, minimum(ops::search(sorted, sought, false), sorted.size() - 1)) == sought;
}

Array is_in(const Operand& x1, const Operand& x2) {
  if (x1.array() == nullptr && x2.array() == nullptr)
    throw TypeError("isin: at least one operand must be an array");
  if (x2.array() == nullptr) return x1 == x2;
  if (x1.array() == nullptr) return any(x1 == x2);
  const Array& x = *x1.array();
  const Array members = flat(*x2.array());
  ops::check_same_device("isin", x, members);
  if (core::promoted(x.dtype(), members.dtype())) return reshape(is_member(flat(x), members), x.shape());
  // No dtype holds both uint64 and negative numbers, but only those in the range of both can be equal.
  const Array same_bits = is_member(flat(astype(x, DType::Int64)), astype(members, DType::Int64));
  return reshape(same_bits, x.shape()) & (astype(x, DType::Int64) >= 0);
}

}  // namespace

Array unique_values(const Array& x) { return Runs("unique_values", x, false).values(); }

UniqueAllResult unique_all(const Array& x) {
  const Runs runs("unique_all", x, true);
  return {runs.values(), runs.indices(), runs.inverse(), runs.counts()};
}

UniqueCountsResult unique_counts(const Array& x) {
  const Runs runs("unique_counts", x, false);
  return {runs.values(), runs.counts()};
}

UniqueInverseResult unique_inverse(const Array& x) {
  const Runs runs("unique_inverse", x, true);
  return {runs.values(), runs.inverse()};
}

Array isin(const Operand& x1, const Operand& x2, bool invert) {
  return invert ? !is_in(x1, x2) : is_in(x1, x2);
}

}  // namespace phalanx
