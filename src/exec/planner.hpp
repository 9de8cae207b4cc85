// Orders the steps that store pending nodes. `eval` runs them, and `explain` lists the same ones.
#pragma once

#include <span>

#include "exec/context.hpp"
#include "exec/fusion_cache.hpp"

namespace phalanx::exec {

class Planner {
 public:
  virtual ~Planner() = default;

  /// Takes the steps that store `nodes`. If one throws, whatever it would have stored stays pending.
  void store(NodeList nodes);

  /// Stores what the assignments need, and gives their plan. It is complete unless there are several, which
  /// had better not share a kernel.
  [[nodiscard]] Fusion prepare(std::span<const Assignment> assignments);

 protected:
  Planner(Context& context, std::uint64_t evaluation) : context_(context), evaluation_(evaluation) {}

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] std::uint64_t evaluation() const { return evaluation_; }

  [[nodiscard]] virtual bool is_stored(const Node& node) const = 0;
  /// The kernels, in order, fill `outputs`.
  virtual void compute(std::span<const NodePtr> outputs, std::span<Fusion> kernels) = 0;
  virtual void multiply(Node& node) = 0;
  virtual void read(Node& node) = 0;

 private:
  [[nodiscard]] Fusion try_fuse(std::span<const Assignment> assignments) const;
  /// Whether the outputs of an incomplete fusion should not share a kernel.
  [[nodiscard]] bool is_better_apart(const Fusion& fusion) const;
  void store_alone(const NodePtr& node);
  void store_together(NodeList& nodes);

  Context& context_;
  std::uint64_t evaluation_;
};

}  // namespace phalanx::exec
