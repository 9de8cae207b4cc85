// Keeps track of the arrays that a stretch of code makes.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include <phalanx/array.hpp>

namespace phalanx::exec {

/// Notes the arrays that its thread makes while it lives, outside any capture, and keeps none of them alive.
/// Only that thread may use it, but any may drop it.
class NewArrays {
 public:
  NewArrays();
  NewArrays(const NewArrays&) = delete;
  NewArrays& operator=(const NewArrays&) = delete;
  ~NewArrays() = default;

  /// Evaluates those that are still alive, and waits for them. Throws what reading them would.
  void finish() const;

  static void note(const std::shared_ptr<const detail::View>& view) noexcept;

  struct List;

 private:
  std::shared_ptr<List> list_;
};

}  // namespace phalanx::exec
