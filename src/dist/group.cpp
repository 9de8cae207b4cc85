// A group's properties, and its calls that move no arrays.
#include <algorithm>

#include <phalanx/dist.hpp>

#include "dist/access.hpp"
#include "dist/binding.hpp"
#include "dist/communicator.hpp"

namespace phalanx::dist {

int Group::rank() const { return communicator_->rank(); }

int Group::size() const { return communicator_->size(); }

std::vector<int> Group::members() const {
  const auto members = communicator_->transport().members();
  return {members.begin(), members.end()};
}

std::string Group::transport() const { return communicator_->transport().name(); }

Seconds Group::timeout() const { return communicator_->timeout(); }

void Group::set_timeout(Seconds timeout) const {
  check_timeout(timeout, "Group");
  communicator_->set_timeout(timeout);
}

void Group::barrier() const {
  communicator_->run(Verb::Barrier, [](Call& call) { call.open(); });
}

Vote Group::agree(bool ok, std::string_view reason) const {
  Vote vote;
  communicator_->run(Verb::Agree, [&](Call& call) {
    // A yes has no payload. A no has one byte before its reason, which may be empty.
    if (!ok) {
      const auto text = text_payload(reason);
      std::ranges::copy(text, call.declare({}, 1 + text.size()).begin() + 1);
    }
    for (int member = 0; const Message& message : call.open(Transport::Outcome::Uniform)) {
      if (!message.payload.empty()) vote.failures.emplace(member, payload_text(message.payload.subspan(1)));
      ++member;
    }
  });
  return vote;
}

void refuse(const Group& group, Verb verb, const std::string& reason) {
  try {
    detail::Access::communicator(group).run(verb, [&](Call& call) {
      call.attempt([&] { throw Refusal(reason); });
      call.open(verb == Verb::Agree ? Transport::Outcome::Uniform : Transport::Outcome::MayDiffer);
    });
  } catch (const Refusal&) {
    return;
  }
}

}  // namespace phalanx::dist
