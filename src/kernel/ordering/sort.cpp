#include "kernel/ordering/sort.hpp"

#include <algorithm>
#include <array>

#include "kernel/ordering/key_terms.hpp"
#include "kernel/ordering/tile_ranker.hpp"

namespace phalanx::kernel::ordering {
namespace {

using SortStep = SortVariant::Step;
using Positions = SortVariant::Positions;

constexpr int kByteValues = 256;
static_assert(kByteValues == kThreads, "each thread looks after one value of a byte");
/// The least odd number with which rows of 4096 fit. More would leave room for few groups on a processor.
constexpr int kMostItems = 17;

class SortWriter {
 public:
  explicit SortWriter(const SortVariant& variant) : variant_(variant) {}

  ir::Program write() && {
    switch (variant_.step) {
      case SortStep::Compare: compare(); break;
      case SortStep::Tile: sort_tile(); break;
      case SortStep::Count: count(); break;
      case SortStep::Spread: spread(); break;
    }
    return f_.finish();
  }

 private:
  /// The elements from `base` on.
  struct Tile {
    Term base;
    Term count;
  };

  /// One tile of a long row, in one pass. The last one is moved back to end with the row, so all can be read
  /// whole, and its first slots are skipped.
  struct Pass {
    Term tiles;
    Term number;
    Term row_base;
    Term start;
    Term skipped;
    Term shift;
  };

  Tile whole_rows() {
    const Term size = f_.parameter();
    const Term share = f_.parameter();
    const Term base = f_.group().cast(DType::Int64) * share;
    return {base, min(share, size - base).cast(DType::Int32)};
  }

  Pass pass() {
    const Term tiles = f_.parameter(DType::Int32);
    const Term shift = f_.parameter(key_.dtype());
    const Term number = f_.group() % tiles;
    const Term row_base = (f_.group() / tiles).cast(DType::Int64) * length_.cast(DType::Int64);
    const Term start = min(number * size_, length_ - size_);
    return {tiles, number, row_base, start, (number * size_) - start, shift & (shift.width() - 1)};
  }

  std::vector<Term> read_tile(int buffer, Term row_base, const Pass& p) {
    const Term own = moved(moved(row_base, p.start), f_.thread());
    return for_items(items_, [&](int i) { return f_.load(buffer, own + (i * kThreads)); });
  }

  /// Of the element in a thread's striped slot. Skipped slots get 0, and so stay first.
  Term byte_of(const Pass& p, Term element, int item) {
    const Term byte = ((key_(element) >> p.shift) & 0xFF).cast(DType::Int32);
    return where(p.skipped - f_.thread() > item * kThreads, 0, byte);
  }

  void write_value(Term at, Term element) { f_.store(values_, at, element.cast(variant_.bits)); }
  void write_position(Term at, Term position) {
    if (positions_ >= 0) f_.store(positions_, at, position.cast(position_dtype_));
  }

  void compare() {
    const Tile tile = whole_rows();
    const int keys = f_.shared(key_.dtype(), kThreads);
    const Term element = f_.load(x_, moved(first_ + tile.base, min(f_.thread(), tile.count - 1)));
    const Term own = key_(element);
    f_.store(keys, f_.thread(), own);
    f_.barrier();
    f_.when(f_.thread() < tile.count, [&] {
      const Term column = f_.thread() % length_;
      const Term row = f_.thread() - column;
      const Term rank = f_.variable(row);
      f_.loop(0, length_, 1, [&](Term i) {
        const Term other = f_.load(keys, row + i);
        f_.set(rank, f_.get(rank) + ((other < own) | ((other == own) & (i < column))).cast(DType::Int32));
      });
      const Term at = moved(tile.base, f_.get(rank));
      write_value(at, element);
      write_position(at, column);
    });
  }

  // It sorts all of the tile by the keys, and then by the rows. Slots past the end come last in both.
  void sort_tile() {
    const Tile tile = whole_rows();
    const Term row_bits = f_.parameter(DType::Int32);
    const int elements = f_.shared(key_.dtype(), size_);
    const TileRanker ranker(f_, items_, variant_.subgroup_size);
    const std::vector<Term> loaded = for_items(items_, [&](int i) {
      return f_.load(x_, moved(first_ + tile.base, min(f_.striped(i), tile.count - 1)));
    });
    for (int i = 0; i < items_; ++i) {
      f_.store(elements, f_.striped(i), loaded[i].cast(key_.dtype()));
      f_.store(ranker.tags, f_.striped(i), f_.striped(i).cast(DType::UInt32));
    }
    f_.barrier();

    const auto retag = [&](const std::function<Term(Term slot)>& bits) {
      f_.loop(f_.blocked(0, items_), f_.blocked(items_, items_), 1, [&](Term place) {
        const Term slot = TileRanker::slot(f_.load(ranker.tags, place));
        f_.store(ranker.tags, place, TileRanker::tag(where(slot < tile.count, bits(slot), -1), slot));
      });
    };
    const int key_bits = 8 * static_cast<int>(itemsize(variant_.bits));
    const int step = std::min(key_bits, TileRanker::kTagBits);
    f_.loop(0, where(row_bits > 0, f_.integer(key_bits + 1), key_bits), step, [&](Term done) {
      const Term shift = (done & (key_bits - 1)).cast(key_.dtype());
      f_.when(done < key_bits,
              [&] { retag([&](Term slot) { return key_(f_.load(elements, slot)) >> shift; }); });
      f_.when(done == key_bits, [&] { retag([&](Term slot) { return slot / length_; }); });
      ranker.sort((where(done < key_bits, step, row_bits) + (TileRanker::kDigitBits - 1)) /
                  TileRanker::kDigitBits);
    });

    f_.loop(f_.thread(), tile.count, kThreads, [&](Term place) {
      const Term slot = TileRanker::slot(f_.load(ranker.tags, place));
      write_value(moved(tile.base, place), f_.load(elements, slot));
      write_position(moved(tile.base, place), slot % length_);
    });
  }

  void count() {
    const int counts = f_.output(DType::UInt32);
    const Pass p = pass();
    const int bins = f_.shared(DType::UInt32, kByteValues);
    // Skipped slots count as zeros, which are taken off again.
    f_.store(bins, f_.thread(), where(f_.thread() == 0, -p.skipped, 0).cast(DType::UInt32));
    f_.barrier();
    const std::vector<Term> loaded = read_tile(x_, first_ + p.row_base, p);
    for (int i = 0; i < items_; ++i) f_.add(bins, byte_of(p, loaded[i], i), f_.constant(DType::UInt32, 1));
    f_.barrier();
    f_.store(counts, f_.global(), f_.load(bins, f_.thread()));
  }

  /// For this thread's byte, how far its elements move from their places in the sorted tile: past the smaller
  /// ones of other tiles, and the equal ones of earlier tiles.
  Term byte_offset(const Pass& p, int ends, const GroupScan& scan) {
    const auto end_of = [&](Term tile) {
      return f_.load(ends,
                     moved((f_.group() - p.number + tile).cast(DType::Int64) * kByteValues, f_.thread()));
    };
    const Term earlier = where(p.number > 0, end_of(max(p.number - 1, 0)), 0);
    const Term own = end_of(p.number) - earlier;
    return scan({end_of(p.tiles - 1) - own}).before[0] + earlier - p.skipped.cast(DType::UInt32);
  }

  // Sorted in the tile first, elements with one byte are written side by side.
  void spread() {
    const int old_positions = variant_.reads_positions ? f_.input(DType::UInt32) : -1;
    const int ends = f_.input(DType::UInt32);
    const Pass p = pass();
    const int elements = f_.shared(key_.dtype(), size_);
    const int offsets = f_.shared(DType::UInt32, kByteValues);
    const TileRanker ranker(f_, items_, variant_.subgroup_size);

    const std::vector<Term> loaded = read_tile(x_, first_ + p.row_base, p);
    for (int i = 0; i < items_; ++i) f_.store(elements, f_.striped(i), loaded[i].cast(key_.dtype()));
    for (int i = 0; i < items_; ++i)
      f_.store(ranker.tags, f_.striped(i), TileRanker::tag(byte_of(p, loaded[i], i), f_.striped(i)));
    f_.store(offsets, f_.thread(), byte_offset(p, ends, ranker.scan));
    ranker.sort(f_.integer(8 / TileRanker::kDigitBits));

    const auto for_places = [&](const std::function<void(Term at, Term slot)>& write) {
      f_.loop(p.skipped + f_.thread(), f_.integer(size_), kThreads, [&](Term place) {
        const Term tag = f_.load(ranker.tags, place);
        write(moved(p.row_base, f_.load(offsets, TileRanker::bits(tag)) + place.cast(DType::UInt32)),
              TileRanker::slot(tag));
      });
    };
    for_places([&](Term at, Term slot) {
      write_value(at, f_.load(elements, slot));
      if (old_positions < 0) write_position(at, p.start + slot);
    });
    if (old_positions < 0) return;
    const std::vector<Term> carried = read_tile(old_positions, p.row_base, p);
    f_.barrier();
    for (int i = 0; i < items_; ++i) f_.store(elements, f_.striped(i), carried[i].cast(key_.dtype()));
    f_.barrier();
    for_places([&](Term at, Term slot) { write_position(at, f_.load(elements, slot)); });
  }

  static constexpr std::array kNames{"sort_by_comparing", "sort_tiles", "count_bytes", "spread_bytes"};

  const SortVariant& variant_;
  const int items_ = variant_.items;
  const int size_ = items_ * kThreads;
  const DType position_dtype_ = variant_.writes == Positions::Final ? DType::Int64 : DType::UInt32;
  Frame f_{kNames.at(static_cast<std::size_t>(variant_.step))};
  const int x_ = f_.input(variant_.bits);
  const int values_ = variant_.step == SortStep::Count ? -1 : f_.output(variant_.bits);
  const int positions_ = variant_.writes == Positions::None ? -1 : f_.output(position_dtype_);
  const Term first_ = f_.parameter();
  const Keys key_{f_, variant_.bits};
  const Term length_ = f_.parameter(DType::Int32);
};

}  // namespace

int sort_items(DType bits, std::size_t shared_bytes) {
  // Each thread has its counters, an offset and at most one sum, and for each item an element and a tag.
  const std::size_t words = (shared_bytes / kThreads / 4) - TileRanker::kCounterWords - 2;
  const auto fit = static_cast<int>(words / ((itemsize(core::widened(bits)) / 4) + 1));
  return std::min((fit - 1) | 1, kMostItems);
}

ir::Program program(const SortVariant& variant) { return SortWriter(variant).write(); }

}  // namespace phalanx::kernel::ordering
