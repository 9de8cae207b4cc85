#include "ops/ordering/primitives.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <limits>
#include <vector>

#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/errors.hpp>
#include <phalanx/eval.hpp>
#include <phalanx/indexing.hpp>
#include <phalanx/manipulation.hpp>

#include "backend/ordering.hpp"
#include "core/shapes.hpp"
#include "exec/graph.hpp"
#include "exec/launch.hpp"
#include "exec/locked.hpp"
#include "exec/recording.hpp"
#include "exec/view.hpp"
#include "kernel/ordering/positions.hpp"
#include "ops/complex.hpp"

namespace phalanx::ops {
namespace {

using backend::Ordering;
using Stretches = std::span<const exec::Stretch>;

Ordering::Abilities abilities(const Array& x) {
  exec::Context& context = exec::view_of(x).context();
  const exec::Lock lock(context.mutex);
  return context.backend->ordering()->abilities();
}

void run(std::string_view op, const std::vector<exec::LaunchOperand>& operands,
         const std::function<backend::Work(Ordering&, Stretches, const exec::Workspace&)>& prepare) {
  exec::Context& context = exec::view_of(*operands[0].array).context();
  exec::launch(context, op, operands, {}, [&](Stretches stretches, const exec::Workspace& workspace) {
    return prepare(*context.backend->ordering(), stretches, workspace);
  });
}

std::vector<backend::Handle> take_all(const std::vector<std::size_t>& sizes,
                                      const exec::Workspace& workspace) {
  std::vector<backend::Handle> handles;
  std::ranges::transform(sizes, std::back_inserter(handles), workspace);
  return handles;
}

backend::Elements elements(const exec::Stretch& stretch, int parts = 1) {
  return {stretch.memory, stretch.first / parts};
}

/// By the imaginary parts, and then by the real ones. One NaN part puts a number after all that have none.
Sorted sort_complex_rows(std::string_view op, const Array& x, bool descending) {
  const auto order_by = [&](const Array& keys, bool down) {
    return *sort_rows(op, keys, down, true).positions;
  };
  Array order = order_by(imag(x), descending);
  order = take_along_axis(order, order_by(take_along_axis(real(x), order), descending));
  order = take_along_axis(order, order_by(take_along_axis(isnan(x), order), false));
  return {take_along_axis(x, order), order};
}

/// Gives `s` the loop over `extents` and the strides of `maps`, with as few axes as those allow.
void merge_axes(backend::Scatter& s, const Shape& extents, const std::array<core::Affine, 3>& maps) {
  const std::array merged{&s.target.at, &s.positions.at, &s.values.at};
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] == 1) continue;
    bool continues = !s.extents.empty();
    for (std::size_t i = 0; i < maps.size() && continues; ++i)
      continues = merged[i]->strides.back() == maps[i].stride(axis) * extents[axis];
    if (!continues) s.extents.push_back(1);
    s.extents.back() *= extents[axis];
    for (std::size_t i = 0; i < maps.size(); ++i)
      merged[i]->set_stride(s.extents.size() - 1, maps[i].stride(axis));
  }
  if (s.extents.empty()) s.extents.push_back(1);
}

/// As `scatter`, with operands in allocations of their own, and no position that gets two values out of
/// order.
void scatter_as_is(const Array& target, std::size_t axis, const Array& positions, const Array& values) {
  if (core::is_complex(target.dtype()))
    return scatter_as_is(as_real(target), axis, positions, as_real(values));
  // Passed as the view that it is, a target with gaps would be copied out and back.
  core::Layout layout = exec::layout_of(target);
  const core::Range range = layout.range();
  const Array whole = exec::with_layout(target, {range.first, {range.last - range.first + 1}, {1}});
  backend::Scatter s{target.dtype(), {}, layout.strides[axis], {}, {}, {}};
  layout.shape[axis] = positions.size();
  layout.strides[axis] = 0;
  core::Affine along;
  along.set_stride(axis, 1);
  merge_axes(s, layout.shape,
             {layout.affine(), along, core::Layout::dense(values.shape()).broadcast(layout.shape).affine()});
  run("assign", {{&whole, true}, {&positions, false}, {&values, false}},
      [&](Ordering& on, Stretches at, auto&) {
        s.target = {at[0].memory, {at[0].first + layout.offset - range.first, s.target.at.strides}};
        s.positions = {at[1].memory, {at[1].first, s.positions.at.strides}};
        s.values = {at[2].memory, {at[2].first, s.values.at.strides}};
        return [&on, s] { on.scatter(s); };
      });
}

}  // namespace

Array scan(std::string_view op, core::Reduction reduction, const Array& x, std::size_t axis, DType dtype) {
  const Shape& shape = x.shape();
  if (x.size() == 0 || shape[axis] == 1) return astype(x, dtype);
  const bool casts = abilities(x).scan_casts && !core::is_complex(dtype) && !core::is_complex(x.dtype());
  const Array from = casts ? x : astype(astype(x, dtype, false), core::widened(dtype), false);
  const Array out = exec::allocate(x.device(), casts ? dtype : from.dtype(), shape);
  const int parts = core::is_complex(dtype) ? 2 : 1;
  const std::int64_t outer = core::element_count(core::part(shape, 0, axis));
  run(op, {{&from, false}, {&out, true}}, [&](Ordering& on, Stretches at, const auto& workspace) {
    const backend::Scan job{
        reduction,   core::real_dtype(from.dtype()), core::real_dtype(out.dtype()), parts,       outer,
        shape[axis], x.size() / outer / shape[axis], elements(at[0], parts),        at[1].memory};
    return [&on, job, room = take_all(on.workspaces(job), workspace)] { on.scan(job, room); };
  });
  return astype(out, dtype, false);
}

Sorted sort_rows(std::string_view op, const Array& x, bool descending, bool with_positions) {
  if (core::is_complex(x.dtype())) return sort_complex_rows(op, x, descending);
  const std::int64_t length = x.shape().back();
  if (const std::int64_t longest = abilities(x).longest_sort; length > longest && x.size() > 0) {
    throw ValueError(fmt::format("{}: {} elements are too many to sort together; the most on {} is {}", op,
                                 length, to_string(x.device()), longest));
  }
  Sorted result{exec::allocate(x.device(), x.dtype(), x.shape()), {}};
  std::vector<exec::LaunchOperand> operands{{&x, false}, {&result.values, true}};
  if (with_positions)
    operands.push_back(
        {&result.positions.emplace(exec::allocate(x.device(), DType::Int64, x.shape())), true});
  if (x.size() == 0) return result;
  run(op, operands, [&](Ordering& on, Stretches at, const auto& workspace) {
    const backend::Sort job{x.dtype(),
                            descending,
                            x.size() / length,
                            length,
                            elements(at[0]),
                            at[1].memory,
                            with_positions ? at[2].memory : nullptr};
    return [&on, job, room = take_all(on.workspaces(job), workspace)] { on.sort(job, room); };
  });
  return result;
}

Array search(const Array& sorted, const Array& sought, bool past_equals) {
  if (sorted.size() == 0 || sought.size() == 0) return zeros_like(sought, DType::Int64);
  Array out = exec::allocate(sought.device(), DType::Int64, sought.shape());
  run("searchsorted", {{&sorted, false}, {&sought, false}, {&out, true}},
      [&](Ordering& on, Stretches at, auto&) {
        const backend::Search job{sorted.dtype(),  past_equals,   elements(at[0]), sorted.size(),
                                  elements(at[1]), sought.size(), at[2].memory};
        return [&on, job] { on.search(job); };
      });
  return out;
}

Array true_positions(const Array& mask) {
  const auto vector = [&](std::int64_t size) { return exec::allocate(mask.device(), DType::Int64, {size}); };
  if (mask.size() == 0) return vector(0);
  // It is read twice, and another thread may write to it in between.
  const Array flags = copy(mask);
  const Array counts = vector(core::ceil_div(mask.size(), kernel::ordering::kMaskRun));
  run("nonzero", {{&flags, false}, {&counts, true}}, [&](Ordering& on, Stretches at, auto&) {
    return std::bind_front(&Ordering::count_true, &on, elements(at[0]), mask.size(), at[1].memory);
  });
  const Array ends =
      counts.size() == 1 ? counts : scan("nonzero", core::Reduction::Sum, counts, 0, DType::Int64);
  Array list = vector(ends[-1].item<std::int64_t>());
  if (list.size() == 0) return list;
  run("nonzero", {{&flags, false}, {&ends, false}, {&list, true}}, [&](Ordering& on, Stretches at, auto&) {
    return std::bind_front(&Ordering::list_true, &on, elements(at[0]), mask.size(), at[1].memory,
                           at[2].memory);
  });
  return list;
}

void scatter(const Array& target, std::size_t axis, const Array& positions, const Array& values,
             bool distinct) {
  if (distinct || values.shape()[axis] == 1 || abilities(target).scatter_in_order)
    return scatter_as_is(target, axis, positions, values);
  // A stable sort puts the value that is to stay last among those for its position.
  const bool fits = target.shape()[axis] <= std::numeric_limits<std::int32_t>::max();
  const auto [sorted, order] =
      sort_rows("assign", astype(positions, fits ? DType::Int32 : DType::Int64, false), false, true);
  const Array kept = astype(sorted, DType::Int64);
  const Slice all_but_last{0, -1};
  kept[all_but_last] = where(sorted[all_but_last] == sorted[Slice{1}], -1, sorted[all_but_last]);
  scatter_as_is(target, axis, kept, take(values, *order, static_cast<int>(axis)));
}

void verify_indices(const Array& x) {
  const exec::View& view = exec::view_of(x);
  exec::Context& context = view.context();
  if (!exec::locked(context, [&] { return view.resolve().node->weight().may_fault; })) return;
  eval(x);
  // A replay reports every check that it makes.
  if (exec::Recording::current() != nullptr) return;
  exec::wait(context);
  exec::locked(context, [&] { context.faults.verify(view.resolve().node->checks); });
}

}  // namespace phalanx::ops
