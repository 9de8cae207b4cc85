// The frame of a pass from one program in the kernel IR to another.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "kernel/builder.hpp"

namespace phalanx::kernel::portable {

/// Builds a program again, instruction by instruction. A pass declares the new buffers and parameters, and
/// overrides what it changes. Buffer numbers in the hooks are those of the old program, and values are new
/// ones.
class Rewriter {
 public:
  virtual ~Rewriter() = default;
  [[nodiscard]] ir::Program run();

 protected:
  explicit Rewriter(const ir::Program& from) : old(from), b(from.name, from.group_size) {}

  void keep_parameters();
  [[nodiscard]] const ir::Buffer& old_buffer(int buffer) const {
    return old.buffers[static_cast<std::size_t>(buffer)];
  }

  /// Whatever has no hook of its own. `now` is the old instruction `was` with the new arguments.
  virtual ir::Id other(ir::Id /*was*/, ir::Instruction now) { return b.append(now); }
  virtual std::vector<ir::Id> load(int buffer, ir::Id at, int width) {
    return b.load_wide(buffer, at, width);
  }
  virtual void store(int buffer, ir::Id at, std::span<const ir::Id> values) { b.store(buffer, at, values); }
  virtual ir::Id atomic(ir::Atomic atomic, int buffer, ir::Id at, ir::Id value, ir::Id expected) {
    return b.atomic(atomic, buffer, at, value, expected);
  }

  /// Atomically puts `change` of an element of a new buffer in its place, and gives the old one.
  ir::Id update(int buffer, ir::Id at, const std::function<ir::Id(ir::Id)>& change);
  /// `op` of `value` and a constant of its dtype.
  ir::Id with(core::Op op, ir::Id value, core::Bits bits) {
    return b.apply(op, value, b.constant(b.dtype(value), bits));
  }

  const ir::Program& old;
  ir::Builder b;

 private:
  /// Up to the End of the present block.
  void rewrite_block();
  void rewrite(ir::Id id);

  std::size_t next_ = 0;                     ///< In the old order.
  std::vector<std::vector<ir::Id>> values_;  ///< For each old instruction. A wide load has several.
};

}  // namespace phalanx::kernel::portable
