#include "dist/call.hpp"

#include <algorithm>
#include <utility>

#include "dist/reports.hpp"

namespace phalanx::dist {
namespace {

/// The axis whose length may differ between ranks, or -1.
int free_axis(const Header& header) {
  if (header.verb == Verb::VariableAllToAll) return 0;
  return header.verb == Verb::AllGatherUneven ? header.arguments.axis.value_or(-1) : -1;
}

bool arrays_fit(const Arguments& a, const Arguments& b, int free) {
  if (a.dtype != b.dtype || a.shape.size() != b.shape.size()) return false;
  for (int axis = 0; std::cmp_less(axis, a.shape.size()); ++axis) {
    if (axis != free && a.shape[axis] != b.shape[axis]) return false;
  }
  return true;
}

bool calls_match(std::span<const Message> messages) {
  const Header& first = messages.front().header;
  const Arguments* array = nullptr;
  for (const Message& message : messages) {
    const Arguments& arguments = message.header.arguments;
    if (message.header.verb != first.verb || arguments.root != first.arguments.root ||
        arguments.axis != first.arguments.axis || arguments.reduction != first.arguments.reduction)
      return false;
    if (!arguments.dtype) continue;
    if (array != nullptr && !arrays_fit(*array, arguments, free_axis(first))) return false;
    array = &arguments;
  }
  return true;
}

}  // namespace

std::span<std::byte> Call::declare(const Arguments& arguments, std::size_t payload_bytes) {
  header_.arguments = arguments;
  payload_bytes_ = payload_bytes;
  return transport_.outbox().subspan(header_bytes(arguments), payload_bytes);
}

std::span<const Message> Call::open(Transport::Outcome outcome) {
  exchange(outcome);
  if (calls_match(messages_)) return messages_;
  std::map<int, std::string> passed;
  for (int member = 0; member < size(); ++member) passed[member] = describe(messages_[member].header);
  mismatch(passed);
}

std::span<const Message> Call::share(std::span<const std::byte> payload, Transport::Outcome outcome) {
  std::ranges::copy(payload, declare({}, payload.size()).begin());
  exchange(outcome);
  return messages_;
}

void Call::mismatch(const std::map<int, std::string>& passed) {
  called_off_ = true;
  throw mismatch_error(header_, messages_, passed);
}

std::size_t Call::write_header() {
  if (has_failed()) {
    header_.failed = true;
    const auto text = text_payload(reason());
    std::ranges::copy(text, declare({}, text.size()).begin());
  }
  encode(header_, transport_.outbox());
  return header_bytes(header_.arguments) + payload_bytes_;
}

void Call::post() {
  transport_.post(write_header());
  is_posted_ = true;
}

void Call::exchange(Transport::Outcome outcome) {
  const std::size_t bytes =
      std::exchange(is_posted_, false) ? header_bytes(header_.arguments) + payload_bytes_ : write_header();
  const auto inbox = transport_.exchange(bytes, outcome, patience_);

  bool any_failed = false;
  for (std::size_t member = 0; member < inbox.size(); ++member) {
    decode(inbox[member], messages_[member]);
    const Header& header = messages_[member].header;
    any_failed |= header.failed;
    // A failed phase leaves the ranks with different counts.
    header_.sequence = std::max(header_.sequence, header.sequence);
  }
  if (!any_failed) return;
  called_off_ = true;
  throw_own_failure();
  std::map<int, std::string> failures;
  for (int member = 0; member < size(); ++member) {
    if (messages_[member].header.failed) failures.emplace(member, payload_text(messages_[member].payload));
  }
  throw remote_failure(label(header_), name_of(header_.verb), failures);
}

}  // namespace phalanx::dist
