// What holds a device's memory, for the message of a refusal.
#pragma once

#include <cstddef>
#include <list>
#include <vector>

#include <phalanx/errors.hpp>

#include "memory/buffer.hpp"

namespace phalanx::memory {

/// Of the arrays that are on the device.
class Census {
 public:
  /// The blocks outlive it.
  void count(const std::list<Block>& blocks);

  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  /// As for BudgetExceeded.
  [[nodiscard]] std::vector<LiveArray> largest() const;

 private:
  std::vector<const Block*> arrays_;
  std::size_t bytes_ = 0;
};

}  // namespace phalanx::memory
