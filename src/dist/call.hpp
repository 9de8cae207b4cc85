// The agreement protocol: how the ranks of a group succeed or fail at one collective together.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "dist/attempts.hpp"
#include "dist/header.hpp"
#include "dist/transport.hpp"

namespace phalanx::dist {

/// One rank's part in one collective. Local work goes inside `attempt`, which holds a failure back until the
/// next round tells the others. Every rank then sees the same messages and draws the same conclusion, so all
/// stay in step whatever the outcome. No round may run inside an attempt. Each may also throw what a
/// transport's wait throws.
class Call : public Attempts {
 public:
  /// `messages` is scratch, with one for each member.
  Call(Transport& transport, const Patience& patience, std::span<Message> messages, Header header)
      : transport_(transport), patience_(patience), messages_(messages), header_(header) {}

  [[nodiscard]] const Header& header() const { return header_; }
  [[nodiscard]] Transport& transport() const { return transport_; }
  [[nodiscard]] const Patience& patience() const { return patience_; }
  [[nodiscard]] int rank() const { return transport_.rank(); }
  [[nodiscard]] int size() const { return static_cast<int>(messages_.size()); }

  /// Whether data of `bytes` rides with a header. The answer is the same on every rank.
  [[nodiscard]] bool rides_along(std::size_t bytes) const { return bytes <= transport_.eager_bytes(); }

  /// Sets what `open` sends, and returns the place for a payload: data that rides along, counts and text.
  std::span<std::byte> declare(const Arguments& arguments, std::size_t payload_bytes = 0);

  /// Starts the first round early. A failure from here on cannot be told, so this rank then leaves the group.
  void post();

  /// The first round. Returns every rank's message, which lasts until the next step that waits. Throws this
  /// rank's failure, RemoteFailure or CollectiveMismatch.
  std::span<const Message> open(Transport::Outcome outcome = Transport::Outcome::MayDiffer);

  /// A later round, with a payload of at most kMaxTextBytes. Throws this rank's failure or RemoteFailure.
  std::span<const Message> share(std::span<const std::byte> payload,
                                 Transport::Outcome outcome = Transport::Outcome::MayDiffer);

  /// A round that returns if no rank has failed so far.
  void confirm() { share({}); }

  /// Throws CollectiveMismatch, which every rank must do after the same round. `passed` says what each
  /// passed.
  [[noreturn]] void mismatch(const std::map<int, std::string>& passed);

  /// Whether this call has ended with an error on every rank.
  [[nodiscard]] bool called_off() const { return called_off_; }

 private:
  [[nodiscard]] std::size_t write_header();
  void exchange(Transport::Outcome outcome);

  Transport& transport_;
  const Patience& patience_;
  std::span<Message> messages_;
  Header header_;
  std::size_t payload_bytes_ = 0;
  bool is_posted_ = false;
  bool called_off_ = false;
};

}  // namespace phalanx::dist
