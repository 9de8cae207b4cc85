#include "dist/shm/transport.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "dist/shm/bulk.hpp"
#include "dist/shm/rounds.hpp"
#include "dist/shm/switchboard.hpp"

namespace phalanx::dist::shm {
namespace {

// Every rank reads all of what rides along, so more is better shared out.
constexpr std::size_t kEagerBytes = 64 << 10;
static_assert(Transport::kHeaderRoom + kEagerBytes <= sizeof(Cell::bytes));
constexpr std::size_t kFirstLine = kCacheLine - offsetof(Slot, bytes);
// So much of each message can be on its way while the protocol checks headers and takes memory.
constexpr std::uint64_t kPrefetchedBytes = 1024;

struct alignas(kCacheLine) Outbox
    : std::array<std::byte, Transport::kHeaderRoom + (Transport::kRoomPerMember * kMaxRanks) + kEagerBytes> {
};
static_assert(sizeof(Outbox) <= kSlotBytes);

class SharedMemory final : public Transport {
 public:
  SharedMemory(std::shared_ptr<const Job> job, std::uint64_t region, std::vector<int> members, int rank)
      : circle_(std::move(job), region, std::move(members), rank), inbox_(circle_.size()) {}

  [[nodiscard]] const char* name() const override { return "shm"; }
  [[nodiscard]] int rank() const override { return circle_.rank(); }
  [[nodiscard]] std::span<const int> members() const override { return circle_.members(); }
  [[nodiscard]] std::size_t eager_bytes() const override { return kEagerBytes; }

  [[nodiscard]] std::span<std::byte> outbox() override { return *outbox_; }

  // Peers spin on the first line of the slot, and would take it back between writes that came one by one.
  void post(std::size_t bytes) override {
    Slot& slot = circle_.next_slot();
    if (bytes > kFirstLine) std::memcpy(&slot.bytes[kFirstLine], &(*outbox_)[kFirstLine], bytes - kFirstLine);
    std::memcpy(slot.bytes.data(), outbox_->data(), kFirstLine);
    slot.length = bytes;
    circle_.arrive();
    is_posted_ = true;
  }

  std::span<const std::span<const std::byte>> exchange(std::size_t bytes, Outcome /*outcome*/,
                                                       const Patience& patience) override {
    if (!is_posted_) post(bytes);
    is_posted_ = false;
    circle_.pass(patience);
    for (int member = 0; member < circle_.size(); ++member) {
      if (member == circle_.rank()) continue;
      const Slot& sent = circle_.last_slot(member);
      inbox_[member] = {sent.bytes.data(), sent.length};
      for (std::size_t at = kFirstLine; at < std::min(sent.length, kPrefetchedBytes); at += kCacheLine)
        __builtin_prefetch(&sent.bytes[at]);
    }
    inbox_[circle_.rank()] = {circle_.last_slot(circle_.rank()).bytes.data(), bytes};
    return inbox_;
  }

  void reduce(const Combiner& combine, const Piece& in, const Piece& out, std::span<const std::size_t> bounds,
              const Patience& patience) override {
    shm::reduce(circle_, combine, in, out, bounds, patience);
  }
  void gather(const Piece& own, std::span<const Piece> from, const Patience& patience) override {
    shm::gather(circle_, reads_, own, from, patience);
  }
  void all_to_all(std::span<const Piece> to, std::span<const Piece> from, std::size_t longest,
                  const Patience& patience) override {
    shm::all_to_all(circle_, reads_, to, from, longest, patience);
  }

  [[nodiscard]] Pipes connect(std::optional<Half> send, std::optional<Half> receive) override {
    return switchboard_.connect(send, receive);
  }
  void wait(core::FunctionRef<bool()> ready, std::span<const int> awaited, bool polls,
            const Patience& patience) override {
    switchboard_.wait(ready, awaited, polls, patience);
  }
  void hang_up(const Patience& /*patience*/) override { switchboard_.hang_up(); }

  void raise_alarm(std::uint64_t phase, std::string_view reason) override {
    Alarm& alarm = circle_.own().alarm;
    alarm.length = static_cast<std::uint32_t>(reason.copy(alarm.reason.data(), alarm.reason.size()));
    alarm.phase = phase;
    circle_.wake_all();
  }

  [[nodiscard]] std::map<int, std::string> alarms(std::uint64_t phase) override {
    std::map<int, std::string> reasons;
    for (int member = 0; member < circle_.size(); ++member) {
      const Alarm& alarm = circle_[member].alarm;
      if (alarm.phase == phase) reasons.emplace(member, std::string(alarm.reason.data(), alarm.length));
    }
    return reasons;
  }

  void restart(std::uint64_t phase) override {
    reads_.has_failed = false;
    circle_.restart(phase);
  }
  void resume(const Patience& patience) override { circle_.resume(patience); }

  [[nodiscard]] std::uint64_t new_ticket(int size) override { return circle_.job()->add_region(size); }

  [[nodiscard]] std::unique_ptr<Transport> subgroup(std::span<const int> members,
                                                    std::uint64_t ticket) override {
    std::vector<int> in_job;
    for (const int member : members) in_job.push_back(circle_.members()[member]);
    const auto place = static_cast<int>(std::ranges::find(members, rank()) - members.begin());
    return std::make_unique<SharedMemory>(circle_.job(), ticket, std::move(in_job), place);
  }

  [[nodiscard]] std::unique_ptr<Transport> shrink(Seconds timeout) override {
    const Count count = circle_.shrink(timeout);
    return subgroup(list_of(count.kept), count.ticket);
  }

  [[nodiscard]] std::optional<Breakdown> breakdown() override { return circle_.breakdown(); }

  void leave() noexcept override {
    switchboard_.abandon();
    circle_.close({Breakdown::Cause::Left, 0, Ranks().set(rank())});
  }

 private:
  Circle circle_;
  Switchboard switchboard_{circle_};
  DirectReads reads_{circle_.size()};
  std::unique_ptr<Outbox> outbox_ = std::make_unique<Outbox>();
  bool is_posted_ = false;
  std::vector<std::span<const std::byte>> inbox_;
};

}  // namespace

std::unique_ptr<Transport> make_transport(std::shared_ptr<const Job> job, int rank) {
  std::vector<int> members(job->size());
  std::iota(members.begin(), members.end(), 0);
  return std::make_unique<SharedMemory>(std::move(job), kWorldRegion, std::move(members), rank);
}

}  // namespace phalanx::dist::shm
