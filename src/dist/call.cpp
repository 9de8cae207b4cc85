#include "dist/call.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "dist/reports.hpp"

namespace phalanx::dist {
namespace {

bool arrays_fit(const Arguments& a, const Arguments& b) {
  if (a.dtype != b.dtype || a.shape.size() != b.shape.size()) return false;
  for (int axis = 0; std::cmp_less(axis, a.shape.size()); ++axis) {
    if (axis != a.uneven_axis && a.shape[axis] != b.shape[axis]) return false;
  }
  return true;
}

bool calls_match(std::span<const Message> messages) {
  const Header& first = messages.front().header;
  const Arguments* array = nullptr;
  for (const Message& message : messages) {
    const Header& header = message.header;
    const Arguments& arguments = header.arguments;
    if (header.sequence != first.sequence || header.operation != first.operation) return false;
    if (arguments.root != first.arguments.root || arguments.uneven_axis != first.arguments.uneven_axis)
      return false;
    if (!arguments.dtype) continue;
    if (array != nullptr && !arrays_fit(*array, arguments)) return false;
    array = &arguments;
  }
  return true;
}

template <class Callback>
auto attempted(Call& call, const Callback& callback) {
  return [&call, &callback](auto... arguments) { call.attempt([&] { callback(arguments...); }); };
}

}  // namespace

bool Call::rides_along(std::size_t bytes) const {
  return bytes <= transport_.outbox().size() - kMaxHeaderBytes;
}

std::span<std::byte> Call::declare(const Arguments& arguments, std::size_t payload_bytes) {
  header_.arguments = arguments;
  payload_bytes_ = payload_bytes;
  return transport_.outbox().subspan(header_bytes(arguments), payload_bytes);
}

std::span<const Message> Call::open() {
  exchange();
  if (calls_match(messages_)) return messages_;
  called_off_ = true;
  throw mismatch_error(header_, messages_);
}

void Call::confirm() {
  declare({});
  exchange();
}

void Call::sum(DType dtype, std::size_t bytes, const Transport::Read& read, const Transport::Write& write) {
  transport_.sum(dtype, bytes, attempted(*this, read), attempted(*this, write), timeout_);
}

void Call::gather(std::span<const std::size_t> bytes, const Transport::Read& read,
                  const Transport::WriteFrom& write) {
  transport_.gather(bytes, attempted(*this, read), attempted(*this, write), timeout_);
}

void Call::throw_own_failure() const {
  if (failure_) std::rethrow_exception(failure_);
}

void Call::fail(const std::exception& error) {
  failure_ = std::current_exception();
  reason_ = error.what();
}

void Call::exchange() {
  if (failure_) {
    header_.failed = true;
    const auto reason = text_payload(reason_);
    std::ranges::copy(reason, declare({}, reason.size()).begin());
  }
  encode(header_, transport_.outbox());
  transport_.exchange(header_bytes(header_.arguments) + payload_bytes_, timeout_);

  messages_.clear();
  messages_.reserve(transport_.size());
  std::map<int, std::string> failures;
  for (int member = 0; member < transport_.size(); ++member) {
    const Message& message = messages_.emplace_back(decode(transport_.inbox(member)));
    if (message.header.failed) failures.emplace(member, payload_text(message.payload));
  }
  if (failures.empty()) return;
  called_off_ = true;
  throw_own_failure();
  throw remote_failure(header_, failures);
}

}  // namespace phalanx::dist
