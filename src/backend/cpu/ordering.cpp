#include "backend/cpu/ordering.hpp"

#include <algorithm>
#include <array>
#include <complex>
#include <functional>

#include "backend/cpu/radix_sort.hpp"
#include "core/shapes.hpp"
#include "kernel/ordering/keys.hpp"
#include "kernel/ordering/positions.hpp"

namespace phalanx::backend::cpu {
namespace {

using core::ceil_div;
using kernel::ordering::kMaskRun;

/// The columns that are scanned side by side.
constexpr std::int64_t kColumns = 512;
/// The searches that go in step, so that their loads overlap.
constexpr std::int64_t kSearches = 16;

template <class T>
const T* start(Elements elements) {
  return static_cast<const T*>(elements.memory) + elements.first;
}

/// Each line is joined in order, in `Total`.
template <class T, class Total, class Join>
void scan_lines(const Scan& s, Join join, Workers& workers) {
  const T* x = start<T>(s.x);
  T* out = static_cast<T*>(s.out);
  const std::int64_t length = s.length;
  const std::int64_t inner = s.inner;
  const std::int64_t blocks = ceil_div(inner, kColumns);
  const std::int64_t grain = ceil_div(kGrain, length * std::min(inner, kColumns));
  workers.share(s.outer * blocks, grain, [=](int, std::int64_t first, std::int64_t end) {
    if (inner == 1) {
      for (std::int64_t at = first * length; at < end * length; at += length) {
        Total total = out[at] = x[at];
        for (std::int64_t i = at + 1; i < at + length; ++i)
          out[i] = static_cast<T>(total = join(total, x[i]));
      }
      return;
    }
    std::array<Total, kColumns> totals;
    for (std::int64_t task = first; task < end; ++task) {
      const std::int64_t column = task % blocks * kColumns;
      const std::int64_t width = std::min(kColumns, inner - column);
      std::int64_t at = (task / blocks * length * inner) + column;
      for (std::int64_t i = 0; i < width; ++i) totals[i] = out[at + i] = x[at + i];
      for (std::int64_t row = 1; row < length; ++row) {
        at += inner;
        for (std::int64_t i = 0; i < width; ++i)
          out[at + i] = static_cast<T>(totals[i] = join(totals[i], x[at + i]));
      }
    }
  });
}

/// A float32 sum in order would stop growing at 2^24 terms, so sums are kept in `Sum`.
template <class T, class Sum = T>
void scan_as(const Scan& s, Workers& workers) {
  if (s.reduction == core::Reduction::Sum) return scan_lines<T, Sum>(s, std::plus<Sum>(), workers);
  scan_lines<T, T>(s, std::multiplies<T>(), workers);
}

template <class Bits>
void search_as(const Search& s, Workers& workers) {
  const kernel::ordering::KeyOrder order(s.dtype, false);
  const Bits* sorted = start<Bits>(s.sorted);
  const Bits* sought = start<Bits>(s.sought);
  workers.share(s.count, kGrain / 32, [=](int, std::int64_t first, std::int64_t end) {
    for (; first < end; first += kSearches) {
      const std::int64_t count = std::min(kSearches, end - first);
      std::array<Bits, kSearches> wanted{};
      std::array<std::int64_t, kSearches> passed{};
      for (std::int64_t i = 0; i < count; ++i) wanted[i] = order.key(sought[first + i]);
      for (std::int64_t left = s.length; left > 0; left /= 2) {
        const std::int64_t step = ceil_div(left, 2);
        for (std::int64_t i = 0; i < count; ++i) {
          const Bits last = order.key(sorted[passed[i] + step - 1]);
          passed[i] += step * (s.past_equals ? last <= wanted[i] : last < wanted[i]);
        }
      }
      std::copy_n(passed.begin(), count, static_cast<std::int64_t*>(s.out) + first);
    }
  });
}

/// Runs the loops from `axis` on, with each access moved to its place in the earlier ones.
template <class Bits>
void scatter_from(const Scatter& s, std::size_t axis, std::int64_t target, const std::int64_t* positions,
                  const Bits* values) {
  const std::int64_t extent = s.extents[axis];
  const std::int64_t scale = s.scale;
  const std::int64_t target_step = s.target.at.stride(axis);
  const std::int64_t position_step = s.positions.at.stride(axis);
  const std::int64_t value_step = s.values.at.stride(axis);
  if (axis + 1 < s.extents.size()) {
    for (std::int64_t i = 0; i < extent; ++i)
      scatter_from(s, axis + 1, target + (i * target_step), positions + (i * position_step),
                   values + (i * value_step));
    return;
  }
  Bits* out = static_cast<Bits*>(s.target.memory);
  for (std::int64_t i = 0; i < extent; ++i) {
    const std::int64_t position = positions[i * position_step];
    if (position >= 0) out[target + (i * target_step) + (position * scale)] = values[i * value_step];
  }
}

class NativeOrdering final : public Ordering {
 public:
  explicit NativeOrdering(Workers& workers) : workers_(workers) {}

  [[nodiscard]] Abilities abilities() const override {
    return {.scan_casts = false, .scatter_in_order = true, .longest_sort = core::kMaxElements};
  }

  std::vector<std::size_t> workspaces(const Scan& /*scan*/) override { return {}; }
  std::vector<std::size_t> workspaces(const Sort& s) override { return sort_workspaces(s, workers_); }

  void scan(const Scan& s, std::span<const Handle> /*workspaces*/) override {
    using Complex = std::complex<double>;
    const bool wide = itemsize(s.to) == 8;
    if (s.parts == 2)
      return wide ? scan_as<Complex>(s, workers_) : scan_as<std::complex<float>, Complex>(s, workers_);
    if (core::is_floating(s.to))
      return wide ? scan_as<double>(s, workers_) : scan_as<float, double>(s, workers_);
    return wide ? scan_as<std::uint64_t>(s, workers_) : scan_as<std::uint32_t>(s, workers_);
  }

  void sort(const Sort& s, std::span<const Handle> workspaces) override {
    radix_sort(s, workspaces, workers_);
  }

  void search(const Search& s) override {
    core::dispatch_size(itemsize(s.dtype), [&]<class Bits>(Bits) { search_as<Bits>(s, workers_); });
  }

  void scatter(const Scatter& s) override {
    core::dispatch_size(itemsize(s.dtype), [&]<class Bits>(Bits) {
      scatter_from(s, 0, s.target.at.offset, start<std::int64_t>({s.positions.memory, s.positions.at.offset}),
                   start<Bits>({s.values.memory, s.values.at.offset}));
    });
  }

  void count_true(Elements mask, std::int64_t size, Handle counts) override {
    each_run(mask, size, [&](std::int64_t run, const std::uint8_t* flags, int length) {
      int count = 0;
      for (int i = 0; i < length; ++i) count += flags[i] != 0 ? 1 : 0;
      static_cast<std::int64_t*>(counts)[run] = count;
    });
  }

  void list_true(Elements mask, std::int64_t size, Handle ends, Handle list) override {
    each_run(mask, size, [&](std::int64_t run, const std::uint8_t* flags, int length) {
      const std::int64_t* end = static_cast<const std::int64_t*>(ends) + run;
      std::int64_t* next = static_cast<std::int64_t*>(list) + (run == 0 ? 0 : end[-1]);
      const std::int64_t* last = static_cast<std::int64_t*>(list) + *end;
      for (int i = 0; i < length && next < last; ++i) {
        *next = (run * kMaskRun) + i;
        next += flags[i] != 0 ? 1 : 0;
      }
    });
  }

 private:
  template <class Visit>
  void each_run(Elements mask, std::int64_t size, const Visit& visit) {
    workers_.share(ceil_div(size, kMaskRun), kGrain / kMaskRun,
                   [&](int, std::int64_t first, std::int64_t end) {
                     for (std::int64_t run = first; run < end; ++run) {
                       visit(run, start<std::uint8_t>(mask) + (run * kMaskRun),
                             static_cast<int>(std::min<std::int64_t>(kMaskRun, size - (run * kMaskRun))));
                     }
                   });
  }

  Workers& workers_;
};

}  // namespace

std::unique_ptr<Ordering> native_ordering(Workers& workers) {
  return std::make_unique<NativeOrdering>(workers);
}

}  // namespace phalanx::backend::cpu
