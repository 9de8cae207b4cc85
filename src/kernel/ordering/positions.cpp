#include "kernel/ordering/positions.hpp"

#include "kernel/ordering/group_scan.hpp"
#include "kernel/ordering/key_terms.hpp"

namespace phalanx::kernel::ordering {

ir::Program program(const MaskVariant& variant) {
  constexpr int kItems = kMaskRun / kThreads;
  Frame f(variant.lists ? "list_true" : "count_true");
  const int mask = f.input(DType::Bool);
  const int counts = variant.lists ? f.input(DType::Int64) : f.output(DType::Int64);
  const int list = variant.lists ? f.output(DType::Int64) : -1;
  const Term first = f.parameter();
  const Term size = f.parameter();
  const Term base = f.group().cast(DType::Int64) * kMaskRun;
  const Term count = min(size - base, kMaskRun).cast(DType::Int32);

  const auto slot = [&](int i) { return variant.lists ? f.blocked(i, kItems) : f.striped(i); };
  const std::vector<Term> flags = for_items(kItems, [&](int i) {
    return f.load(mask, moved(first + base, min(slot(i), count - 1))) & (slot(i) < count);
  });
  std::vector<Term> ranks{f.integer(0)};
  for (const Term flag : flags) ranks.push_back(ranks.back() + flag.cast(DType::Int32));
  const GroupScan::Result sums =
      GroupScan(f, Totals(f, core::Reduction::Sum, DType::Int32), variant.subgroup_size)({ranks.back()});
  if (!variant.lists) {
    f.when(f.thread() == 0, [&] { f.store(counts, f.group(), sums.total[0].cast(DType::Int64)); });
    return f.finish();
  }

  const int found = f.shared(DType::Int32, kMaskRun);
  for (int i = 0; i < kItems; ++i)
    f.when(flags[i], [&] { f.store(found, sums.before[0] + ranks[i], slot(i)); });
  f.barrier();
  const Term start = where(f.group() > 0, f.load(counts, max(f.group() - 1, 0)), 0);
  f.loop(f.thread(), sums.total[0], kThreads,
         [&](Term i) { f.store(list, moved(start, i), moved(base, f.load(found, i))); });
  return f.finish();
}

ir::Program program(const SearchVariant& variant) {
  Frame f("search");
  const int sorted = f.input(variant.bits);
  const int sought = variant.one_input ? sorted : f.input(variant.bits);
  const int out = f.output(DType::Int64);
  const Keys key(f, variant.bits);
  const Term sorted_first = f.parameter();
  const Term length = f.parameter();
  const Term sought_first = f.parameter();
  const Term count = f.parameter();
  const Term steps = f.parameter();
  const Term past_equals = f.parameter() != 0;
  f.when(f.global() < count, [&] {
    const Term wanted = key(f.load(sought, sought_first + f.global()));
    const Term passed = f.variable(f.constant(DType::Int64, 0));
    f.loop(0, steps, 1, [&](Term step) {
      const Term so_far = f.get(passed);
      const Term further = min(so_far + (1 << (steps - 1 - step)), length);
      const Term last = key(f.load(sorted, sorted_first + further - 1));
      f.set(passed, where((last < wanted) | (past_equals & (last == wanted)), further, so_far));
    });
    f.store(out, f.global(), f.get(passed));
  });
  return f.finish();
}

ir::Program program(const ScatterVariant& variant) {
  Frame f("scatter");
  const int target = f.output(variant.bits);
  const int positions = f.input(DType::Int64);
  const int values = f.input(variant.bits);
  const Term count = f.parameter();
  const Term scale = f.parameter();
  std::vector<Term> at = for_items(3, [&](int) { return f.parameter(); });
  Term rest = f.global();
  for (int axis = variant.rank - 1; axis >= 0; --axis) {
    const Term extent = f.parameter();
    const Term coordinate = axis == 0 ? rest : rest % extent;
    if (axis > 0) rest = rest / extent;
    for (Term& place : at) place = place + (coordinate * f.parameter());
  }
  f.when(f.global() < count, [&] {
    const Term position = f.load(positions, at[positions]);
    const Term value = f.load(values, at[values]);
    f.when(position >= 0, [&] { f.store(target, at[target] + (position * scale), value); });
  });
  return f.finish();
}

}  // namespace phalanx::kernel::ordering
