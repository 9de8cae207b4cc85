#include "dist/shm/bulk.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/interrupt.hpp"

namespace phalanx::dist::shm {
namespace {

constexpr std::size_t kCacheLine = 64;
// A slot's bytes start after two words.
constexpr std::size_t kLead = kCacheLine - offsetof(Slot, bytes);
// Between arrays in host memory, a chunk should stay in a core's own cache. A copy from a GPU costs the same
// at any such size, so it fills the slot.
constexpr std::size_t kHostChunk = 256 << 10;
// A transfer whose ranks keep pace never sleeps, so it has to look for interrupts itself.
constexpr std::size_t kRoundsBetweenPolls = 64;

std::size_t knob(const char* name, std::size_t usual) { const char* t = getenv(name); return t ? std::strtoull(t, nullptr, 10) : usual; }
const std::size_t kChunk = knob("K_CHUNK", kHostChunk);
const std::size_t kMostReaders = knob("K_READERS", 2);
const std::size_t kDirectA2A = knob("K_A2A", 1);
const std::size_t kStreamBytes = knob("K_STREAM", 16 << 20);

/// What each member says before a transfer. The addresses of the pieces that it sends follow it.
struct Notice {
  Address address;
  std::uint64_t is_staged;
};

/// A copy whose result bypasses the caches, for results that would not stay there anyway.
void stream(std::byte* to, const std::byte* from, std::size_t bytes) {
#ifdef __SSE2__
  const std::size_t lead = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % kCacheLine);
  std::memcpy(to, from, lead);
  std::size_t done = lead;
  for (; done + kCacheLine <= bytes; done += kCacheLine) {
    for (std::size_t at = done; at < done + kCacheLine; at += sizeof(__m128i))
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + at), _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at)));
  }
  _mm_sfence();
  std::memcpy(to + done, from + done, bytes - done);
#else
  std::memcpy(to, from, bytes);
#endif
}

/// The rounds of one transfer. Each slot is cut into `cells` of equal length.
class Rounds {
 public:
  /// `sent` has one piece for all, one for each, or none if they are not to be read directly.
  Rounds(Circle& circle, const Patience& patience, bool is_staged, std::size_t cells, std::size_t result_bytes,
         std::span<const Piece> sent = {})
      : circle_(circle), patience_(patience), streams_(result_bytes >= kStreamBytes) {
    auto* notice = new (circle_.next_slot().bytes.data()) Notice{own_address(), is_staged ? 1U : 0U};
    auto* places = reinterpret_cast<std::uint64_t*>(notice + 1);
    for (const Piece& piece : sent) *places++ = reinterpret_cast<std::uintptr_t>(piece.host);
    arrive();
    pass();
    bool any_staged = false;
    for (int member = 0; member < circle_.size(); ++member) {
      any_staged |= notice_of(member).is_staged != 0;
      all_readable_ &= notice_of(member).address.process != 0;
    }
    all_readable_ &= !any_staged;
    const std::size_t chunk = any_staged || cells > 16 ? kSlotBytes : kChunk;
    step_ = chunk / cells / kCacheLine * kCacheLine;
  }

  /// Fills `from` with each member's piece number `index`, of which `own` is this member's. It is false on all if
  /// any could not. A peer may have left meanwhile and changed its array, but then it misses the next round.
  [[nodiscard]] bool read_directly(DirectReads& reads, const Piece& own, std::span<const Piece> from, int index) {
    if (!all_readable_ || reads.has_failed) return false;
    bool ok = true;
    each_peer([&](int peer) {
      const Notice& notice = notice_of(peer);
      const std::uint64_t place = reinterpret_cast<const std::uint64_t*>(&notice + 1)[index];
      ok = ok && reads.read(peer, notice.address, place, {from[peer].host, from[peer].bytes});
    });
    write(from[circle_.rank()], 0, own.host, own.bytes);
    circle_.next_slot().length = ok ? 0 : 1;
    arrive();
    pass();
    for (int member = 0; member < circle_.size(); ++member) reads.has_failed |= circle_.last_slot(member).length != 0;
    return !reads.has_failed;
  }

  void write(const Piece& piece, std::size_t offset, const std::byte* from, std::size_t bytes) const {
    if (streams_ && piece.host != nullptr && bytes > 0) return stream(piece.host + offset, from, bytes);
    piece.write(offset, {from, bytes});
  }

  [[nodiscard]] std::size_t step() const { return step_; }
  /// How many of `total` bytes lie in the step that starts at `offset`.
  [[nodiscard]] std::size_t length(std::size_t total, std::size_t offset) const {
    return offset < total ? std::min(step_, total - offset) : 0;
  }

  [[nodiscard]] std::byte* outgoing(int cell) const {
    return &circle_.next_slot().bytes[kLead + (cell * step_)];
  }
  [[nodiscard]] const std::byte* incoming(int member, int cell) const {
    return &circle_.last_slot(member).bytes[kLead + (cell * step_)];
  }

  void put(const Piece& piece, std::size_t offset, int cell) const {
    piece.read(offset, {outgoing(cell), length(piece.bytes, offset)});
  }
  void take(const Piece& piece, std::size_t offset, int member, int cell) const {
    write(piece, offset, incoming(member, cell), length(piece.bytes, offset));
  }

  void arrive() { circle_.arrive(); }
  void pass() {
    circle_.pass(patience_);
    if (++count_ % kRoundsBetweenPolls == 0) core::poll_interrupt();
  }

  /// Each member starts with its neighbour, so that they do not all read one slot at once.
  template <class Visit>
  void each_peer(const Visit& visit) const {
    for (int i = 1; i < circle_.size(); ++i) visit((circle_.rank() + i) % circle_.size());
  }

 private:
  [[nodiscard]] const Notice& notice_of(int member) const {
    return *reinterpret_cast<const Notice*>(circle_.last_slot(member).bytes.data());
  }

  Circle& circle_;
  const Patience& patience_;
  bool streams_;
  bool all_readable_ = true;
  std::size_t step_ = 0;
  std::size_t count_ = 0;
};

bool is_staged(const Piece& piece) { return piece.bytes > 0 && piece.host == nullptr; }
bool is_staged(std::span<const Piece> pieces) {
  return std::ranges::any_of(pieces, [](const Piece& piece) { return is_staged(piece); });
}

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
  const std::size_t even = ((in.bytes / size / kCacheLine) + 1) * kCacheLine;
  std::vector<Piece> shares(size);
  std::vector<Piece> totals(size);
  for (std::size_t member = 0; member < size; ++member) {
    const std::size_t start = to_all ? std::min(in.bytes, member * even) : bounds[member];
    const std::size_t stop = to_all ? std::min(in.bytes, start + even) : bounds[member + 1];
    shares[member] = in.part(start, stop - start);
    totals[member] = to_all ? out.part(start, stop - start) : out;
  }

  Rounds rounds(circle, patience, is_staged(in) || is_staged(out), size, out.bytes);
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

void gather(Circle& circle, DirectReads& reads, const Piece& own, std::span<const Piece> from, const Patience& patience) {
  const int rank = circle.rank();
  Rounds rounds(circle, patience, is_staged(own) || is_staged(from), 1, total_of(from), {&own, 1});
  if (from.size() <= kMostReaders + 1 && rounds.read_directly(reads, own, from, 0)) return;
  for (std::size_t offset = 0, end = longest_of(from); offset < end; offset += rounds.step()) {
    rounds.put(own, offset, 0);
    rounds.arrive();
    const std::size_t length = rounds.length(own.bytes, offset);
    rounds.write(from[rank], offset, own.host != nullptr ? own.host + offset : rounds.incoming(rank, 0), length);
    rounds.pass();
    rounds.each_peer([&](int peer) { rounds.take(from[peer], offset, peer, 0); });
  }
}

void all_to_all(Circle& circle, DirectReads& reads, std::span<const Piece> to, std::span<const Piece> from, std::size_t longest,
                const Patience& patience) {
  const int rank = circle.rank();
  Rounds rounds(circle, patience, is_staged(to) || is_staged(from), to.size(), total_of(from), to);
  if (kDirectA2A && rounds.read_directly(reads, to[rank], from, rank)) return;
  for (std::size_t offset = 0; offset < longest; offset += rounds.step()) {
    rounds.each_peer([&](int peer) { rounds.put(to[peer], offset, peer); });
    rounds.arrive();
    rounds.pass();
    rounds.each_peer([&](int peer) { rounds.take(from[peer], offset, peer, rank); });
  }
  copy(to[rank], from[rank]);
}

}  // namespace phalanx::dist::shm
