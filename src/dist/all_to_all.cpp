// The collective in which each rank has rows of its own for each other.
#include <algorithm>
#include <limits>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dist/collective.hpp"

namespace phalanx::dist {
namespace {

using Counts = std::vector<std::int64_t>;

/// Gives their sum.
std::int64_t check_counts(std::span<const std::int64_t> counts, const char* name, int size) {
  if (std::cmp_not_equal(counts.size(), size)) {
    throw ValueError(
        fmt::format("variable_all_to_all: {} has {} counts for a group of {}", name, counts.size(), size));
  }
  std::int64_t total = 0;
  for (const std::int64_t count : counts) {
    if (count < 0)
      throw ValueError(fmt::format("variable_all_to_all: {} has the negative count {}", name, count));
    if (count > std::numeric_limits<std::int64_t>::max() - total)
      throw ValueError(fmt::format("variable_all_to_all: the sum of {} overflows 64 bits", name));
    total += count;
  }
  return total;
}

void check_arguments(const Array& x, const Counts& send_counts, const std::optional<Counts>& recv_counts,
                     int size) {
  if (x.shape().empty())
    throw ValueError("variable_all_to_all: the array has no rows to send; it needs at least one axis");
  if (const std::int64_t total = check_counts(send_counts, "send_counts", size); total != x.shape()[0]) {
    throw ValueError(fmt::format("variable_all_to_all: send_counts add up to {}, and the array has {} rows",
                                 total, x.shape()[0]));
  }
  if (recv_counts) check_counts(*recv_counts, "recv_counts", size);
}

/// The payloads of the first round: the send counts, any receive counts, and then a small array.
class Table {
 public:
  explicit Table(std::span<const Message> messages) : messages_(messages) {}

  [[nodiscard]] std::span<const std::int64_t> sends(int member) const {
    return counts(member).first(messages_.size());
  }
  /// Empty if it gave none.
  [[nodiscard]] std::span<const std::int64_t> expects(int member) const {
    return counts(member).subspan(messages_.size());
  }
  [[nodiscard]] std::span<const std::byte> rows(int member) const {
    return messages_[member].payload.subspan(counts(member).size_bytes());
  }

  /// Every rank sees the whole table, so all find the same fault.
  void check(Call& call) const {
    bool fits = true;
    for (int to = 0; to < call.size(); ++to) {
      for (int from = 0; const std::int64_t count : expects(to)) fits &= count == sends(from++)[to];
    }
    if (fits) return;
    std::map<int, std::string> passed;
    for (int member = 0; member < call.size(); ++member) {
      passed[member] = fmt::format("send_counts [{}]", fmt::join(sends(member), ", "));
      if (!expects(member).empty())
        passed[member] += fmt::format(" and recv_counts [{}]", fmt::join(expects(member), ", "));
    }
    call.mismatch(passed);
  }

 private:
  [[nodiscard]] std::span<const std::int64_t> counts(int member) const {
    const Message& message = messages_[member];
    return {reinterpret_cast<const std::int64_t*>(message.payload.data()),
            messages_.size() * (message.header.arguments.has_recv_counts ? 2 : 1)};
  }

  std::span<const Message> messages_;
};

void copy_payloads(const Table& table, int rank, int size, std::size_t row_bytes, const Piece& out) {
  std::size_t offset = 0;
  for (int member = 0; member < size; ++member) {
    const auto counts = table.sends(member);
    std::int64_t before = 0;
    for (const std::int64_t count : counts.first(rank)) before += count;
    const auto rows = table.rows(member).subspan(static_cast<std::size_t>(before) * row_bytes,
                                                 static_cast<std::size_t>(counts[rank]) * row_bytes);
    out.write(offset, rows);
    offset += rows.size();
  }
}

/// `bytes` is as for DeviceLinks::all_to_all.
void move_pieces(Call& call, const Staging& staging, std::span<const std::size_t> bytes) {
  const auto size = static_cast<std::size_t>(call.size());
  const auto rank = static_cast<std::size_t>(call.rank());
  std::vector<Piece> to(size);
  std::vector<Piece> from(size);
  for (std::size_t member = 0, sent = 0, received = 0; member < size; ++member) {
    to[member] = staging.input().part(sent, bytes[(rank * size) + member]);
    from[member] = staging.output().part(received, bytes[(member * size) + rank]);
    sent += to[member].bytes;
    received += from[member].bytes;
  }
  std::size_t longest = 0;
  for (std::size_t pair = 0; pair < bytes.size(); ++pair) {
    if (pair / size != pair % size) longest = std::max(longest, bytes[pair]);
  }
  call.transport().all_to_all(to, from, longest, call.patience());
}

}  // namespace

Received Group::variable_all_to_all(const Array& x, const Counts& send_counts,
                                    const std::optional<Counts>& recv_counts) const {
  Counts received;
  const auto body = [&](Call& call, Staging& staging) {
    call.attempt([&] {
      communicator_->rules().check(Verb::VariableAllToAll, x);
      check_arguments(x, send_counts, recv_counts, size());
      received.resize(send_counts.size());
      staging.use(x);
      Arguments arguments = staging.arguments();
      arguments.has_recv_counts = recv_counts.has_value();
      const auto sends = std::as_bytes(std::span(send_counts));
      const auto lead = offer(call, staging, arguments, sends.size() * (recv_counts ? 2 : 1));
      const auto next = std::ranges::copy(sends, lead.begin()).out;
      if (recv_counts) std::ranges::copy(std::as_bytes(std::span(*recv_counts)), next);
      guess_result(call, staging, x, 0, communicator_->last_length());
    });
    const auto messages = call.open();
    const Table table(messages);
    table.check(call);
    const std::size_t row_bytes = messages.front().header.arguments.bytes(1);
    const bool all_ride = std::ranges::all_of(
        messages, [&](const Message& message) { return call.rides_along(message.header.arguments.bytes()); });
    call.attempt([&] {
      for (int member = 0; member < size(); ++member) received[member] = table.sends(member)[rank()];
      Shape shape = x.shape();
      shape[0] = communicator_->last_length() = check_counts(received, "what this rank receives", size());
      staging.reserve(x.dtype(), shape);
      if (all_ride) return copy_payloads(table, rank(), size(), row_bytes, staging.output());
      if (call.rides_along(x.nbytes())) staging.hold_input();
    });
    if (all_ride) return row_bytes > 0 && all_have_room(messages) ? void() : call.confirm();

    std::vector<std::size_t> bytes;
    for (int member = 0; member < size(); ++member) {
      for (const std::int64_t count : table.sends(member))
        bytes.push_back(static_cast<std::size_t>(count) * row_bytes);
    }
    const std::vector<Site> sites = sites_of(messages);
    call.confirm();
    const char* path =
        sites.empty() ? nullptr : communicator_->links().all_to_all(call, sites, x, staging.result(), bytes);
    if (path == nullptr) move_pieces(call, staging, bytes);
    staging.set_path(path);
    call.confirm();
  };
  const Array values = run_collective(*communicator_, Verb::VariableAllToAll, body);
  return {values, std::move(received)};
}

}  // namespace phalanx::dist
