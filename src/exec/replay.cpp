#include "exec/replay.hpp"

#include <algorithm>
#include <iterator>
#include <unordered_set>
#include <utility>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "backend/traced_work.hpp"
#include "core/cancellation.hpp"
#include "core/rounding.hpp"
#include "core/shapes.hpp"
#include "exec/complex.hpp"
#include "exec/locked.hpp"
#include "exec/operands.hpp"
#include "exec/recording.hpp"
#include "exec/runner.hpp"
#include "exec/shared_reads.hpp"
#include "exec/view.hpp"
#include "exec/write.hpp"

namespace phalanx::exec {
namespace {

constexpr std::size_t kUnit = backend::Backend::kCopyUnit;

void check_arguments(const Tape& tape, const std::vector<Array>& arguments) {
  const std::vector<Parameter>& parameters = tape.state->parameters;
  if (arguments.size() != parameters.size()) {
    throw TypeError(fmt::format("replay: the graph takes {} array{}, not {}", parameters.size(),
                                parameters.size() == 1 ? "" : "s", arguments.size()));
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Array& given = arguments[i];
    const Parameter& wanted = parameters[i];
    if (given.device() != tape.context.device)
      throw DeviceMismatch("replay", tape.context.device, given.device());
    if (given.shape() != wanted.shape) {
      throw ShapeMismatch("replay", fmt::format("argument {} was captured with another shape", i),
                          wanted.shape, given.shape());
    }
    if (given.dtype() != wanted.dtype) {
      throw TypeError(fmt::format("replay: argument {} was captured as {}, and is {}", i,
                                  to_string(wanted.dtype), to_string(given.dtype())));
    }
    if (wanted.written && given.size() > 0 && view_of(given).is_broadcast())
      throw ValueError(fmt::format("replay: argument {} is a broadcast view, and the graph writes to it", i));
  }
}

/// One replay, under the device's lock. Until `start`, nothing changes a value.
class Pass {
 public:
  Pass(const Tape& tape, const std::vector<Array>& arguments)
      : tape_(tape), state_(*tape.state), context_(tape.context), access_(context_) {
    std::vector<LaunchOperand> operands;
    for (std::size_t i = 0; i < arguments.size(); ++i)
      operands.push_back({&arguments[i], state_.parameters[i].written});
    arguments_ = resolve_together(operands);
    refuse_overlaps();
  }

  void prepare() {
    protect_what_is_written();
    for (std::size_t i = 0; i < arguments_.size(); ++i) copy_argument(i, true);
    // As any write does, it waits until the values that it starts from are known to be right.
    if (state_.writes) context_.faults.verify(inherited_);
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      if (state_.parameters[i].written) pins_.add(arguments_[i].node->buffer, true);
    }
    pins_.fetch();
    for (const Result& result : state_.results)
      buffers_.push_back(result.node->size > 0 ? context_.pool.allocate(result.node->bytes())
                                               : memory::Buffer());
    if (state_.faults) table_ = context_.faults.reserve(state_.checks.size());
  }

  void start() {
    backend::Backend& backend = *context_.backend;
    for (const Feed& feed : state_.feeds) {
      const Feed::Words words = feed.fill(feed.total);
      backend.upload(feed.node->buffer.get(), 0, std::as_bytes(std::span(words)));
    }
    const backend::TracedWork traced(backend, context_.device, core::trace::Kind::Replay, "replay");
    for (const backend::Work& work : tape_.program) work();
    context_.kernels_launched += tape_.steps.size();
    for (std::size_t i = 0; i < buffers_.size(); ++i) {
      const Node& result = *state_.results[i].node;
      if (result.size > 0)
        backend.copy({buffers_[i].get()}, {result.buffer.get()}, core::whole_units(result.bytes(), kUnit));
    }
    open_checks();
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      if (!state_.parameters[i].written) continue;
      copy_argument(i, false);
      pass_checks_on(state_.parameters[i], *arguments_[i].node);
    }
    for (const auto& [node, closed] : state_.closed) {
      if (closed.written) pass_checks_on(closed, *closed.outside);
    }
  }

  /// Every result depends on every check, since the call as a whole has failed if one does.
  [[nodiscard]] NodePtr result(std::size_t i) {
    NodePtr node = make_node(Node::Kind::Stored, state_.results[i].node->dtype, state_.results[i].shape);
    IndexChecks checks = inherited_;
    checks.insert(checks.end(), earlier_notices_.begin(), earlier_notices_.end());
    checks.insert(checks.end(), opened_.begin(), opened_.end());
    node->store(std::move(buffers_[i]), std::move(checks));
    return node;
  }

 private:
  void refuse_overlaps() const {
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const Window& argument = arguments_[i];
      const bool written = state_.parameters[i].written;
      for (std::size_t j = 0; j < arguments_.size() && written; ++j) {
        if (j != i && may_overlap(argument, arguments_[j])) {
          throw ValueError(
              fmt::format("replay: arguments {} and {} may overlap, and the graph writes to the first; pass "
                          "a copy of one",
                          i, j));
        }
      }
      const auto clashes = [&](const auto& entry) {
        return (written || entry.second.written) && may_overlap(argument, entry.second.outside->whole());
      };
      const auto same = state_.closed.find(argument.node.get());
      if (argument.node->is_shared() ? std::ranges::any_of(state_.closed, clashes)
                                     : same != state_.closed.end() && clashes(*same)) {
        throw ValueError(
            fmt::format("replay: argument {} is part of an array that the function closed over, and "
                        "the graph writes to one of them; pass a copy",
                        i));
      }
    }
  }

  void protect_what_is_written() {
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      access_.cover(*arguments_[i].node);
      if (!state_.parameters[i].written || arguments_[i].node->size == 0) continue;
      Runner(context_).store({arguments_[i].node});
      protect_readers(context_, arguments_[i]);
    }
    for (const auto& [node, closed] : state_.closed) {
      access_.cover(*node);
      if (closed.written && node->readers() != nullptr) protect_readers(context_, closed.outside->whole());
      depend_on(node->checks);
    }
  }

  /// Into the graph's memory, or back. Only an argument that is not in one piece takes a kernel.
  void copy_argument(std::size_t i, bool in) {
    Node& inside = *state_.parameters[i].node;
    const Window& outside = arguments_[i];
    if (inside.size == 0) return;
    Runner runner(context_);
    if (is_whole(outside)) runner.store({outside.node});
    const std::size_t offset = static_cast<std::size_t>(outside.layout.offset) * itemsize(inside.dtype);
    if (outside.node->is_pending() || !outside.layout.is_contiguous() ||
        (offset | inside.bytes()) % kUnit != 0) {
      const Assignment assignment =
          in ? Assignment{inside.whole(), outside} : Assignment{outside, inside.whole()};
      Fusion fusion = runner.prepare(std::span(&assignment, 1));
      const IndexChecks checks = runner.launch(fusion);
      if (in) depend_on(checks);
      return;
    }
    memory::Pins pin;
    const backend::Place place{pin.hold(outside.node->buffer, !in), offset};
    const backend::Place own{inside.buffer.get()};
    context_.backend->copy(in ? own : place, in ? place : own, inside.bytes());
    if (in) depend_on(outside.node->checks);
  }

  /// Moves what the graph's table says to the device's, where it lasts.
  void open_checks() {
    if (!state_.faults) return;
    constexpr std::size_t kSlot = sizeof(std::int64_t);
    context_.backend->copy({table_, static_cast<std::size_t>(context_.faults.next_slot()) * kSlot},
                           {state_.faults->buffer.get()}, state_.checks.size() * kSlot);
    for (const auto& check : state_.checks) opened_.push_back(context_.faults.add(check->op, check->extent));
    if (state_.skips_writes) std::ranges::transform(opened_, std::back_inserter(notices_), notice_of);
  }

  /// The arrays that one graph writes have the same notices, which need only one look.
  void depend_on(const IndexChecks& checks) {
    if (checks.empty() || checks == last_seen_) return;
    last_seen_ = checks;
    for (const auto& check : checks) {
      if (!check->passed() && seen_.insert(check.get()).second)
        (check->cause ? earlier_notices_ : inherited_).push_back(check);
    }
  }

  void pass_checks_on(const Port& port, Node& outside) const {
    prune(outside.checks);
    for (const auto& check : port.node->checks)
      outside.checks.push_back(opened_[static_cast<std::size_t>(check->slot)]);
    outside.checks.insert(outside.checks.end(), notices_.begin(), notices_.end());
  }

  const Tape& tape_;
  const Tape::State& state_;
  Context& context_;
  SharedAccess access_;
  std::vector<Window> arguments_;
  memory::Pins pins_;
  std::vector<memory::Buffer> buffers_;  ///< Of the results.
  backend::Handle table_ = nullptr;
  IndexChecks inherited_;  ///< Of all that the graph reads, but for the notices, which are in the next.
  IndexChecks earlier_notices_;
  IndexChecks last_seen_;
  std::unordered_set<const IndexCheck*> seen_;
  IndexChecks opened_;  ///< By the graph's slot.
  IndexChecks notices_;
};

}  // namespace
}  // namespace phalanx::exec

namespace phalanx::detail {

Replay::Replay(std::unique_ptr<exec::Tape> tape) : tape_(std::move(tape)) {
  const std::vector<exec::Step>& steps = tape_->steps;
  const exec::Lock lock(tape_->context.mutex);
  for (auto step = steps.begin(); step != steps.end();) {
    const bool fits = step->fits_a_graph;
    std::vector<backend::Work> run;
    for (; step != steps.end() && step->fits_a_graph == fits; ++step) run.emplace_back(std::cref(step->work));
    if (backend::Work graph = fits ? tape_->context.backend->as_graph(run) : nullptr)
      run = {std::move(graph)};
    std::ranges::move(run, std::back_inserter(tape_->program));
  }
}

std::vector<Array> Replay::run(const std::vector<Array>& arguments) const {
  exec::refuse_in_capture("a replay");
  exec::check_arguments(*tape_, arguments);
  exec::Context& context = tape_->context;
  const std::vector<exec::Result>& wanted = tape_->state->results;
  std::vector<Array> results;
  results.reserve(wanted.size());
  bool started = false;
  exec::locked_cancellably(context, [&] {
    // Beginning again would apply some of its writes twice.
    if (started) throw InvalidState("the replay was interrupted, and has made a part of its writes");
    std::optional<exec::Pass> pass;
    context.orphans.retrying([&] { pass.emplace(*tape_, arguments).prepare(); });
    core::begin_unrepeatable_work();
    started = true;
    pass->start();
    for (std::size_t i = 0; i < wanted.size(); ++i)
      results.push_back(exec::make_array(context, pass->result(i)->whole()));
  });
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i].is_complex) results[i] = exec::as_complex(results[i]);
  }
  return results;
}

}  // namespace phalanx::detail
