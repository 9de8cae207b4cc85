#include "kernel/ordering/group_scan.hpp"

namespace phalanx::kernel::ordering {

Number Totals::identity() const {
  // Only a negative zero leaves the sign of every sum as it is.
  const Scalar zero = core::is_floating(dtype_) ? Scalar(-0.0) : Scalar(0);
  return for_items(parts_, [&](int part) {
    return frame_.constant(dtype_, reduction_ == core::Reduction::Sum ? zero : Scalar(part == 0 ? 1 : 0));
  });
}

Number Totals::join(const Number& earlier, const Number& later) const {
  if (reduction_ == core::Reduction::Sum)
    return for_items(parts_, [&](int part) { return earlier[part] + later[part]; });
  if (parts_ == 1) return {earlier[0] * later[0]};
  return {(earlier[0] * later[0]) - (earlier[1] * later[1]),
          (earlier[0] * later[1]) + (earlier[1] * later[0])};
}

Number Totals::choose(Term condition, const Number& a, const Number& b) const {
  return for_items(parts_, [&](int part) { return where(condition, a[part], b[part]); });
}

Number Totals::load(int buffer, Term at) const {
  if (parts_ == 1) return {frame_.load(buffer, at)};
  return for_items(parts_, [&](int part) { return frame_.load(buffer, (at * parts_) + part); });
}

void Totals::store(int buffer, Term at, const Number& value, DType dtype) const {
  for (int part = 0; part < parts_; ++part)
    frame_.store(buffer, parts_ == 1 ? at : (at * parts_) + part, value[part].cast(dtype));
}

Number Totals::variable() const {
  const Number initial = identity();
  return for_items(parts_, [&](int part) { return frame_.variable(initial[part]); });
}

Number Totals::get(const Number& variable) const {
  return for_items(parts_, [&](int part) { return frame_.get(variable[part]); });
}

void Totals::set(const Number& variable, const Number& value) const {
  for (int part = 0; part < parts_; ++part) frame_.set(variable[part], value[part]);
}

Number Totals::shuffle(const Number& value, Term lane) const {
  return for_items(parts_, [&](int part) { return frame_.shuffle(value[part], lane); });
}

GroupScan::Result GroupScan::operator()(Number own, const Segments& segments) const {
  const Term thread = frame_.thread();
  const Term lane = thread & (lanes_ - 1);
  const Term subgroup = thread / lanes_;
  const auto from_below = [&](int distance) {
    return totals_.shuffle(own, (lane - distance) & (lanes_ - 1));
  };
  const Term reach = segments ? min(lane, thread - segments(thread)) : lane;
  for (int distance = 1; distance < lanes_; distance *= 2)
    own = totals_.choose(reach >= distance, totals_.join(from_below(distance), own), own);
  const Number in_subgroup = totals_.choose(lane == 0, totals_.identity(), from_below(1));
  frame_.when(lane == lanes_ - 1, [&] { totals_.store(sums_, subgroup, own); });
  frame_.barrier();

  const Number before = totals_.variable();
  const Number total = totals_.variable();
  frame_.loop(0, frame_.integer(kThreads / lanes_), 1, [&](Term other) {
    const Number so_far = totals_.get(total);
    totals_.set(before, totals_.choose(other == subgroup, so_far, totals_.get(before)));
    Number next = totals_.join(so_far, totals_.load(sums_, other));
    if (segments) next = totals_.choose(other >= segments(max(thread - 1, 0)) / lanes_, next, so_far);
    totals_.set(total, next);
  });
  return {totals_.join(totals_.get(before), in_subgroup), totals_.get(total)};
}

}  // namespace phalanx::kernel::ordering
