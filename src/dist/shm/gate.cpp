#include "dist/shm/gate.hpp"

namespace phalanx::dist::shm {
namespace {

constexpr std::uint64_t kBarred = std::uint64_t{1} << 63U;

}  // namespace

std::optional<Verdict> judge(int size, core::FunctionRef<Fate(int)> fate, core::FunctionRef<Ranks()> absent,
                             bool overdue, Seconds timeout) {
  Ranks gone;
  Ranks shrinking;
  for (int member = 0; member < size; ++member) {
    const Fate its = fate(member);
    gone[member] = its == Fate::Gone;
    shrinking[member] = its == Fate::Shrinking;
  }
  const Ranks late = absent();
  if (late.none()) return std::nullopt;
  if (gone.any()) return Verdict{Breakdown::Cause::Ended, 0, gone};
  if ((shrinking & late).any()) return Verdict{Breakdown::Cause::Shrinking, 0, shrinking & late};
  if (overdue) return Verdict{Breakdown::Cause::Late, timeout.count(), late};
  return std::nullopt;
}

void Gate::arrive() {
  ++round_;
  seen_ = 0;
  std::uint64_t before = std::exchange(written_[round_ % 2], round_);
  word(rank_, round_).compare_exchange_strong(before, round_);
}

bool Gate::is_open() {
  while (seen_ < size() && word(seen_, round_).load() == round_) ++seen_;
  return seen_ == size();
}

Gate::State Gate::look(core::FunctionRef<Fate(int)> fate, bool overdue, Seconds timeout) {
  if (closer_.load() == 0) {
    const auto absent = [&] {
      Ranks ranks;
      for (int member = seen_; member < size(); ++member)
        ranks[member] = word(member, round_).load() != round_;
      return ranks;
    };
    const auto verdict = judge(size(), fate, absent, overdue, timeout);
    if (!verdict) return is_open() ? State::Open : State::Waiting;
    close(*verdict);
  }
  return bar_an_absent_member() ? State::Closed : State::Open;
}

bool Gate::bar_an_absent_member() {
  while (!is_open()) {
    Word<std::uint64_t>& absent = word(seen_, round_);
    std::uint64_t value = absent.load();
    if (value != round_ && absent.compare_exchange_strong(value, value | kBarred)) return true;
  }
  return false;
}

void Gate::close(const Verdict& verdict) {
  std::uint32_t open = 0;
  if (closer_.load() != open) return;
  *seats_[rank_].verdict = verdict;
  closer_.compare_exchange_strong(open, static_cast<std::uint32_t>(rank_) + 1);
}

std::optional<Breakdown> Gate::breakdown() const {
  const std::uint32_t closer = closer_.load();
  if (closer == 0) return std::nullopt;
  const Verdict& verdict = *seats_[closer - 1].verdict;
  return Breakdown(verdict.cause, list_of(verdict.ranks), Seconds(verdict.waited_seconds));
}

}  // namespace phalanx::dist::shm
