#include "backend/portable_ordering.hpp"

#include <algorithm>
#include <bit>
#include <iterator>
#include <limits>
#include <map>
#include <variant>
#include <vector>

#include "core/shapes.hpp"
#include "kernel/ordering/frame.hpp"
#include "kernel/ordering/keys.hpp"
#include "kernel/ordering/positions.hpp"
#include "kernel/ordering/scan.hpp"
#include "kernel/ordering/sort.hpp"

namespace phalanx::backend {
namespace {

using namespace kernel::ordering;
using core::ceil_div;
using Parameters = std::vector<std::int64_t>;

/// With so many rows for each processor, whole rows keep the memory busy.
constexpr std::int64_t kRowsToFill = 4;
/// Spans for each processor, so that the last ones to finish leave little idle.
constexpr std::int64_t kSpansToFill = 32;
constexpr std::int64_t kColumnsToFill = 1024;
/// Of the tiles or batches in a span. Fewer would not pay for two more launches. More would let a sum drift,
/// and run into the limit that some versions of lavapipe set to loops.
constexpr std::int64_t kFewSteps = 4;
constexpr std::int64_t kMostSteps = 256;
/// Up to this length, comparing all pairs of a row is less work than its digits.
constexpr std::int64_t kLongestCompared = 64;

std::size_t bytes(std::int64_t count, DType dtype) {
  return static_cast<std::size_t>(count) * itemsize(dtype);
}
std::int64_t bit_width(std::int64_t number) { return std::bit_width(static_cast<std::uint64_t>(number)); }

int sort_passes(const Sort& s) { return static_cast<int>(itemsize(s.dtype)); }

Parameters with_order(Parameters before, const KeyOrder& order, const Parameters& after) {
  for (const core::Bits bits : {order.sign, order.flip, order.largest})
    before.push_back(static_cast<std::int64_t>(bits));
  before.insert(before.end(), after.begin(), after.end());
  return before;
}

class PortableOrdering final : public Ordering {
 public:
  PortableOrdering(Backend& backend, kernel::GpuShape shape) : backend_(backend), shape_(shape) {}

  [[nodiscard]] Abilities abilities() const override {
    return {.scan_casts = true,
            .scatter_in_order = false,
            .longest_sort = std::numeric_limits<std::int32_t>::max()};
  }

  // Each level takes its carries, and if it has several spans, their totals and what the next level takes.
  std::vector<std::size_t> workspaces(const Scan& s) override {
    if (has_short_rows(s)) return {};
    const Scan next = scan_of_totals(s);
    const std::size_t room =
        bytes(std::max<std::int64_t>(next.outer * next.length * next.inner, 1) * next.parts, next.to);
    if (next.length == 0) return {room};
    std::vector<std::size_t> sizes = workspaces(next);
    sizes.insert(sizes.begin(), 2, room);
    return sizes;
  }

  void scan(const Scan& s, std::span<const Handle> workspaces) override {
    using Step = ScanVariant::Step;
    if (has_short_rows(s)) {
      const std::int64_t together = scan_step(s) / s.length;
      return launch(scan_variant(s, Step::ShortRows), ceil_div(s.outer, together), {s.x.memory, s.out},
                    {s.x.first, s.outer * s.length, s.length, together * s.length});
    }
    const bool rows = s.inner == 1;
    const auto run = [&](Step which, std::int64_t parts, const std::vector<Handle>& buffers) {
      const std::int64_t spans = s.outer * parts * s.inner;
      Parameters parameters{s.x.first, s.length, scan_span(s), parts};
      if (!rows) parameters.insert(parameters.end(), {s.inner, spans});
      launch(scan_variant(s, which), rows ? spans : ceil_div(spans, kThreads), buffers, parameters);
    };
    Scan next = scan_of_totals(s);
    next.out = workspaces[0];
    if (next.length > 0) {
      next.x = {workspaces[1]};
      run(rows ? Step::RowTotals : Step::ColumnTotals, next.length, {s.x.memory, next.x.memory});
      scan(next, workspaces.subspan(2));
    }
    run(rows ? Step::Rows : Step::Columns, next.length + 1, {s.x.memory, s.out, next.out});
  }

  // In the order in which `sort_in_passes` takes them.
  std::vector<std::size_t> workspaces(const Sort& s) override {
    if (sort_tiles(s) == 1) return {};
    std::vector<std::size_t> sizes(2, bytes(s.rows * sort_tiles(s) * kThreads, DType::UInt32));
    if (sort_passes(s) > 1) {
      sizes.push_back(bytes(s.rows * s.length, s.dtype));
      if (s.positions != nullptr) sizes.push_back(bytes(s.rows * s.length, DType::UInt32));
    }
    std::ranges::copy(workspaces(scan_of_counts(s)), std::back_inserter(sizes));
    return sizes;
  }

  void sort(const Sort& s, std::span<const Handle> workspaces) override {
    if (sort_tiles(s) > 1) return sort_in_passes(s, workspaces);
    SortVariant variant = tile_variant(s);
    if (s.length <= kLongestCompared) variant = {SortVariant::Step::Compare, variant.bits, 1, 1};
    const std::int64_t together = std::min(std::int64_t{variant.items} * kThreads / s.length, s.rows);
    Parameters sizes{s.length, s.rows * s.length, together * s.length};
    if (variant.step == SortVariant::Step::Tile) sizes.push_back(bit_width(together - 1));
    std::vector<Handle> buffers{s.x.memory, s.values};
    if (s.positions != nullptr) {
      variant.writes = SortVariant::Positions::Final;
      buffers.push_back(s.positions);
    }
    launch(variant, ceil_div(s.rows, together), buffers,
           with_order({s.x.first}, {s.dtype, s.descending}, sizes));
  }

  void search(const Search& s) override {
    const bool one_input = s.sorted.memory == s.sought.memory;
    launch(
        SearchVariant{bits_of(s.dtype), one_input}, ceil_div(s.count, kThreads),
        one_input ? std::vector{s.sorted.memory, s.out}
                  : std::vector{s.sorted.memory, s.sought.memory, s.out},
        with_order({}, {s.dtype, false},
                   {s.sorted.first, s.length, s.sought.first, s.count, bit_width(s.length), s.past_equals}));
  }

  void scatter(const Scatter& s) override {
    const std::int64_t count = core::element_count(s.extents);
    Parameters parameters{count, s.scale, s.target.at.offset, s.positions.at.offset, s.values.at.offset};
    for (std::size_t axis = s.extents.size(); axis-- > 0;) {
      parameters.insert(parameters.end(), {s.extents[axis], s.target.at.stride(axis),
                                           s.positions.at.stride(axis), s.values.at.stride(axis)});
    }
    launch(ScatterVariant{bits_of(s.dtype), static_cast<int>(s.extents.size())}, ceil_div(count, kThreads),
           {s.target.memory, s.positions.memory, s.values.memory}, parameters);
  }

  void count_true(Elements mask, std::int64_t size, Handle counts) override {
    launch(MaskVariant{false, shape_.subgroup_size}, ceil_div(size, kMaskRun), {mask.memory, counts},
           {mask.first, size});
  }

  void list_true(Elements mask, std::int64_t size, Handle ends, Handle list) override {
    launch(MaskVariant{true, shape_.subgroup_size}, ceil_div(size, kMaskRun), {mask.memory, ends, list},
           {mask.first, size});
  }

 private:
  using Variant = std::variant<ScanVariant, SortVariant, MaskVariant, SearchVariant, ScatterVariant>;

  void launch(const Variant& variant, std::int64_t groups, const std::vector<Handle>& buffers,
              const Parameters& parameters) {
    std::unique_ptr<Kernel>& kernel = kernels_[variant];
    if (!kernel)
      kernel = backend_.compile(std::visit([](const auto& which) { return program(which); }, variant));
    kernel->launch(groups, buffers, std::vector<core::Bits>(parameters.begin(), parameters.end()));
  }

  /// For `lines` rows or columns of `steps` each. A line that is one span is read only once.
  [[nodiscard]] std::int64_t steps_in_span(std::int64_t lines, std::int64_t steps, bool rows) const {
    const bool fills = lines >= shape_.processors * (rows ? kRowsToFill : kColumnsToFill / 4);
    if (fills || steps <= kFewSteps) return ceil_div(steps, ceil_div(steps, kMostSteps));
    const std::int64_t spans = shape_.processors * (rows ? kSpansToFill : kColumnsToFill);
    return std::clamp(ceil_div(lines * steps, spans), rows ? 1 : kFewSteps, kMostSteps);
  }

  [[nodiscard]] ScanVariant scan_variant(const Scan& s, ScanVariant::Step step) const {
    return {step, s.reduction, s.from, s.to, s.parts, shape_.subgroup_size};
  }

  /// The elements of a line that a group takes at a time.
  [[nodiscard]] std::int64_t scan_step(const Scan& s) const {
    return s.inner == 1 ? scan_variant(s, ScanVariant::Step::Rows).items() * kThreads : kColumnBatch;
  }

  [[nodiscard]] bool has_short_rows(const Scan& s) const { return s.inner == 1 && s.length <= scan_step(s); }

  [[nodiscard]] std::int64_t scan_span(const Scan& s) const {
    const std::int64_t step = scan_step(s);
    return step * steps_in_span(s.outer * s.inner, ceil_div(s.length, step), s.inner == 1);
  }

  /// Gives what each span but the first starts from. It has no memory yet, and its length may be zero.
  [[nodiscard]] Scan scan_of_totals(const Scan& s) const {
    const DType wide = core::widened(s.to);
    return {s.reduction, wide, wide, s.parts, s.outer, ceil_div(s.length, scan_span(s)) - 1, s.inner, {}};
  }

  [[nodiscard]] SortVariant tile_variant(const Sort& s) const {
    const DType bits = bits_of(s.dtype);
    return {SortVariant::Step::Tile, bits, sort_items(bits, shared_bytes_), shape_.subgroup_size};
  }

  /// Of one row.
  [[nodiscard]] std::int64_t sort_tiles(const Sort& s) const {
    return ceil_div(s.length, std::int64_t{tile_variant(s).items} * kThreads);
  }

  [[nodiscard]] Scan scan_of_counts(const Sort& s, Handle counts = nullptr, Handle ends = nullptr) const {
    constexpr DType kCount = DType::UInt32;
    return {core::Reduction::Sum, kCount, kCount, 1, s.rows, sort_tiles(s), kThreads, {counts}, ends};
  }

  void sort_in_passes(const Sort& s, std::span<const Handle> workspaces) {
    using Positions = SortVariant::Positions;
    SortVariant variant = tile_variant(s);
    const int passes = sort_passes(s);
    const std::int64_t tiles = sort_tiles(s);
    std::size_t taken = 0;
    const Handle counts = workspaces[taken++];
    const Handle ends = workspaces[taken++];
    // Passes alternate between the results and these.
    const Handle spare_values = passes > 1 ? workspaces[taken++] : nullptr;
    const Handle spare_positions = passes > 1 && s.positions != nullptr ? workspaces[taken++] : nullptr;

    Elements from = s.x;
    Handle old_positions = nullptr;
    for (int pass = 0; pass < passes; ++pass) {
      const Parameters parameters =
          with_order({from.first}, {s.dtype, s.descending}, {s.length, tiles, 8L * pass});
      launch(SortVariant{SortVariant::Step::Count, variant.bits, variant.items, 1}, s.rows * tiles,
             {from.memory, counts}, parameters);
      scan(scan_of_counts(s, counts, ends), workspaces.subspan(taken));
      const bool to_results = (passes - pass) % 2 == 1;
      const Handle values = to_results ? s.values : spare_values;
      const Handle positions = to_results ? s.positions : spare_positions;
      variant.step = SortVariant::Step::Spread;
      if (positions != nullptr) variant.writes = pass == passes - 1 ? Positions::Final : Positions::Passing;
      variant.reads_positions = old_positions != nullptr;
      std::vector<Handle> buffers{from.memory, values, positions, old_positions, ends};
      std::erase(buffers, nullptr);
      launch(variant, s.rows * tiles, buffers, parameters);
      from = {values};
      old_positions = positions;
    }
  }

  Backend& backend_;
  kernel::GpuShape shape_;
  std::size_t shared_bytes_ = backend_.traits().shared_bytes;
  std::map<Variant, std::unique_ptr<Kernel>> kernels_;
};

}  // namespace

std::unique_ptr<Ordering> portable_ordering(Backend& backend, kernel::GpuShape shape) {
  return std::make_unique<PortableOrdering>(backend, shape);
}

}  // namespace phalanx::backend
