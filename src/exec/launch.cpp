#include "exec/launch.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "core/cancellation.hpp"
#include "core/shapes.hpp"
#include "exec/locked.hpp"
#include "exec/runner.hpp"
#include "exec/shared_reads.hpp"
#include "exec/submit.hpp"
#include "exec/write.hpp"

namespace phalanx::exec {
namespace {

struct Bound {
  Window array;
  Window passed;  ///< The same, or a dense copy.
  bool written;
  bool shielded;
  bool empty;

  [[nodiscard]] bool is_copied_back() const { return written && passed.node != array.node; }
};

std::vector<Bound> resolve_all(std::span<const LaunchOperand> operands) {
  std::vector<Bound> all;
  for (Window& window : resolve_together(operands)) {
    const LaunchOperand& operand = operands[all.size()];
    const bool empty = operand.array->size() == 0;
    all.push_back({std::move(window), {}, operand.written && !empty, operand.shielded, empty});
  }
  return all;
}

/// The array itself if it will do, else a pending copy.
Window choose_passed(const Bound& bound, std::span<const Bound> all, const LaunchRules& rules) {
  const auto& [node, layout] = bound.array;
  if (bound.empty) return make_node(Node::Kind::Constant, node->dtype, {1})->whole();
  bool shares = false;
  for (const Bound& earlier : std::span(all.data(), &bound)) {
    // A kernel takes it that different allocations lie apart.
    if (are_aliases(earlier.passed.node->whole(), node->whole())) return make_copy(bound.array)->whole();
    if (earlier.empty || earlier.array.node != node || earlier.shielded != bound.shielded) continue;
    if (earlier.array.layout.shape == layout.shape && earlier.array.layout.affine() == layout.affine())
      return earlier.passed;
    shares |= earlier.passed.node == node && !may_overlap(earlier.array, bound.array);
  }
  const auto bytes = [&](std::int64_t count) {
    return static_cast<std::size_t>(count) * itemsize(bound.array.node->dtype);
  };
  const std::int64_t end = layout.offset + core::element_count(layout.shape);
  const bool aligned =
      bytes(layout.offset) % rules.alignment == 0 && (end == node->size || bytes(end) % rules.word == 0);
  // A part of a pending array is computed by itself.
  const bool is_part = node->is_fusable() && core::element_count(layout.shape) < node->size;
  const bool will_do =
      !bound.shielded && layout.is_contiguous() && aligned && !is_part && !(rules.apart && shares);
  return will_do ? bound.array : make_copy(bound.array)->whole();
}

void check_copies(std::string_view name, std::span<const Bound> all) {
  for (const Bound& copied : all) {
    for (const Bound& other : all) {
      if (!copied.is_copied_back() || !other.written || other.passed.node == copied.passed.node ||
          !may_overlap(copied.array, other.array)) {
        continue;
      }
      throw ValueError(
          fmt::format("kernel {}: arrays {} and {} are writable and may overlap, and the first of them is a "
                      "view that must be copied in and out; pass a copy of one",
                      name, &copied - all.data(), &other - all.data()));
    }
  }
}

/// Stores the operands, and deals with whatever still needs the old values of those that will be written.
std::vector<Bound> bind(Context& context, std::string_view name, std::span<const LaunchOperand> operands,
                        const LaunchRules& rules, SharedAccess& access) {
  std::vector<Bound> all = resolve_all(operands);
  std::vector<NodePtr> nodes;
  for (const Bound& bound : all) {
    access.cover(*bound.array.node);
    if (bound.written) nodes.push_back(bound.array.node);
  }
  Runner runner(context);
  runner.store(std::exchange(nodes, {}));
  for (Bound& bound : all) {
    bound.passed = choose_passed(bound, all, rules);
    nodes.push_back(bound.passed.node);
  }
  check_copies(name, all);
  runner.store(std::move(nodes));
  for (const Bound& bound : all) {
    if (bound.written) protect_readers(context, bound.array);
  }
  return all;
}

}  // namespace

void launch(Context& context, std::string_view name, std::span<const LaunchOperand> operands,
            const LaunchRules& rules, const PrepareLaunch& prepare) {
  bool started = false;
  locked_cancellably(context, [&] {
    // Beginning again would apply some of its writes twice.
    if (started)
      throw InvalidState(fmt::format("kernel {} was interrupted, and has written part of its results", name));
    SharedAccess access(context);
    const std::vector<Bound> all =
        context.orphans.retrying([&] { return bind(context, name, operands, rules, access); });
    memory::Pins pins;
    for (const Bound& bound : all) {
      pins.add(bound.passed.node->buffer, bound.written);
      if (bound.is_copied_back()) pins.add(bound.array.node->buffer, true);
    }
    context.orphans.retrying([&] { pins.fetch(); });
    std::vector<Stretch> stretches;
    IndexChecks checks;
    for (const Bound& bound : all) {
      const auto& [node, layout] = bound.passed;
      stretches.push_back({node->buffer.get(), layout.offset,
                           bound.empty ? 0 : core::element_count(layout.shape), node->size});
      inherit(checks, node->checks);
    }
    std::vector<memory::Buffer> workspaces;
    backend::Work work = prepare(stretches, [&](std::size_t bytes) {
      context.orphans.retrying([&] { workspaces.push_back(take_memory(context, bytes)); });
      return workspaces.back().get();
    });
    core::begin_unrepeatable_work();
    started = true;
    submit(context, name, {std::move(work), rules.fits_a_graph});
    for (const Bound& bound : all) {
      if (bound.written) inherit(bound.array.node->checks, checks);
    }
    for (const Bound& bound : all) {
      if (!bound.is_copied_back()) continue;
      // The array has them now, so the write need not wait for them.
      bound.passed.node->checks.clear();
      const IndexChecks kept = bound.array.node->checks;
      write(context, bound.array, bound.passed);
      inherit(bound.array.node->checks, kept);
    }
  });
}

}  // namespace phalanx::exec
