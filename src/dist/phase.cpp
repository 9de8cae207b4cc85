// A block of work that succeeds on every rank or fails on every rank.
#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include <fmt/format.h>

#include "dist/access.hpp"
#include "dist/binding.hpp"
#include "dist/communicator.hpp"
#include "dist/reports.hpp"
#include "exec/new_arrays.hpp"

namespace phalanx::dist {
namespace {

using Failure = Phase::Failure;
constexpr auto kUniform = Transport::Outcome::Uniform;

/// The highest number of any phase that this process has begun.
std::atomic<std::uint64_t> last_phase{0};

/// Gives a number that none of the members has used, and sets `claim`.
std::uint64_t begin(detail::Communicator& group, std::string_view name, std::optional<Family::Claim>& claim) {
  std::uint64_t number = 0;
  group.run(Verb::BeginPhase, [&](Call& call) {
    call.attempt([&] { claim.emplace(group.family(), name); });
    const std::uint64_t proposal = ++last_phase;
    const auto text = text_payload(name);
    const auto payload = call.declare({}, sizeof proposal + text.size());
    std::memcpy(payload.data(), &proposal, sizeof proposal);
    std::ranges::copy(text, payload.begin() + sizeof proposal);

    std::map<int, std::string> names;
    for (const Message& message : call.open()) {
      std::uint64_t proposed = 0;
      std::memcpy(&proposed, message.payload.data(), sizeof proposed);
      number = std::max(number, proposed);
      names.emplace(names.size(),
                    fmt::format("'{}'", payload_text(message.payload.subspan(sizeof proposed))));
    }
    if (std::ranges::any_of(names, [&](const auto& entry) { return entry.second != names[0]; }))
      call.mismatch(names);
  });
  for (std::uint64_t last = last_phase; last < number && !last_phase.compare_exchange_weak(last, number);) {
  }
  return number;
}

/// Describes the exception in flight. One that is no C++ exception ends the thread, and goes through.
Failure current_failure() {
  if (!std::current_exception()) throw;
  try {
    throw;
  } catch (const RemoteFailure& error) {
    return {error.what(), true};
  } catch (const std::exception& error) {
    return {error.what()};
  } catch (...) {
    return {"an exception that is no std::exception"};
  }
}

/// A rank's part in the failure. The greatest that any rank has is the cause.
enum class Blame : std::uint8_t { None, PassedOn, Own };

}  // namespace

struct Phase::State {
  State(const Group& handle, std::string_view name)
      : handle(handle),
        group(detail::Access::communicator(handle)),
        name(name),
        number(begin(group, name, claim)) {}

  Group handle;
  detail::Communicator& group;
  std::string name;
  std::optional<Family::Claim> claim;  ///< It lasts through the vote.
  std::uint64_t number;
  std::optional<exec::NewArrays> arrays{std::in_place};
  std::vector<Family::Member> made;  ///< The groups of a failed block, until the vote is over.

  /// Ends every wait inside the phase, and has the groups start afresh.
  Blame call_off(const Failure& failure) {
    const bool is_first = !group.is_abandoned();
    if (is_first) group.transport().raise_alarm(number, payload_text(text_payload(failure.reason)));
    group.restart(number);
    for (const auto& descendant : group.family().descendants()) descendant->restart(number);
    made = group.family().close_phase(number);
    if (!failure.is_remote) return Blame::Own;
    return is_first ? Blame::PassedOn : Blame::None;
  }

  /// The reasons of the ranks that are the cause.
  [[nodiscard]] std::map<int, std::string> vote(Blame blame, std::string_view reason) const {
    std::map<int, std::string> causes;
    group.run(Verb::EndPhase, [&](Call& call) {
      const auto text = text_payload(reason);
      const auto payload = call.declare({}, 1 + text.size());
      payload[0] = static_cast<std::byte>(blame);
      std::ranges::copy(text, payload.begin() + 1);
      const auto messages = call.open(kUniform);
      auto greatest = static_cast<std::byte>(Blame::PassedOn);
      for (const Message& message : messages) greatest = std::max(greatest, message.payload[0]);
      for (int member = 0; member < call.size(); ++member) {
        const auto sent = messages[member].payload;
        if (sent[0] == greatest) causes.emplace(member, payload_text(sent.subspan(1)));
      }
    });
    return causes;
  }
};

Phase::Phase(const Group& group, std::string_view name) : state_(std::make_unique<State>(group, name)) {
  state_->group.family().open_phase(state_->number, state_->name);
}

Phase::~Phase() {
  if (!state_) return;
  state_->group.family().close_phase(state_->number);
  state_->group.try_leave();
}

void Phase::end(const std::optional<Failure>& failure) {
  if (!state_) throw InvalidState("phase: this one has ended already");
  const std::unique_ptr<State> state = std::move(state_);
  std::optional<Failure> own = failure;
  std::exception_ptr late;
  if (!own) {
    try {
      state->arrays.value().finish();
      state->group.run(Verb::EndPhase, [](Call& call) { call.open(kUniform); });
      state->group.family().close_phase(state->number);
      return;
    } catch (...) {
      own = current_failure();
      late = std::current_exception();
    }
  }
  state->arrays.reset();
  if (state->group.is_forked()) return late ? std::rethrow_exception(late) : void();

  const Blame blame = state->call_off(*own);
  std::map<int, std::string> causes;
  try {
    causes = state->vote(blame, own->reason);
  } catch (const CommError&) {
    if (blame != Blame::Own) throw;
  }
  if (!causes.empty() && !causes.contains(state->group.rank())) throw phase_failure(state->name, causes);
  if (late) std::rethrow_exception(late);
}

void Group::run_phase(std::string_view name, const std::function<void()>& work) const {
  Phase phase(*this, name);
  try {
    work();
  } catch (...) {
    phase.end(current_failure());
    throw;
  }
  phase.end(std::nullopt);
}

}  // namespace phalanx::dist
