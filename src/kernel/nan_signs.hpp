// A conversion to or from a half may drop the sign of a NaN, and putting it back costs as much again.
#pragma once

#include <vector>

#include "kernel/ir.hpp"

namespace phalanx::kernel {

/// Tells which of a program's conversions have to put it back.
class NanSigns {
 public:
  explicit NanSigns(const ir::Program& program);

  /// Whether `id` converts to or from a half, and any NaN would do in the place of another. If it converts
  /// to a half, the NaN that it is given is then a quiet one.
  [[nodiscard]] bool is_free(ir::Id id) const;

 private:
  const ir::Program& program_;
  std::vector<bool> shown_;  ///< For each instruction, whether a use of it could show the sign of a NaN.
};

}  // namespace phalanx::kernel
