// The agreement protocol: how the ranks of a group succeed or fail at one call together.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <new>
#include <span>
#include <string>
#include <vector>

#include "dist/header.hpp"
#include "dist/transport.hpp"
#include "exec/sharing.hpp"

namespace phalanx::dist {

/// One rank's part in one collective. Local work goes inside `attempt`, which holds a failure back until the
/// next `open` or `confirm` tells the others. Every rank then sees the same messages and draws the same
/// conclusion, so all stay in step whatever the outcome.
class Call {
 public:
  Call(Transport& transport, std::uint64_t sequence, CommunicationOperation operation, Seconds timeout)
      : transport_(transport), header_{sequence, operation}, timeout_(timeout) {}

  [[nodiscard]] const Header& header() const { return header_; }

  /// Runs `step` unless an earlier one failed. An exception that is not ours is an interrupt, and goes
  /// through.
  template <class Step>
  void attempt(const Step& step) {
    if (failure_) return;
    try {
      step();
    } catch (const Error& error) {
      fail(error);
    } catch (const std::bad_alloc& error) {
      fail(error);
    }
  }

  /// Keeps `x` from being moved or spilled until the call ends, since bringing it back could fail.
  void keep(const Array& x) { kept_.push_back(exec::keep_in_place(x)); }

  /// Whether a payload of `bytes` can ride with a header. The answer is the same on every rank.
  [[nodiscard]] bool rides_along(std::size_t bytes) const;

  /// Sets what `open` sends, and returns the place for a payload, which must be able to ride along.
  std::span<std::byte> declare(const Arguments& arguments, std::size_t payload_bytes = 0);

  /// Exchanges headers, and returns every rank's message. The payloads last until the next step that waits.
  /// Throws this rank's failure, RemoteFailure or CollectiveMismatch.
  std::span<const Message> open();

  /// Returns if no rank has failed so far. Throws this rank's failure or RemoteFailure.
  void confirm();

  /// As Transport's, with the callbacks run as attempts: a rank that fails keeps in step until `confirm`.
  void sum(DType dtype, std::size_t bytes, const Transport::Read& read, const Transport::Write& write);
  void gather(std::span<const std::size_t> bytes, const Transport::Read& read,
              const Transport::WriteFrom& write);

  /// Whether `open` or `confirm` has ended this call with an error on every rank.
  [[nodiscard]] bool called_off() const { return called_off_; }

  /// Throws what an attempt threw, if one did.
  void throw_own_failure() const;

 private:
  void fail(const std::exception& error);
  void exchange();

  Transport& transport_;
  Header header_;
  Seconds timeout_;
  std::size_t payload_bytes_ = 0;
  std::vector<Message> messages_;
  std::vector<std::shared_ptr<void>> kept_;
  std::exception_ptr failure_;
  std::string reason_;
  bool called_off_ = false;
};

}  // namespace phalanx::dist
