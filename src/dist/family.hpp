// Which groups stem from which, and the phases that are open on them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <phalanx/dist.hpp>

namespace phalanx::dist {

/// One group's place among those of this process. A phase reaches its group and all below it. Thread-safe.
class Family {
 public:
  using Member = std::shared_ptr<detail::Communicator>;

  explicit Family(detail::Communicator& group) : group_(group) {}

  /// The child keeps its parent alive.
  static void adopt(const Member& parent, const Member& child);
  /// `successor` becomes a sibling, and takes over the children that have none but its members.
  void hand_over(const Member& successor);
  [[nodiscard]] std::vector<Member> descendants() const;

  void open_phase(std::uint64_t number, std::string name);
  void close_phase(std::uint64_t number) noexcept;
  /// What is known so far of the outermost phase that reaches this group and has failed.
  [[nodiscard]] std::optional<RemoteFailure> failed_phase() const;

 private:
  struct OpenPhase {
    std::uint64_t number;
    std::string name;
  };

  detail::Communicator& group_;
  Member parent_;
  std::vector<std::weak_ptr<detail::Communicator>> children_;
  std::vector<OpenPhase> phases_;
};

}  // namespace phalanx::dist
