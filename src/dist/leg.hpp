// The agreement protocol between two ranks: one end of one send, as steps that never wait.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "dist/communicator.hpp"
#include "dist/conveyor.hpp"
#include "dist/staging.hpp"

namespace phalanx::dist {

/// The sender offers a header. The receiver reserves the result and accepts, or asks to stop. Conveyors move
/// the data. Then each says how it fared, the receiver last. A small array rides with the sender's last word,
/// so it takes one message each way.
class Leg : private Pipe {
 public:
  using Step = Conveyor::Step;

  /// A sender of `x`, which is null only if `attempts` has failed.
  Leg(detail::Communicator& group, Attempts& attempts, Half half, const Array* x);
  /// A receiver onto `device`, or the default one.
  Leg(detail::Communicator& group, Attempts& attempts, Half half, std::optional<Device> device);

  void attach(Pipe* pipe) { pipe_ = pipe; }
  [[nodiscard]] Step advance();
  /// In place of `advance`, while the other leg needs the thread. A peer that has answered a link's failure
  /// may end the phase, and by then that failure must be the call's.
  void stand_by();

  [[nodiscard]] Half half() const { return half_; }
  [[nodiscard]] bool is_done() const { return stage_ == Stage::Done; }
  [[nodiscard]] bool needs_the_thread() const { return conveyor_ && conveyor_->needs_the_thread(); }
  // Once it is done, either of these may say why there is no result.
  [[nodiscard]] const std::optional<std::string>& remote_failure() const { return remote_failure_; }
  [[nodiscard]] const std::optional<Standoff>& standoff() const { return standoff_; }
  [[nodiscard]] const Array& result() const { return staging_.result(); }

 private:
  enum class Stage : std::uint8_t { Greet, Listen, Convey, Stop, Drain, End, Done };
  enum class Kind : std::uint8_t { Greeting, Data, Stop, End };

  // The pipe as a conveyor sees it.
  [[nodiscard]] std::span<std::byte> outbox() override;
  void push(std::size_t bytes) override { push(Kind::Data, bytes); }
  [[nodiscard]] std::optional<std::span<const std::byte>> front() override { return front(Kind::Data); }
  void pop() override { pipe_->pop(); }

  void push(Kind kind, std::size_t bytes);
  [[nodiscard]] std::optional<std::span<const std::byte>> front(Kind kind);
  /// Pops all that comes before it. Once it is there, a failure of the link becomes the call's.
  std::optional<std::span<const std::byte>> find_last_word();
  /// Each gives the next stage, or this one if it has to wait.
  [[nodiscard]] Stage say(Kind kind, const Arguments& arguments, Stage next);
  [[nodiscard]] Stage greet();
  [[nodiscard]] Stage listen();
  [[nodiscard]] Stage drain();
  [[nodiscard]] Step convey();
  void start_conveyor(const Site* theirs);
  /// Where this end goes once it has no more data to move.
  [[nodiscard]] Stage closing_stage() const;
  [[nodiscard]] bool has_failed() const { return attempts_.has_failed() || link_.has_failed(); }

  detail::Communicator& group_;
  Attempts& attempts_;
  /// A link may fail long before the transport sees that the peer has died. So its failure is told only to
  /// that peer, and becomes the call's once the answer shows that the peer is alive.
  Attempts link_;
  Half half_;
  bool is_sender_;
  const Array* x_ = nullptr;
  Pipe* pipe_ = nullptr;
  Stage stage_;
  Staging staging_{attempts_};
  std::unique_ptr<Conveyor> conveyor_;
  std::optional<std::string> remote_failure_;
  std::optional<Standoff> standoff_;
};

}  // namespace phalanx::dist
