#include "backend/cpu/radix_sort.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <utility>
#include <vector>

#include "core/shapes.hpp"
#include "kernel/ordering/keys.hpp"

namespace phalanx::backend::cpu {
namespace {

using kernel::ordering::KeyOrder;
using Counts = std::array<std::int64_t, 256>;

/// Up to this length, comparing all pairs of a row is less work than its bytes.
constexpr std::int64_t kLongestCompared = 64;
/// The elements that are worth handing to another thread.
constexpr std::int64_t kSortGrain = 1 << 15;

template <class Bits>
struct Row {
  Bits* values;
  std::int64_t* positions;  ///< Null if they are not wanted.

  [[nodiscard]] Row from(std::int64_t first) const {
    return {values + first, positions != nullptr ? positions + first : nullptr};
  }
};

// It has no branch that depends on the data.
template <class Bits>
void sort_by_comparing(const Bits* x, int length, const KeyOrder order, Row<Bits> out) {
  std::array<Bits, kLongestCompared> keys;
  for (int i = 0; i < length; ++i) keys[i] = order.key(x[i]);
  for (int i = 0; i < length; ++i) {
    int rank = 0;
    for (int j = 0; j < i; ++j) rank += keys[j] <= keys[i] ? 1 : 0;
    for (int j = i + 1; j < length; ++j) rank += keys[j] < keys[i] ? 1 : 0;
    out.values[rank] = x[i];
    if (out.positions != nullptr) out.positions[rank] = i;
  }
}

/// The row is cut into a piece for each of `counts`, and `each_piece(work)` calls `work` with their numbers.
template <class Bits, class EachPiece>
void sort_by_bytes(const Bits* x, std::int64_t length, const KeyOrder& order, Row<Bits> out, Row<Bits> spare,
                   std::span<Counts> counts, const EachPiece& each_piece) {
  Bits varying = 0;
  for (std::int64_t i = 1; i < length; ++i) varying |= order.key(x[i]) ^ order.key(x[0]);
  std::array<unsigned, sizeof(Bits)> shifts{};
  std::size_t passes = 0;
  for (unsigned shift = 0; shift < 8 * sizeof(Bits); shift += 8) {
    if (((varying >> shift) & 0xFFU) != 0) shifts[passes++] = shift;
  }
  passes = std::max<std::size_t>(passes, 1);
  if (passes % 2 == 0) std::swap(out, spare);

  const std::int64_t share = core::ceil_div(length, std::ssize(counts));
  const std::int64_t* old_positions = nullptr;
  for (const unsigned shift : std::span(shifts).first(passes)) {
    // Copies, which no store can alias.
    const auto each_element = [=](std::int64_t piece, const auto& visit) {
      const KeyOrder own = order;
      const std::int64_t end = std::min(length, (piece + 1) * share);
      for (std::int64_t i = piece * share; i < end; ++i) visit(i, x[i], (own.key(x[i]) >> shift) & 0xFFU);
    };
    each_piece([&](std::int64_t piece) {
      Counts own{};
      each_element(piece, [&](std::int64_t, Bits, std::size_t byte) { ++own[byte]; });
      counts[piece] = own;
    });
    std::int64_t place = 0;
    for (std::size_t byte = 0; byte < Counts().size(); ++byte) {
      for (Counts& piece : counts) place += std::exchange(piece[byte], place);
    }
    each_piece([&](std::int64_t piece) {
      Counts places = counts[piece];
      each_element(piece, [&places, out, old_positions](std::int64_t i, Bits value, std::size_t byte) {
        const std::int64_t to = places[byte]++;
        out.values[to] = value;
        if (out.positions != nullptr) out.positions[to] = old_positions != nullptr ? old_positions[i] : i;
      });
    });
    x = out.values;
    old_positions = out.positions;
    std::swap(out, spare);
  }
}

std::int64_t row_grain(const Sort& s) { return core::ceil_div(kSortGrain, s.length); }

/// Threads share each row if that keeps more of them busy. With 1, each takes whole rows.
int pieces_of_row(const Sort& s, const Workers& workers) {
  const int pieces = workers.wanted(s.length, kSortGrain);
  return pieces > workers.wanted(s.rows, row_grain(s)) ? pieces : 1;
}

template <class Bits>
void sort_rows(const Sort& s, std::span<const Handle> workspaces, Workers& workers) {
  const KeyOrder order(s.dtype, s.descending);
  const Bits* x = static_cast<const Bits*>(s.x.memory) + s.x.first;
  const Row<Bits> out{static_cast<Bits*>(s.values), static_cast<std::int64_t*>(s.positions)};
  const std::int64_t grain = row_grain(s);
  if (s.length <= kLongestCompared) {
    return workers.share(s.rows, grain, [&](int, std::int64_t first, std::int64_t end) {
      for (std::int64_t at = first * s.length; at < end * s.length; at += s.length)
        sort_by_comparing(x + at, static_cast<int>(s.length), order, out.from(at));
    });
  }

  const Row<Bits> spare{static_cast<Bits*>(workspaces[0]),
                        static_cast<std::int64_t*>(s.positions != nullptr ? workspaces[1] : nullptr)};
  const int pieces = pieces_of_row(s, workers);
  if (pieces == 1) {
    return workers.share(s.rows, grain, [&](int thread, std::int64_t first, std::int64_t end) {
      std::array<Counts, 1> counts;
      for (std::int64_t at = first * s.length; at < end * s.length; at += s.length) {
        sort_by_bytes(x + at, s.length, order, out.from(at), spare.from(thread * s.length), counts,
                      [](const auto& work) { work(0); });
      }
    });
  }
  std::vector<Counts> counts(static_cast<std::size_t>(pieces));
  for (std::int64_t at = 0; at < s.rows * s.length; at += s.length) {
    sort_by_bytes(x + at, s.length, order, out.from(at), spare, counts, [&](const auto& work) {
      workers.share(pieces, 1, [&](int, std::int64_t first, std::int64_t end) {
        for (; first < end; ++first) work(first);
      });
    });
  }
}

}  // namespace

std::vector<std::size_t> sort_workspaces(const Sort& sort, const Workers& workers) {
  if (sort.length <= kLongestCompared) return {};
  const int rows_at_once = pieces_of_row(sort, workers) > 1 ? 1 : workers.wanted(sort.rows, row_grain(sort));
  const auto room = static_cast<std::size_t>(sort.length * rows_at_once);
  std::vector<std::size_t> sizes{room * itemsize(sort.dtype)};
  if (sort.positions != nullptr) sizes.push_back(room * sizeof(std::int64_t));
  return sizes;
}

void radix_sort(const Sort& sort, std::span<const Handle> workspaces, Workers& workers) {
  core::dispatch_size(itemsize(sort.dtype),
                      [&]<class Bits>(Bits) { sort_rows<Bits>(sort, workspaces, workers); });
}

}  // namespace phalanx::backend::cpu
