// Runs the kernel IR a group at a time: each instruction for all threads in lockstep, under a mask.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "backend/cpu/group_script.hpp"

namespace phalanx::backend::cpu {

/// Positions from `first` on, `count` of them, may be used. Position 0 is at `data`.
struct Region {
  std::byte* data = nullptr;
  std::int64_t first = 0;
  std::int64_t count = 0;
};

/// One thread of the host uses it at a time.
class GroupMachine {
 public:
  using Id = kernel::ir::Id;

  struct Options {
    int subgroup_size = 32;
    /// Asked in each round of a loop. Once it gives true, loops end and the results mean nothing.
    std::function<bool()> stopped;
    /// Called before each instruction that some thread runs, and again before a Loop steps its counter.
    std::function<void(const GroupMachine&, Id, bool again)> observer;
  };

  /// `buffers` are those that a launch passes. They may overlap. `script` and `parameters` must outlive it.
  GroupMachine(const GroupScript& script, std::vector<Region> buffers, std::span<const core::Bits> parameters,
               Options options);

  /// Throws IndexError for an access out of bounds, and InvalidState for a barrier or a shuffle that some
  /// threads miss.
  void run(std::int64_t group);

  [[nodiscard]] bool is_active(std::size_t thread) const { return blocks_[depth_].mask[thread] != 0; }
  /// The value of an integer in one thread.
  [[nodiscard]] std::int64_t integer(Id id, std::size_t thread) const;

 private:
  struct Block {
    std::vector<std::uint8_t> mask;  ///< 1 for each thread that is in it, else 0.
    std::size_t active = 0;
    bool loop = false;
  };
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };

  [[nodiscard]] std::size_t length(Id id) const { return script_.step(id).uniform ? kChunk : script_.lanes; }
  [[nodiscard]] std::byte* place(Id id, std::size_t part = 0) const;
  [[nodiscard]] Input input(Id id, std::size_t part = 0) const;
  [[nodiscard]] core::Bits bits(Id id, std::size_t thread) const;
  void copy(Id to, Input from);

  void run_range(std::size_t first, std::size_t end);
  void run_block(Id head, std::size_t body);
  void keep_where(Input condition);
  void leave_loop();
  void execute(Id id);
  void shuffle(Id id);
  [[noreturn]] void diverged(const std::string& problem) const;

  void access(Id id);
  template <class Position>
  void access_by(Id id);
  template <class Position, std::size_t kSize>
  void move_elements(Id id, std::size_t part);
  [[noreturn]] void out_of_bounds(Id id, std::size_t thread) const;

  const GroupScript& script_;
  std::vector<Region> buffers_;
  std::span<const core::Bits> parameters_;
  Options options_;
  mutable std::vector<Line> registers_;
  std::vector<std::vector<std::byte>> shared_;
  std::vector<Block> blocks_;  ///< Those up to `depth_` are open. The first is the whole group.
  std::size_t depth_ = 0;
  std::vector<std::uint8_t> test_;
  std::int64_t group_ = 0;
};

}  // namespace phalanx::backend::cpu
