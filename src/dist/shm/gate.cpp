#include "dist/shm/gate.hpp"

#include <chrono>
#include <thread>
#include <utility>
#include <vector>

#include "core/interrupt.hpp"
#include "core/system.hpp"
#include "dist/shm/futex.hpp"

namespace phalanx::dist::shm {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kSpins = 64;
// Long enough for a peer to copy a chunk, so that a large transfer does not sleep between chunks.
constexpr std::chrono::microseconds kYieldTime{300};
// How often a sleeper looks for dead peers, its deadline and interrupts.
constexpr std::chrono::milliseconds kTick{40};

constexpr unsigned kArrivalBits = 53;
static_assert(kMaxRanks < (std::uint64_t{1} << (64 - kArrivalBits)));

std::uint64_t arrivals(std::uint64_t word) { return word & ((std::uint64_t{1} << kArrivalBits) - 1); }
bool is_closed(std::uint64_t word) { return (word >> kArrivalBits) != 0; }
std::size_t closer(std::uint64_t word) { return (word >> kArrivalBits) - 1; }
std::uint64_t closed_by(std::uint64_t word, std::uint64_t rank) {
  return word | ((rank + 1) << kArrivalBits);
}

Breakdown to_breakdown(const Verdict& verdict) {
  std::vector<int> ranks;
  for (int rank = 0; rank < kMaxRanks; ++rank) {
    if (verdict.ranks[rank]) ranks.push_back(rank);
  }
  return {verdict.cause, std::move(ranks), Seconds(verdict.waited_seconds)};
}

}  // namespace

Gate::Gate(std::shared_ptr<const Job> job, int rank)
    : job_(std::move(job)),
      state_(job_->gate()),
      rank_(rank),
      crowded_(job_->size() > core::usable_cores()) {}

void Gate::pass(Seconds timeout) {
  arrive();
  if (!spin()) sleep(timeout);
  const std::uint64_t word = state_.word;
  if (!is_open(word)) throw to_breakdown(job_->mailboxes()[closer(word)].verdict);
}

void Gate::leave() noexcept {
  Verdict verdict{.cause = Breakdown::Cause::Left, .waited_seconds = 0, .ranks = {}};
  verdict.ranks[rank_] = true;
  std::uint64_t word = state_.word;
  while (!is_closed(word) && !close(word, verdict)) word = state_.word;
}

bool Gate::is_open(std::uint64_t word) const { return arrivals(word) >= round_ * job_->size(); }

bool Gate::is_decided(std::uint64_t word) const { return is_open(word) || is_closed(word); }

void Gate::arrive() {
  ++round_;
  std::uint64_t word = state_.word.load(std::memory_order_relaxed);
  do {
    if (is_closed(word)) return;
  } while (!state_.word.compare_exchange_weak(word, word + 1));
  // After the count, so that a round that lacks an arrival always has a member to blame.
  job_->mailboxes()[rank_].round.store(round_, std::memory_order_release);
  if (is_open(word + 1)) ring();
}

bool Gate::spin() const {
  for (int i = crowded_ ? 1 : kSpins; i > 0; --i) {
    if (is_decided(state_.word)) return true;
    relax();
  }
  for (const auto end = Clock::now() + kYieldTime; Clock::now() < end;) {
    std::this_thread::yield();
    if (is_decided(state_.word)) return true;
  }
  return false;
}

void Gate::sleep(Seconds timeout) {
  const auto start = Clock::now();
  while (true) {
    // Counting itself before the last look means that whoever changes the word afterwards will ring.
    ++state_.sleepers;
    const std::uint32_t bell = state_.bell;
    if (!is_decided(state_.word)) sleep_on(state_.bell, bell, kTick);
    --state_.sleepers;

    const std::uint64_t word = state_.word;
    if (is_decided(word)) return;
    const auto verdict = judge(Clock::now() - start >= timeout, timeout);
    if (verdict && close(word, *verdict)) return;
    core::poll_interrupt();
  }
}

std::optional<Verdict> Gate::judge(bool overdue, Seconds timeout) const {
  std::bitset<kMaxRanks> ended;
  std::bitset<kMaxRanks> late;
  for (int member = 0; member < job_->size(); ++member) {
    ended[member] = member != rank_ && job_->has_ended(member);
    late[member] = overdue && job_->mailboxes()[member].round < round_;
  }
  if (ended.any()) return Verdict{.cause = Breakdown::Cause::Ended, .waited_seconds = 0, .ranks = ended};
  if (late.any())
    return Verdict{.cause = Breakdown::Cause::Late, .waited_seconds = timeout.count(), .ranks = late};
  return std::nullopt;
}

/// Fails if the word has changed, since the verdict may then be out of date: a peer that has ended may have
/// passed this round first.
bool Gate::close(std::uint64_t word, const Verdict& verdict) {
  job_->mailboxes()[rank_].verdict = verdict;
  if (!state_.word.compare_exchange_strong(word, closed_by(word, rank_))) return false;
  ring();
  return true;
}

void Gate::ring() {
  if (state_.sleepers == 0) return;
  ++state_.bell;
  wake_all(state_.bell);
}

}  // namespace phalanx::dist::shm
