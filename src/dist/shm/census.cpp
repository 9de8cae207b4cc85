#include "dist/shm/census.hpp"

#include <algorithm>

namespace phalanx::dist::shm {
namespace {

constexpr std::uint64_t kWithdrawal = std::uint64_t{1} << 16U;
static_assert(kMaxRanks < kWithdrawal);

bool is_decided(std::uint64_t word) { return word % kWithdrawal != 0; }

}  // namespace

bool Census::is_complete() const {
  return is_decided(decision_.load()) ||
         std::ranges::all_of(ballots_, [](const Ballot* ballot) { return ballot->present.load() != 0; });
}

Census::State Census::look(core::FunctionRef<bool(int)> is_gone, bool overdue,
                           core::FunctionRef<std::uint64_t(int)> new_ticket) {
  std::uint64_t word = decision_.load();
  if (is_decided(word)) return State::Decided;
  Ranks kept;
  late_.reset();
  for (int member = 0; std::cmp_less(member, ballots_.size()); ++member) {
    if (member != rank_ && is_gone(member)) continue;
    (ballots_[member]->present.load() != 0 ? kept : late_)[member] = true;
  }
  if (late_.any() && !overdue) return State::Waiting;
  if (kept.count() <= late_.count()) return withdraw() ? State::NoMajority : State::Decided;
  ballots_[rank_]->proposal = {kept, late_, new_ticket(static_cast<int>(kept.count()))};
  const bool won = decision_.compare_exchange_strong(word, word + static_cast<std::uint64_t>(rank_) + 1);
  return won || is_decided(word) ? State::Decided : State::Waiting;
}

bool Census::withdraw() {
  ballots_[rank_]->present.store(0);
  for (std::uint64_t word = decision_.load(); !is_decided(word);) {
    if (decision_.compare_exchange_strong(word, word + kWithdrawal)) return true;
  }
  return false;
}

std::optional<Count> Census::decision() const {
  const std::uint64_t word = decision_.load();
  if (!is_decided(word)) return std::nullopt;
  return ballots_[(word % kWithdrawal) - 1]->proposal;
}

bool Census::is_waiting(int member) const {
  return ballots_[member]->present.load() != 0 && !is_decided(decision_.load());
}

}  // namespace phalanx::dist::shm
