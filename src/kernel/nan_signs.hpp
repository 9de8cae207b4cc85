// Some instructions of a GPU drop the sign of a NaN, and keeping it costs as much again.
#pragma once

#include <cstddef>
#include <vector>

#include "kernel/ir.hpp"

namespace phalanx::kernel {

/// Tells where a program has to keep it.
class NanSigns {
 public:
  explicit NanSigns(const ir::Program& program);

  /// Whether a use of `id` could show the sign of a NaN.
  [[nodiscard]] bool is_shown(ir::Id id) const { return shown_[static_cast<std::size_t>(id)]; }

  /// Whether `id` converts to or from a half, and any NaN would do in the place of another. If it converts
  /// to a half, the NaN that it is given is then a quiet one.
  [[nodiscard]] bool is_free(ir::Id id) const;

 private:
  const ir::Program& program_;
  std::vector<bool> shown_;
};

}  // namespace phalanx::kernel
