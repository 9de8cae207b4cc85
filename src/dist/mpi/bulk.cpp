#include "dist/mpi/bulk.hpp"

#include <algorithm>

#include "core/interrupt.hpp"

namespace phalanx::dist::mpi {
namespace {

/// What is left of a piece.
class Stream {
 public:
  explicit Stream(const Piece& piece = {}) : piece_(piece) {}

  [[nodiscard]] bool is_done() const { return offset_ == piece_.bytes; }

  [[nodiscard]] Message read(const Link& link, Kind lane) {
    Message chunk(link.envelope(lane), std::min(link.chunk_bytes(), piece_.bytes - offset_));
    piece_.read(offset_, chunk.body());
    offset_ += chunk.body().size();
    return chunk;
  }

  void write(const Message& chunk) {
    piece_.write(offset_, chunk.body());
    offset_ += chunk.body().size();
  }

 private:
  Piece piece_;
  std::size_t offset_ = 0;
};

/// One for each member. That of this member is empty.
using Streams = std::vector<Stream>;

Streams streams_of(const Link& link, std::span<const Piece> pieces) {
  Streams streams(pieces.begin(), pieces.end());
  streams[link.rank()] = Stream();
  return streams;
}

// These move at most one chunk for each member, and say whether they moved any.

bool send_some(Link& link, Streams& to) {
  bool moved = false;
  for (int step = 1; step < link.size(); ++step) {
    const int member = (link.rank() + step) % link.size();
    if (to[member].is_done() || !link.has_room(member, Kind::Bulk)) continue;
    link.send(member, to[member].read(link, Kind::Bulk));
    moved = true;
  }
  return moved;
}

bool receive_some(Link& link, Kind lane, Streams& from) {
  bool moved = false;
  for (int member = 0; member < link.size(); ++member) {
    if (from[member].is_done()) continue;
    if (const auto chunk = link.front(member, lane)) {
      link.pop(member, lane);
      from[member].write(*chunk);
      moved = true;
    }
  }
  return moved;
}

/// Calls `step` until no other member `is_needed`. The timeout starts again whenever it has moved something.
void pump(Link& link, core::FunctionRef<bool()> step, core::FunctionRef<bool(int)> is_needed,
          const Patience& patience) {
  const auto needed = [&] { return link.others(is_needed); };
  for (int steps = 1; !needed().empty(); ++steps) {
    link.await(step, needed, patience, Link::Manner::Collective);
    if (steps % 64 == 0) core::poll_interrupt();
  }
}

bool all_others(const Link& link, core::FunctionRef<bool(int)> test) {
  return link.others([&](int member) { return !test(member); }).empty();
}

}  // namespace

// Each member combines one part, and sends the totals to all if all get the whole.
void reduce(Link& link, const Combiner& combine, const Piece& in, const Piece& out,
            std::span<const std::size_t> bounds, const Patience& patience) {
  const bool shares = bounds.empty();
  const std::vector<std::size_t> even = even_bounds(in.bytes, link.size(), Piece::kUnit);
  const std::vector<Piece> terms = cut(in, shares ? even : bounds);
  const std::vector<Piece> totals = shares ? cut(out, even) : std::vector<Piece>(link.size());
  Streams to = streams_of(link, terms);
  Streams from = streams_of(link, totals);
  Stream own_term(terms[link.rank()]);
  Stream own_total(shares ? totals[link.rank()] : out);

  const auto is_ready = [&](int member) {
    return link.front(member, Kind::Bulk) && (!shares || link.has_room(member, Kind::Total));
  };
  const auto combine_some = [&] {
    if (own_term.is_done() || !all_others(link, is_ready)) return false;
    std::vector<Message> chunks;
    std::vector<const std::byte*> addresses;
    for (int member = 0; member < link.size(); ++member) {
      const bool is_own = member == link.rank();
      chunks.push_back(is_own ? own_term.read(link, Kind::Bulk) : link.front(member, Kind::Bulk).value());
      if (!is_own) link.pop(member, Kind::Bulk);
      addresses.push_back(chunks.back().body().data());
    }
    const Message total(link.envelope(Kind::Total), chunks.front().body().size());
    combine(addresses, total.body());
    if (shares) link.send_to_all(total);
    own_total.write(total);
    return true;
  };
  const auto step = [&] {
    const bool sent = send_some(link, to);
    const bool combined = combine_some();
    return receive_some(link, Kind::Total, from) || sent || combined;
  };
  const auto is_needed = [&](int member) {
    return !to[member].is_done() || !from[member].is_done() || !own_term.is_done();
  };
  pump(link, step, is_needed, patience);
  // A group of one has nobody to wait for.
  while (combine_some()) core::poll_interrupt();
}

void gather(Link& link, const Piece& own, std::span<const Piece> from, const Patience& patience) {
  Streams incoming = streams_of(link, from);
  Stream outgoing(own);
  Stream kept(from[link.rank()]);
  const auto share_some = [&] {
    if (outgoing.is_done() ||
        !all_others(link, [&](int member) { return link.has_room(member, Kind::Bulk); }))
      return false;
    const Message chunk = outgoing.read(link, Kind::Bulk);
    link.send_to_all(chunk);
    kept.write(chunk);
    return true;
  };
  const auto step = [&] {
    const bool sent = share_some();
    return receive_some(link, Kind::Bulk, incoming) || sent;
  };
  pump(link, step, [&](int member) { return !outgoing.is_done() || !incoming[member].is_done(); }, patience);
  // A group of one has nobody to wait for.
  while (share_some()) core::poll_interrupt();
}

void all_to_all(Link& link, std::span<const Piece> to, std::span<const Piece> from,
                const Patience& patience) {
  Streams outgoing = streams_of(link, to);
  Streams incoming = streams_of(link, from);
  copy(to[link.rank()], from[link.rank()]);
  const auto step = [&] {
    const bool sent = send_some(link, outgoing);
    return receive_some(link, Kind::Bulk, incoming) || sent;
  };
  pump(
      link, step, [&](int member) { return !outgoing[member].is_done() || !incoming[member].is_done(); },
      patience);
}

}  // namespace phalanx::dist::mpi
