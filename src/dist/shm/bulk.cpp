#include "dist/shm/bulk.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "dist/shm/rounds.hpp"

namespace phalanx::dist::shm {
namespace {

// With more readers than this, one copy into a slot, which they then find in the cache, beats direct reads.
constexpr std::size_t kMostReaders = 2;

std::size_t longest_of(std::span<const Piece> pieces) {
  return std::ranges::max(pieces, {}, &Piece::bytes).bytes;
}

std::size_t total_of(std::span<const Piece> pieces) {
  std::size_t total = 0;
  for (const Piece& piece : pieces) total += piece.bytes;
  return total;
}

}  // namespace

// Each member combines one share, so its work does not grow with the group. Cell m of a slot holds terms for
// member m, and its own cell holds the totals of the step before.
void reduce(Circle& circle, const Combiner& combine, const Piece& in, const Piece& out,
            std::span<const std::size_t> bounds, const Patience& patience) {
  const int rank = circle.rank();
  const auto size = static_cast<std::size_t>(circle.size());
  const bool to_all = bounds.empty();
  const std::vector<std::size_t> even = even_bounds(in.bytes, size, kCacheLine);
  const std::vector<Piece> shares = cut(in, to_all ? even : bounds);
  const std::vector<Piece> totals = to_all ? cut(out, even) : std::vector(size, out);

  Rounds rounds(circle, patience, size, out.bytes);
  const Piece& own = shares[rank];
  std::vector<std::byte> staged(own.host == nullptr ? rounds.step() : 0);
  std::vector<const std::byte*> terms(size);
  const std::size_t end = longest_of(shares) + (to_all ? rounds.step() : 0);
  for (std::size_t offset = 0; offset < end; offset += rounds.step()) {
    rounds.each_peer([&](int peer) { rounds.put(shares[peer], offset, peer); });
    rounds.arrive();
    rounds.pass();
    if (const std::size_t length = rounds.length(own.bytes, offset)) {
      rounds.each_peer([&](int peer) { terms[peer] = rounds.incoming(peer, rank); });
      if (own.host == nullptr) own.read(offset, {staged.data(), length});
      terms[rank] = own.host != nullptr ? own.host + offset : staged.data();
      if (std::byte* place = totals[rank].host) {
        combine(terms, {place + offset, length});
        if (to_all) std::memcpy(rounds.outgoing(rank), place + offset, length);
      } else {
        combine(terms, {rounds.outgoing(rank), length});
        totals[rank].write(offset, {rounds.outgoing(rank), length});
      }
    }
    if (to_all && offset > 0)
      rounds.each_peer([&](int peer) { rounds.take(totals[peer], offset - rounds.step(), peer, peer); });
  }
}

void gather(Circle& circle, DirectReads& reads, const Piece& own, std::span<const Piece> from,
            const Patience& patience) {
  const int rank = circle.rank();
  Rounds rounds(circle, patience, 1, total_of(from));
  if (from.size() <= kMostReaders + 1 && rounds.read_directly(reads, {&own, 1}, 0, from)) return;
  for (std::size_t offset = 0, end = longest_of(from); offset < end; offset += rounds.step()) {
    rounds.put(own, offset, 0);
    rounds.arrive();
    const std::size_t length = rounds.length(own.bytes, offset);
    rounds.write(from[rank], offset,
                 {own.host != nullptr ? own.host + offset : rounds.incoming(rank, 0), length});
    rounds.pass();
    rounds.each_peer([&](int peer) { rounds.take(from[peer], offset, peer, 0); });
  }
}

void all_to_all(Circle& circle, DirectReads& reads, std::span<const Piece> to, std::span<const Piece> from,
                std::size_t longest, const Patience& patience) {
  const int rank = circle.rank();
  Rounds rounds(circle, patience, to.size(), total_of(from));
  if (rounds.read_directly(reads, to, rank, from)) return;
  for (std::size_t offset = 0; offset < longest; offset += rounds.step()) {
    rounds.each_peer([&](int peer) { rounds.put(to[peer], offset, peer); });
    rounds.arrive();
    rounds.pass();
    rounds.each_peer([&](int peer) { rounds.take(from[peer], offset, peer, rank); });
  }
  copy(to[rank], from[rank]);
}

}  // namespace phalanx::dist::shm
