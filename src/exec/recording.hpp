// A capture in progress. While one is current, its thread's work is written down and not started.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "exec/tape.hpp"

namespace phalanx::exec {

/// Current for its thread while it lives. Where a function does not say that it takes the device's lock, the
/// caller holds it.
class Recording {
 public:
  /// Without `memory`, it makes its own. Throws InvalidState inside another one.
  explicit Recording(std::shared_ptr<detail::CaptureMemory> memory);
  ~Recording();
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  /// Work is real again while this lives.
  class Pause {
   public:
    Pause();
    ~Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;

   private:
    Recording* paused_;
  };

  [[nodiscard]] static Recording* current() noexcept;
  /// The number of the current one, which the nodes that it makes bear, or 0.
  [[nodiscard]] static std::uint64_t current_id() noexcept;

  /// The first device to be used is the graph's. Throws DeviceMismatch for another. It needs no lock.
  void use(Context& context);

  [[nodiscard]] memory::Buffer allocate(std::size_t bytes);
  void add(Step step);

  /// Evaluates a node from outside for real, and gives the one that stands for it.
  [[nodiscard]] NodePtr close_over(const NodePtr& outside);
  void note_write(const Node& node);

  /// The graph's table of faults, and a slot in it.
  [[nodiscard]] backend::Handle fault_table();
  [[nodiscard]] std::shared_ptr<IndexCheck> add_check(const char* op, std::int64_t extent);

  /// A graph cannot wait for its checks before it writes to an array outside, so it skips the write if one
  /// has failed. Gives a pending bool that says so, or null if `target` is the function's own or nothing is
  /// checked.
  [[nodiscard]] NodePtr fault_before(const Node& target);

  /// The remaining functions take the lock.
  [[nodiscard]] Array add_parameter(const Array& example);

  /// Adds `more` to the total of the feed of `key`. Gives its words, as uint64, and the total before.
  [[nodiscard]] std::pair<Array, std::uint64_t> feed(Device device, const void* key, std::uint64_t more,
                                                     const Feed::Fill& fill);

  /// Records a write into `target` at `indices`, along an axis of `extent`, of values that are stored.
  /// `check` gives them as positions, and `write` takes those. As with `fault_before`, all are negative after
  /// a fault. Writes that follow each other at the same indices share that work, so each takes one launch.
  void guard_scatter(const Array& target, const Array& indices, std::int64_t extent,
                     const std::function<Array()>& check, const std::function<void(const Array&)>& write);

  /// Records the pending work of the function's results.
  [[nodiscard]] std::unique_ptr<Tape> finish(const std::vector<Array>& results);

 private:
  /// The positions of the last scattered write.
  struct Guarded {
    Array indices;
    std::int64_t extent;
    Array positions;
  };

  [[nodiscard]] NodePtr make_filled_early(DType dtype, const Shape& shape);
  [[nodiscard]] Port* port_of(const Node& node);

  std::uint64_t id_;
  std::shared_ptr<detail::CaptureMemory> memory_;
  std::unique_ptr<Tape> tape_;                             ///< Null until a device is used.
  std::unordered_map<const Node*, Closed*> closed_ports_;  ///< By the node inside.
  std::optional<Guarded> guarded_;
  /// The node of its indices, until that is written to or another check is made.
  const Node* guarded_node_ = nullptr;
};

/// Throws InvalidState inside a capture. `what` is the subject of a sentence.
void refuse_in_capture(std::string_view what);

}  // namespace phalanx::exec
