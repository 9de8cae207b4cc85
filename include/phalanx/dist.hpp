// Groups of ranks and their checked collectives.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <phalanx/array.hpp>
#include <phalanx/errors.hpp>

namespace phalanx::dist {

namespace detail {
class Communicator;
struct Access;
}  // namespace detail

/// The kinds of communication. The set may grow.
enum class CommunicationOperation : std::uint8_t {
  AllReduceSum,
  AllGatherEven,
  AllGatherUneven,
  VariableAllToAll,
  SendReceive,
  Broadcast,
  Barrier,
  FailureAgreement,
};

/// The lower-case name, such as "all_reduce_sum".
[[nodiscard]] std::string to_string(CommunicationOperation operation);

/// Ignores case and surrounding space. Throws a ValueError that lists the valid names.
[[nodiscard]] CommunicationOperation parse_communication_operation(std::string_view text);

/// The base of the errors that involve other ranks.
struct CommError : Error {
  using Error::Error;
};

/// The ranks made different calls. Every rank gets this error, and the group stays usable.
struct CollectiveMismatch : CommError {
  CollectiveMismatch(const std::string& message, std::map<int, std::string> calls)
      : CommError(message), calls(std::move(calls)) {}
  std::map<int, std::string> calls;  ///< What each rank called and passed, as text for people.
};

/// Other ranks failed at their part of this call, and got their own errors. The group stays usable.
struct RemoteFailure : CommError {
  RemoteFailure(const std::string& message, std::string phase, std::map<int, std::string> failures)
      : CommError(message), phase(std::move(phase)), failures(std::move(failures)) {}
  std::string phase;                    ///< The name of the operation in which they failed.
  std::map<int, std::string> failures;  ///< The message of each rank that failed.
};

/// Ranks died or left. The group repeats this error at every later call.
struct PeerFailed : CommError {
  PeerFailed(const std::string& message, std::vector<int> ranks)
      : CommError(message), ranks(std::move(ranks)) {}
  std::vector<int> ranks;
};

/// Ranks did not arrive in time. The group repeats this error at every later call.
struct Timeout : CommError {
  Timeout(const std::string& message, std::vector<int> ranks) : CommError(message), ranks(std::move(ranks)) {}
  std::vector<int> ranks;
};

/// The outcome of `Group::agree`. It is the same on every rank.
struct Vote {
  std::map<int, std::string> failures;  ///< The reason of each rank that voted no.

  /// True if all voted yes.
  explicit operator bool() const { return failures.empty(); }
};

/// Ranks that make the same calls in the same order. Copies of a Group are the same group.
///
/// Each call checks that all ranks made it with arguments that fit, and returns a new array on the device of
/// its input. A rank that fails at its own part gets its own error, and the others get RemoteFailure. A group
/// takes one call at a time: one from a second thread throws InvalidState.
class Group {
 public:
  // A move is a copy, so that no Group is ever empty.
  Group(const Group&) = default;
  Group& operator=(const Group&) = default;
  ~Group() = default;

  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;
  /// The members' ranks in the world, in the order of this group.
  [[nodiscard]] std::vector<int> members() const;

  /// The longest that this rank waits for the others at any one point. It must be positive, and may be
  /// infinite.
  [[nodiscard]] std::chrono::duration<double> timeout() const;
  void set_timeout(std::chrono::duration<double> timeout) const;

  /// The ranks' arrays added in member order, so that every rank gets the same bits. The dtype is kept:
  /// integers wrap, and bools are or-ed.
  [[nodiscard]] Array all_reduce_sum(const Array& x) const;

  /// The ranks' arrays joined in member order. Their lengths along `axis` may differ, and may be zero.
  [[nodiscard]] Array all_gather_uneven(const Array& x, int axis = 0) const;

  /// A copy of the array of `root`. Another rank passes an array of that dtype and shape, which is not read,
  /// or nothing, and then gets the copy on its default device.
  [[nodiscard]] Array broadcast(const std::optional<Array>& x, int root) const;

  /// Returns once every rank has called it. It does not wait for work on devices.
  void barrier() const;

  /// Tells every rank which ranks passed false, and their reasons. A reason is cut after 4096 bytes.
  [[nodiscard]] Vote agree(bool ok, std::string_view reason = "") const;

 private:
  friend struct detail::Access;
  explicit Group(std::shared_ptr<detail::Communicator> communicator)
      : communicator_(std::move(communicator)) {}

  std::shared_ptr<detail::Communicator> communicator_;
};

/// Joins the job that `phalanx run` started, and waits for its other ranks; alone, gives a group of one. A
/// later call sets the timeout of that same group and returns it at once. The one transport is "shm".
[[nodiscard]] Group init(std::chrono::duration<double> timeout = std::chrono::seconds(600),
                         const std::optional<std::string>& transport = {});

}  // namespace phalanx::dist
