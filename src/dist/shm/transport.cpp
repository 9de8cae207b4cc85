#include "dist/shm/transport.hpp"

#include <algorithm>
#include <utility>

#include "core/interrupt.hpp"
#include "dist/shm/gate.hpp"
#include "dist/sum.hpp"

namespace phalanx::dist::shm {
namespace {

// 64 KiB of payload and any header. Every rank adds up all of such a payload, so larger ones are better
// shared out.
constexpr std::size_t kMessageBytes = (64 * 1024) + 512;
static_assert(kMessageBytes >= Transport::kMinMessageBytes && kMessageBytes <= kChunkBytes);

// A transfer whose ranks keep pace never sleeps, so it has to look for interrupts itself.
constexpr std::size_t kBytesBetweenPolls = 32 * kChunkBytes;

/// How many of `total` bytes lie in the chunk that starts at `offset`.
std::size_t chunk_length(std::size_t total, std::size_t offset) {
  return offset < total ? std::min(kChunkBytes, total - offset) : 0;
}

/// Calls `move(offset)` for each chunk of `total` bytes.
template <class Move>
void for_each_chunk(std::size_t total, const Move& move) {
  for (std::size_t offset = 0; offset < total; offset += kChunkBytes) {
    if (offset > 0 && offset % kBytesBetweenPolls == 0) core::poll_interrupt();
    move(offset);
  }
}

/// Everything is made of rounds: fill this rank's slot, pass the gate, read the slots of all.
class SharedMemory final : public Transport {
 public:
  SharedMemory(std::shared_ptr<const Job> job, int rank)
      : mailboxes_(job->mailboxes()), gate_(std::move(job), rank), rank_(rank) {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return static_cast<int>(mailboxes_.size()); }

  [[nodiscard]] std::span<std::byte> outbox() override { return outgoing(kMessageBytes); }

  void exchange(std::size_t bytes, Seconds timeout) override {
    slot(rank_, gate_.round() + 1).length = bytes;
    gate_.pass(timeout);
  }

  [[nodiscard]] std::span<const std::byte> inbox(int member) const override {
    const Slot& sent = slot(member, gate_.round());
    return {sent.bytes.data(), sent.length};
  }

  /// Each rank adds up one share of a chunk and hands it round, so its work does not grow with the group.
  void sum(DType dtype, std::size_t bytes, const Read& read, const Write& write, Seconds timeout) override {
    for_each_chunk(bytes, [&](std::size_t offset) {
      const std::size_t length = chunk_length(bytes, offset);
      read(offset, outgoing(length));
      exchange(length, timeout);

      const std::size_t item = itemsize(dtype);
      const auto share_start = [&](std::size_t member) {
        return length / item * member / mailboxes_.size() * item;
      };
      const std::size_t start = share_start(rank_);
      const auto total = outgoing(share_start(rank_ + 1) - start);
      sum_in_order(dtype, size(), [&](int member) { return inbox(member).data() + start; }, total);
      exchange(total.size(), timeout);

      for (int member = 0; member < size(); ++member) {
        if (!inbox(member).empty()) write(offset + share_start(member), inbox(member));
      }
    });
  }

  void gather(std::span<const std::size_t> bytes, const Read& read, const WriteFrom& write,
              Seconds timeout) override {
    for_each_chunk(std::ranges::max(bytes), [&](std::size_t offset) {
      const std::size_t length = chunk_length(bytes[rank_], offset);
      if (length > 0) read(offset, outgoing(length));
      exchange(length, timeout);
      for (int member = 0; member < size(); ++member) {
        if (!inbox(member).empty()) write(member, offset, inbox(member));
      }
    });
  }

  void leave() noexcept override { gate_.leave(); }

 private:
  [[nodiscard]] Slot& slot(int member, std::uint64_t round) const {
    return mailboxes_[member].slots[round % 2];
  }

  [[nodiscard]] std::span<std::byte> outgoing(std::size_t bytes) const {
    return std::span(slot(rank_, gate_.round() + 1).bytes).first(bytes);
  }

  std::span<Mailbox> mailboxes_;
  Gate gate_;  ///< Keeps the job, and so the mailboxes, mapped.
  int rank_;
};

}  // namespace

std::unique_ptr<Transport> make_transport(std::shared_ptr<const Job> job, int rank) {
  return std::make_unique<SharedMemory>(std::move(job), rank);
}

}  // namespace phalanx::dist::shm
