#include "dist/shm/rounds.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <cstring>
#include <new>

#include "core/interrupt.hpp"

namespace phalanx::dist::shm {
namespace {

// A larger result would not stay in the caches, so it is written past them.
constexpr std::size_t kStreamBytes = 4 << 20;
// A transfer whose ranks keep pace never sleeps, so it has to look for interrupts itself.
constexpr std::size_t kRoundsBetweenPolls = 32;

void stream(std::byte* to, std::span<const std::byte> from) {
  std::size_t done = 0;
#ifdef __SSE2__
  // NOLINTBEGIN(portability-simd-intrinsics)
  done = std::min(from.size(), -reinterpret_cast<std::uintptr_t>(to) % kCacheLine);
  std::memcpy(to, from.data(), done);
  for (; done + kCacheLine <= from.size(); done += kCacheLine) {
    for (std::size_t at = done; at < done + kCacheLine; at += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + at),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from.data() + at)));
    }
  }
  _mm_sfence();
  // NOLINTEND(portability-simd-intrinsics)
#endif
  std::memcpy(to + done, from.data() + done, from.size() - done);
}

bool are_in_host_memory(std::span<const Piece> pieces) {
  return std::ranges::all_of(pieces,
                             [](const Piece& piece) { return piece.bytes == 0 || piece.host != nullptr; });
}

}  // namespace

Rounds::Rounds(Circle& circle, const Patience& patience, std::size_t cells, std::size_t result_bytes)
    : circle_(circle),
      patience_(patience),
      step_(kSlotBytes / cells / kCacheLine * kCacheLine),
      streams_(result_bytes >= kStreamBytes) {}

void Rounds::pass() {
  circle_.pass(patience_);
  if (++count_ % kRoundsBetweenPolls == 0) core::poll_interrupt();
}

bool Rounds::vote(bool ok) {
  circle_.next_slot().length = ok ? 1 : 0;
  arrive();
  pass();
  each_peer([&](int peer) { ok &= circle_.last_slot(peer).length != 0; });
  return ok;
}

void Rounds::write(const Piece& piece, std::size_t offset, std::span<const std::byte> bytes) const {
  if (streams_ && piece.host != nullptr && !bytes.empty()) return stream(piece.host + offset, bytes);
  piece.write(offset, bytes);
}

// A peer that is interrupted may leave, and change its array, while it is being read. It then misses the
// protocol's last round, which comes after the second vote here.
bool Rounds::read_directly(DirectReads& reads, std::span<const Piece> sent, int index,
                           std::span<const Piece> from) {
  if (reads.has_failed) return false;
  auto* own = new (circle_.next_slot().bytes.data()) Address(own_address());
  auto* places = reinterpret_cast<std::uint64_t*>(own + 1);
  for (const Piece& piece : sent) *places++ = reinterpret_cast<std::uintptr_t>(piece.host);
  if (!vote(own->process != 0 && are_in_host_memory(sent) && are_in_host_memory(from))) return false;

  bool ok = true;
  each_peer([&](int peer) {
    const auto* address = reinterpret_cast<const Address*>(circle_.last_slot(peer).bytes.data());
    const std::uint64_t place = reinterpret_cast<const std::uint64_t*>(address + 1)[index];
    ok = ok && reads.read(peer, *address, place, {from[peer].host, from[peer].bytes});
  });
  write(from[circle_.rank()], 0, {sent[index].host, sent[index].bytes});
  reads.has_failed = !vote(ok);
  return !reads.has_failed;
}

}  // namespace phalanx::dist::shm
