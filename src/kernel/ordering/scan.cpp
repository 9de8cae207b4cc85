#include "kernel/ordering/scan.hpp"

#include <array>

#include "kernel/ordering/group_scan.hpp"

namespace phalanx::kernel::ordering {
namespace {

using Step = ScanVariant::Step;

class ScanWriter {
 public:
  explicit ScanWriter(const ScanVariant& variant) : variant_(variant) {}

  ir::Program write() && {
    if (variant_.step == Step::ShortRows) {
      short_rows();
    } else if (variant_.step == Step::Rows || variant_.step == Step::RowTotals) {
      row_spans();
    } else {
      column_spans();
    }
    return f_.finish();
  }

 private:
  /// The elements from `base` on.
  struct Tile {
    Term base;
    Term count;
  };

  Number read(Term at) {
    Number value = totals_.load(x_, first_ + at);
    for (Term& part : value) part = part.cast(variant_.to).cast(wide_);
    return value;
  }

  /// Slots past the end repeat the last element, which changes no result before them.
  std::vector<Number> read_striped(const Tile& tile) {
    return for_items(items_, [&](int i) {
      return read(moved(tile.base, only_totals_ ? f_.striped(i) : min(f_.striped(i), tile.count - 1)));
    });
  }

  std::vector<Number> read_blocked(const Tile& tile, int staging) {
    const std::vector<Number> values = read_striped(tile);
    for (int i = 0; i < items_; ++i) totals_.store(staging, f_.striped(i), values[i]);
    f_.barrier();
    return for_items(items_, [&](int i) { return totals_.load(staging, f_.blocked(i, items_)); });
  }

  void write_blocked(const Tile& tile, int staging, const std::vector<Number>& values) {
    for (int i = 0; i < items_; ++i) totals_.store(staging, f_.blocked(i, items_), values[i]);
    f_.barrier();
    const std::vector<Number> striped =
        for_items(items_, [&](int i) { return totals_.load(staging, f_.striped(i)); });
    for (int i = 0; i < items_; ++i) {
      f_.when(f_.striped(i) < tile.count,
              [&] { totals_.store(out_, moved(tile.base, f_.striped(i)), striped[i], variant_.to); });
    }
  }

  [[nodiscard]] std::vector<Number> accumulated(std::vector<Number> values) const {
    for (std::size_t i = 1; i < values.size(); ++i) values[i] = totals_.join(values[i - 1], values[i]);
    return values;
  }

  /// A variable that holds the total before span `part`, which is at `at` unless that span is the first.
  Number carry_into(Term part, Term at) {
    const Number carry = totals_.variable();
    if (!only_totals_) f_.when(part > 0, [&] { totals_.set(carry, totals_.load(carries_, at)); });
    return carry;
  }

  void short_rows() {
    const Term size = f_.parameter();
    const Term length = f_.parameter(DType::Int32);
    const Term share = f_.parameter();
    const Term base = f_.group().cast(DType::Int64) * share;
    const Tile tile{base, min(share, size - base).cast(DType::Int32)};
    const int staging = totals_.shared(items_ * kThreads);
    std::vector<Number> values = read_blocked(tile, staging);

    const Term first_column = f_.blocked(0, items_) % length;
    Term column = first_column;
    for (int i = 1; i < items_; ++i) {
      column = where(column + 1 == length, 0, column + 1);
      values[i] = totals_.choose(column == 0, values[i], totals_.join(values[i - 1], values[i]));
    }
    const auto row_starter = [&](Term thread) {
      return ((thread * items_) + (items_ - 1)) / length * length / items_;
    };
    const Number before = GroupScan(f_, totals_, variant_.subgroup_size)(values.back(), row_starter).before;
    const Term continued = where(first_column == 0, 0, length - first_column);
    for (int i = 0; i < items_; ++i)
      values[i] = totals_.choose(continued > i, totals_.join(before, values[i]), values[i]);
    write_blocked(tile, staging, values);
  }

  void row_spans() {
    const Term length = f_.parameter();
    const Term span = f_.parameter();
    const Term parts = f_.parameter(DType::Int32);
    const Term row = f_.group() / parts;
    // The totals go backwards, so that the next launch finds its first elements in the cache.
    const Term part = only_totals_ ? parts - 1 - (f_.group() % parts) : f_.group() % parts;
    const Term begin = part.cast(DType::Int64) * span;
    const Term count = min(span, length - begin);
    const Number carry = carry_into(part, (row * (parts - 1)) + part - 1);
    const GroupScan scan(f_, totals_, variant_.subgroup_size);
    const int size = items_ * kThreads;
    // A product of every so many elements could overflow where no running product does.
    const bool in_order = !only_totals_ || variant_.reduction == core::Reduction::Prod;
    const int staging = in_order ? totals_.shared(size) : -1;

    f_.loop(0, count, size, [&](Term done) {
      const Tile tile{(row.cast(DType::Int64) * length) + begin + done,
                      min(count - done, size).cast(DType::Int32)};
      std::vector<Number> values = accumulated(in_order ? read_blocked(tile, staging) : read_striped(tile));
      const Number so_far = totals_.get(carry);
      if (!in_order) return totals_.set(carry, totals_.join(so_far, values.back()));
      const auto [before, total] = scan(values.back());
      totals_.set(carry, totals_.join(so_far, total));
      if (only_totals_) return;
      const Number start = totals_.join(so_far, before);
      for (Number& value : values) value = totals_.join(start, value);
      write_blocked(tile, staging, values);
    });
    if (!only_totals_) return;
    const Number total = in_order ? totals_.get(carry) : scan(totals_.get(carry)).total;
    f_.when(f_.thread() == 0, [&] { totals_.store(out_, (row * parts) + part, total); });
  }

  void column_spans() {
    const Term length = f_.parameter();
    const Term span = f_.parameter();
    const Term parts = f_.parameter();
    const Term stride = f_.parameter();
    const Term threads = f_.parameter();
    const Term column = f_.global() % stride;
    const Term part = f_.global() / stride % parts;
    const Term matrix = f_.global() / stride / parts;
    const Term base = (((matrix * length) + (part * span)) * stride) + column;
    const Term count = min(span, length - (part * span)).cast(DType::Int32);
    const auto at = [&](Term i) { return base + (i.cast(DType::Int64) * stride); };

    f_.when(f_.global() < threads, [&] {
      const Number carry = carry_into(part, (((matrix * (parts - 1)) + part - 1) * stride) + column);
      f_.loop(0, count, kColumnBatch, [&](Term done) {
        std::vector<Number> values =
            accumulated(for_items(kColumnBatch, [&](int i) { return read(at(min(done + i, count - 1))); }));
        const Number so_far = totals_.get(carry);
        for (Number& value : values) value = totals_.join(so_far, value);
        totals_.set(carry, values.back());
        for (int i = 0; i < kColumnBatch && !only_totals_; ++i)
          f_.when(done + i < count, [&] { totals_.store(out_, at(done + i), values[i], variant_.to); });
      });
      if (only_totals_) totals_.store(out_, f_.global(), totals_.get(carry));
    });
  }

  static constexpr std::array kNames{"scan_short_rows", "row_totals", "column_totals", "scan_rows",
                                     "scan_columns"};

  const ScanVariant& variant_;
  const DType wide_ = core::widened(variant_.to);
  const int items_ = variant_.items();
  const bool only_totals_ = variant_.step == Step::RowTotals || variant_.step == Step::ColumnTotals;
  Frame f_{kNames.at(static_cast<std::size_t>(variant_.step))};
  const Totals totals_{f_, variant_.reduction, wide_, variant_.parts};
  const int x_ = f_.input(variant_.from);
  const int out_ = f_.output(only_totals_ ? wide_ : variant_.to);
  const int carries_ = variant_.step >= Step::Rows ? f_.input(wide_) : -1;
  const Term first_ = f_.parameter();
};

}  // namespace

ir::Program program(const ScanVariant& variant) { return ScanWriter(variant).write(); }

}  // namespace phalanx::kernel::ordering
