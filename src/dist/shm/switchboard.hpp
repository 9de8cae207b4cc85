// Matches sends with receives in a group's region, and notices when two ranks' calls never can.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "dist/shm/circle.hpp"

namespace phalanx::dist::shm {

/// The part of Transport for calls between two members. Each member shows its call at its desk. A half is
/// open until a compare-and-swap either takes it or makes it void.
class Switchboard {
 public:
  explicit Switchboard(Circle& circle) : circle_(circle), ends_{End(*this, kSend), End(*this, kReceive)} {}

  [[nodiscard]] Transport::Pipes connect(std::optional<Half> send, std::optional<Half> receive);
  void wait(core::FunctionRef<bool()> ready, std::span<const int> awaited, bool polls,
            const Patience& patience);
  /// Ends a call that was cut short.
  void abandon() noexcept;
  void hang_up() { ends_[kSend].half = ends_[kReceive].half = std::nullopt; }

 private:
  static constexpr int kSend = 0;
  static constexpr int kReceive = 1;

  class End final : public Pipe {
   public:
    End(Switchboard& board, int side) : board_(board), side_(side) {}

    [[nodiscard]] std::span<std::byte> outbox() override;
    void push(std::size_t bytes) override;
    [[nodiscard]] std::optional<std::span<const std::byte>> front() override;
    void pop() override;

    std::optional<Half> half;
    Ring* outgoing = nullptr;  ///< Both are null until they may be used.
    Ring* incoming = nullptr;
    std::size_t pushed = 0;
    std::size_t popped = 0;

   private:
    Switchboard& board_;
    int side_;
  };

  [[nodiscard]] Desk& desk() const { return circle_.own().desk; }
  [[nodiscard]] bool try_show();
  void try_take();
  void throw_if_void(int side) const;
  void look_for_standoff(int side);

  Circle& circle_;
  std::array<End, 2> ends_;
  std::uint64_t calls_ = 0;
  bool is_shown_ = false;
  bool has_leftovers_ = false;  ///< The rings of this desk may hold messages of an earlier call.
  /// A receiver that was abandoned, and may use those rings until it has restarted.
  std::optional<int> straggler_;
};

}  // namespace phalanx::dist::shm
