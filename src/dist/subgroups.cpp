// The calls that make new groups.
#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/hash.hpp"
#include "dist/access.hpp"
#include "dist/communicator.hpp"

namespace phalanx::dist {
namespace {

using detail::Access;
using Parent = std::shared_ptr<detail::Communicator>;

void check_members(const std::vector<int>& members, int size) {
  if (members.empty()) throw ValueError("subgroup: it needs at least one member");
  std::set<int> seen;
  for (const int member : members) {
    if (member < 0 || member >= size)
      throw ValueError(fmt::format("subgroup: {} is not a rank of this group of {}", member, size));
    if (!seen.insert(member).second)
      throw ValueError(fmt::format("subgroup: rank {} is listed twice", member));
  }
}

/// Once the ranks agree on `members`: the first names the group, each opens its end, and all hear whether
/// that worked.
std::optional<Group> form(Call& call, const Parent& parent, const std::vector<int>& members,
                          const Rules& rules) {
  std::uint64_t ticket = 0;
  if (call.rank() == members.front())
    call.attempt([&] { ticket = call.transport().new_ticket(static_cast<int>(members.size())); });
  std::memcpy(&ticket, call.share(std::as_bytes(std::span(&ticket, 1)))[members.front()].payload.data(),
              sizeof ticket);

  Parent child;
  if (std::ranges::find(members, call.rank()) != members.end()) {
    call.attempt([&] {
      child = std::make_shared<detail::Communicator>(call.transport().subgroup(members, ticket),
                                                     parent->timeout(), rules);
      Family::adopt(parent, child);
    });
  }
  call.share({}, Transport::Outcome::Uniform);
  return child ? std::optional(Access::group(std::move(child))) : std::nullopt;
}

/// Opens a call in which all ranks must pass the same bytes.
void open_alike(Call& call, std::span<const std::byte> own,
                core::FunctionRef<std::string(std::span<const std::byte>)> describe) {
  call.attempt([&] { std::ranges::copy(own, call.declare({}, own.size()).begin()); });
  const auto messages = call.open();
  if (std::ranges::all_of(messages, [&](const Message& m) { return std::ranges::equal(m.payload, own); }))
    return;
  std::map<int, std::string> passed;
  for (int member = 0; member < call.size(); ++member) passed[member] = describe(messages[member].payload);
  call.mismatch(passed);
}

}  // namespace

std::optional<Group> Group::subgroup(const std::vector<int>& members) const {
  std::optional<Group> result;
  communicator_->run(Verb::Subgroup, [&](Call& call) {
    call.attempt([&] { check_members(members, size()); });
    open_alike(call, std::as_bytes(std::span(members)), [](std::span<const std::byte> bytes) {
      const std::span list(reinterpret_cast<const int*>(bytes.data()), bytes.size() / sizeof(int));
      return fmt::format("members [{}]", fmt::join(list, ", "));
    });
    result = form(call, communicator_, members, communicator_->rules());
  });
  return result;
}

Group Group::shrink() const { return Access::group(communicator_->shrink(timeout())); }

Layout Group::apply(const Manifest& manifest) const {
  const detail::Declarations& declared = Access::declarations(manifest);
  const std::string text = manifest.to_json();
  const auto digest = core::hash128(std::as_bytes(std::span(text)));

  Layout layout;
  communicator_->run(Verb::Apply, [&](Call& call) {
    open_alike(call, digest, [](std::span<const std::byte> bytes) {
      return fmt::format("the manifest with hash {:02x}", fmt::join(bytes.first(8), ""));
    });
    call.attempt([&] {
      if (const detail::Declaration* limits = communicator_->rules().declaration())
        throw InvalidState(fmt::format("apply: the group '{}' is itself bound by a manifest", limits->name));
      if (declared.world_size != size()) {
        throw ValueError(fmt::format("apply: the manifest is for {} ranks, and this group has {}",
                                     declared.world_size, size()));
      }
    });
    call.confirm();
    for (const detail::Declaration& entry : declared.groups) {
      if (const auto group = form(call, communicator_, entry.members, {entry, false}))
        layout.groups.emplace(entry.name, *group);
    }
    for (const detail::Declaration& entry : declared.routes) {
      if (const auto pair = form(call, communicator_, entry.members, {entry, true}))
        layout.routes.emplace(entry.name, Access::route(*pair));
    }
  });
  return layout;
}

int Route::source() const { return Access::communicator(pair_).rules().as_declared(0); }

int Route::destination() const { return Access::communicator(pair_).rules().as_declared(1); }

void Route::send(const Array& x) const { pair_.send(x, 1); }

Array Route::receive() const { return pair_.receive(0); }

}  // namespace phalanx::dist
