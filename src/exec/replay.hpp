// Runs what a capture has recorded.
#pragma once

#include <memory>
#include <vector>

#include <phalanx/capture.hpp>

#include "exec/tape.hpp"

namespace phalanx::detail {

/// What a Graph points to. Each function takes the device's lock.
class Replay {
 public:
  /// Makes native graphs of the steps, if the device has them.
  explicit Replay(std::unique_ptr<exec::Tape> tape);

  [[nodiscard]] Device device() const { return tape_->context.device; }
  /// If it throws before the work starts, no array has changed its values.
  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& arguments) const;

 private:
  std::unique_ptr<exec::Tape> tape_;
};

}  // namespace phalanx::detail
