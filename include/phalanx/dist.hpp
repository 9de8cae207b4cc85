// Groups of ranks and their checked collectives.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <phalanx/array.hpp>
#include <phalanx/errors.hpp>

#pragma GCC visibility push(default)
namespace phalanx::dist {

namespace detail {
class [[gnu::visibility("hidden")]] Communicator;
struct [[gnu::visibility("hidden")]] Access;
}  // namespace detail

class Manifest;
struct Layout;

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

/// How `Group::all_reduce` combines arrays.
enum class Reduction : std::uint8_t { Sum, Min, Max, Prod };

/// "sum", "min", "max" or "prod".
[[nodiscard]] std::string to_string(Reduction reduction);

/// Ignores case and surrounding space. Throws a ValueError that lists the valid names.
[[nodiscard]] Reduction parse_reduction(std::string_view text);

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

/// Other ranks failed in a phase or at their part of this call, and got their own errors. The group stays
/// usable.
struct RemoteFailure : CommError {
  RemoteFailure(const std::string& message, std::string phase, std::map<int, std::string> failures)
      : CommError(message), phase(std::move(phase)), failures(std::move(failures)) {}
  std::string phase;                    ///< The name of the phase or operation in which they failed.
  std::map<int, std::string> failures;  ///< The message of each rank that failed.
};

/// The manifest does not allow this call. The group stays usable.
struct NotDeclared : CommError {
  NotDeclared(const std::string& message, CommunicationOperation operation)
      : CommError(message), operation(operation) {}
  CommunicationOperation operation;
};

/// Ranks died or left. The group repeats this error at every later call but `shrink`.
struct PeerFailed : CommError {
  PeerFailed(const std::string& message, std::vector<int> ranks)
      : CommError(message), ranks(std::move(ranks)) {}
  std::vector<int> ranks;
};

/// Ranks did not arrive in time. The group repeats this error at every later call but `shrink`.
struct Timeout : CommError {
  Timeout(const std::string& message, std::vector<int> ranks) : CommError(message), ranks(std::move(ranks)) {}
  std::vector<int> ranks;
};

/// The others shrank a group without this rank. It is out of the job, and every group repeats this error.
struct Evicted : CommError {
  using CommError::CommError;
};

/// The outcome of `Group::variable_all_to_all`.
struct Received {
  Array values;                      ///< The rows from each member, in member order.
  std::vector<std::int64_t> counts;  ///< How many came from each.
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
  /// "shm" or "mpi".
  [[nodiscard]] std::string transport() const;

  /// The longest that this rank waits for the others at any one point. It must be positive, and may be
  /// infinite.
  [[nodiscard]] std::chrono::duration<double> timeout() const;
  void set_timeout(std::chrono::duration<double> timeout) const;

  /// The ranks' arrays added in member order, so that every rank gets the same bits. The dtype is kept:
  /// integers wrap, and bools are or-ed.
  [[nodiscard]] Array all_reduce_sum(const Array& x) const;

  /// Likewise for any reduction. Min and max give NaN if any rank has one, and take no complex numbers.
  [[nodiscard]] Array all_reduce(const Array& x, Reduction reduction = Reduction::Sum) const;

  /// This rank's share of the rows of the sum. If they do not divide evenly, the first ranks get one more.
  [[nodiscard]] Array reduce_scatter_sum(const Array& x) const;

  /// The ranks' arrays, which have one shape, joined in member order.
  [[nodiscard]] Array all_gather_even(const Array& x, int axis = 0) const;

  /// The ranks' arrays joined in member order. Their lengths along `axis` may differ, and may be zero.
  [[nodiscard]] Array all_gather_uneven(const Array& x, int axis = 0) const;

  /// Sends the first `send_counts[0]` rows of `x` to rank 0, the next `send_counts[1]` to rank 1, and so on.
  /// `recv_counts`, if given, is checked against what the others send.
  [[nodiscard]] Received variable_all_to_all(
      const Array& x, const std::vector<std::int64_t>& send_counts,
      const std::optional<std::vector<std::int64_t>>& recv_counts = {}) const;

  /// Returns once `dst` has received the array with the same tag, at every size.
  void send(const Array& x, int dst, int tag = 0) const;

  /// What `src` sends with the same tag, on this rank's default device.
  [[nodiscard]] Array receive(int src, int tag = 0) const;

  /// Both at once, so that a ring cannot deadlock. Each half also matches a plain `receive` or `send`.
  [[nodiscard]] Array send_receive(const Array& x, int dst, int src, int tag = 0) const;

  /// A copy of the array of `root`. Another rank passes an array of that dtype and shape, which is not read,
  /// or nothing, and then gets the copy on its default device.
  [[nodiscard]] Array broadcast(const std::optional<Array>& x, int root) const;

  /// Returns once every rank has called it. It does not wait for work on devices.
  void barrier() const;

  /// Tells every rank which ranks passed false, and their reasons. A reason is cut after 4096 bytes.
  [[nodiscard]] Vote agree(bool ok, std::string_view reason = "") const;

  /// Calls `work` on every rank, waits for the live arrays that it made, votes, and returns its result. A
  /// rank that throws gets its own exception. All others get RemoteFailure, at once if they wait on this
  /// group, its subgroups or its routes, and all of those are usable afterwards.
  template <class Work>
  auto phase(std::string_view name, Work&& work) const {
    if constexpr (std::is_void_v<std::invoke_result_t<Work&>>) {
      run_phase(name, [&] { work(); });
    } else {
      std::optional<std::decay_t<std::invoke_result_t<Work&>>> result;
      run_phase(name, [&] { result.emplace(work()); });
      return std::move(result).value();
    }
  }

  /// Every rank passes the same ranks of this group. Those get a group in that order, and the others nothing.
  [[nodiscard]] std::optional<Group> subgroup(const std::vector<int>& members) const;

  /// The group of the ranks that call this within the timeout, in their old order, and the same for each. The
  /// others get Evicted. Throws Timeout unless they are a majority of those not known to be dead, and may
  /// then be called again.
  [[nodiscard]] Group shrink() const;

  /// Checks that all ranks hold the same manifest, and makes its groups and routes.
  [[nodiscard]] Layout apply(const Manifest& manifest) const;

 private:
  friend struct detail::Access;
  void run_phase(std::string_view name, const std::function<void()>& work) const;
  explicit Group(std::shared_ptr<detail::Communicator> communicator)
      : communicator_(std::move(communicator)) {}

  std::shared_ptr<detail::Communicator> communicator_;
};

/// Joins the job that `phalanx run`, `mpirun` or `srun` started, and waits for its other ranks; alone, gives
/// a group of one. `transport` is "shm" or "mpi", and by default follows the launcher. A later call sets the
/// timeout of that same group and returns it at once.
[[nodiscard]] Group init(std::chrono::duration<double> timeout = std::chrono::seconds(600),
                         const std::optional<std::string>& transport = {});

}  // namespace phalanx::dist
#pragma GCC visibility pop
