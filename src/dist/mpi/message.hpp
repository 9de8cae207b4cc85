// What ranks send each other over MPI.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "dist/transport.hpp"

namespace phalanx::dist::mpi {

enum class Kind : std::uint8_t {
  // Lanes. Their messages queue until the member takes them.
  Round,
  Verdict,   ///< On the uniform round `number`.
  Bulk,      ///< A chunk of a piece.
  Total,     ///< A chunk of the result of a reduction.
  Forward,   ///< From the sender of a pipe.
  Backward,  ///< From its receiver.
  Ballot,    ///< A step of `shrink`.
  // News of a member, which is noted when it arrives.
  Credit,  ///< It has taken `number` bytes from the lane `tag`.
  Passed,  ///< It has passed `number` rounds.
  Broken,  ///< It has thrown the breakdown in the body, after passing `number` rounds.
  Left,
  Alarm,   ///< For the phase `number`.
  Probe,   ///< It asks whether this member is waiting too.
  Answer,  ///< To the probe `number`.
  // News of the job.
  Evict,    ///< The ranks in the body.
  Goodbye,  ///< The sender exits, with a failure if `tag` is 1. It took the ranks in the body for frozen.
};

inline constexpr std::size_t kLanes = static_cast<std::size_t>(Kind::Credit);

struct alignas(16) Envelope {
  Kind kind = Kind::Round;
  std::int32_t tag = 0;
  std::uint64_t number = 0;
  std::uint64_t group = 0;
  std::uint64_t epoch = 0;  ///< The phase of the sender's last restart.
};

using Words = std::vector<std::int64_t>;

/// An envelope and a body that is aligned for any element. Copies share them.
class Message {
 public:
  /// The body is not initialized.
  explicit Message(const Envelope& envelope, std::size_t body_bytes = 0);
  Message(const Envelope& envelope, std::span<const std::byte> body);
  Message(const Envelope& envelope, const Words& body);

  [[nodiscard]] Envelope& envelope() const { return *static_cast<Envelope*>(memory_.get()); }
  [[nodiscard]] std::span<std::byte> bytes() const { return {static_cast<std::byte*>(memory_.get()), size_}; }
  [[nodiscard]] std::span<std::byte> body() const { return bytes().subspan(sizeof(Envelope)); }
  [[nodiscard]] Words words() const;
  void shorten(std::size_t body_bytes) { size_ = sizeof(Envelope) + body_bytes; }

 private:
  std::shared_ptr<void> memory_;
  std::size_t size_;
};

[[nodiscard]] Words encode(const Breakdown& breakdown);
[[nodiscard]] Breakdown decode_breakdown(const Words& words);

}  // namespace phalanx::dist::mpi
