#include "dist/family.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "dist/communicator.hpp"
#include "dist/reports.hpp"

namespace phalanx::dist {
namespace {

/// Guards every Family. No group is dropped, and no transport waits, while it is held.
std::mutex families;
/// In all families. It spares calls outside phases the lock.
std::atomic<int> open_claims{0};

bool contains_all(const Transport& whole, const Transport& part) {
  return std::ranges::all_of(part.members(), [&](int rank) {
    return std::ranges::find(whole.members(), rank) != whole.members().end();
  });
}

}  // namespace

Family::Claim::Claim(Family& family, std::string_view phase, std::thread::id thread)
    : family_(family), phase_(phase), thread_(thread) {
  const std::scoped_lock lock(families);
  family_.claims_.push_back(this);
  ++open_claims;
}

// A call marks its group as busy and then looks for claims. This does the reverse, so one sees the other.
Family::Claim::Claim(Family& family, std::string_view phase)
    : Claim(family, phase, std::this_thread::get_id()) {
  for (const Member& group : family.descendants()) {
    if (group->is_busy()) {
      throw InvalidState(
          fmt::format("phase '{}': a subgroup or route of this group is in the middle of a call; let the "
                      "other thread finish before the phase begins",
                      phase));
    }
    group->family().check_unclaimed("phase");
  }
}

Family::Claim::~Claim() {
  const std::scoped_lock lock(families);
  std::erase(family_.claims_, this);
  --open_claims;
}

void Family::check_unclaimed(const char* call) const {
  if (open_claims == 0) return;
  const std::scoped_lock lock(families);
  for (const Family* family = this; family != nullptr; family = family->above()) {
    for (const Claim* claim : family->claims_) {
      if (claim->thread_ == std::this_thread::get_id()) continue;
      throw InvalidState(
          fmt::format("{}: another thread is in the phase '{}', and until it ends, only that thread may use "
                      "its group, and that group's subgroups and routes",
                      call, claim->phase_));
    }
  }
}

Family* Family::above() const { return parent_ ? &parent_->family() : nullptr; }

void Family::adopt(const Member& parent, const Member& child) {
  Member former;
  const std::scoped_lock lock(families);
  std::erase_if(parent->family().children_, [](const auto& entry) { return entry.expired(); });
  parent->family().children_.push_back(child);
  for (Family* family = &parent->family(); family != nullptr; family = family->above()) {
    for (OpenPhase& phase : family->phases_) phase.made.push_back(child);
  }
  former = std::exchange(child->family().parent_, parent);
  if (former)
    std::erase_if(former->family().children_, [&](const auto& entry) {
      return !entry.owner_before(child) && !child.owner_before(entry);
    });
}

void Family::hand_over(const Member& successor) {
  std::vector<Member> held;
  Member parent;
  {
    const std::scoped_lock lock(families);
    successor_ = successor;
    parent = parent_;
    // The groups above may have been shrunk already.
    for (const Family* family = above(); family != nullptr && parent == parent_; family = family->above()) {
      for (const Family* old = family; held.emplace_back(old->successor_.lock()); old = &parent->family()) {
        if (!contains_all(held.back()->transport(), successor->transport())) break;
        parent = held.back();
      }
    }
  }
  if (parent) adopt(parent, successor);
  // Parents come before their children, which then move with them.
  for (const Member& group : descendants()) {
    if (contains_all(successor->transport(), group->transport()) && group->family().stems_from(*this))
      adopt(successor, group);
  }
}

bool Family::stems_from(const Family& ancestor) const {
  const std::scoped_lock lock(families);
  const Family* family = above();
  while (family != nullptr && family != &ancestor) family = family->above();
  return family != nullptr;
}

std::vector<Family::Member> Family::descendants() const {
  std::vector<Member> found;
  const std::scoped_lock lock(families);
  for (std::size_t done = 0; done <= found.size(); ++done) {
    for (const auto& entry : done == 0 ? children_ : found[done - 1]->family().children_) {
      if (Member child = entry.lock()) found.push_back(std::move(child));
    }
  }
  return found;
}

void Family::open_phase(std::uint64_t number, std::string name) {
  const std::scoped_lock lock(families);
  phases_.push_back({number, std::move(name)});
}

std::vector<Family::Member> Family::close_phase(std::uint64_t number) noexcept {
  const std::scoped_lock lock(families);
  const auto phase = std::ranges::find(phases_, number, &OpenPhase::number);
  if (phase == phases_.end()) return {};
  std::vector<Member> made = std::move(phase->made);
  phases_.erase(phase);
  return made;
}

std::optional<RemoteFailure> Family::failed_phase() const {
  std::optional<RemoteFailure> outermost;
  const std::scoped_lock lock(families);
  for (const Family* family = this; family != nullptr; family = family->above()) {
    for (const OpenPhase& phase : family->phases_) {
      if (phase.number == restarted_for_) continue;
      const auto reasons = family->group_.transport().alarms(phase.number);
      if (reasons.empty()) continue;
      outermost = phase_failure(phase.name, reasons);
      break;
    }
  }
  return outermost;
}

}  // namespace phalanx::dist
