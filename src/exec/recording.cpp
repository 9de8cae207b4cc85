#include "exec/recording.hpp"

#include <algorithm>
#include <atomic>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "exec/complex.hpp"
#include "exec/locked.hpp"
#include "exec/runner.hpp"
#include "exec/shared_reads.hpp"
#include "exec/view.hpp"
#include "exec/write.hpp"

namespace phalanx::exec {
namespace {

/// From here on, checks that would give the same message share a slot, which leaves room for other kinds.
constexpr std::size_t kOwnSlots = FaultTable::kSlots * 3 / 4;

thread_local Recording* current_recording = nullptr;
std::atomic<std::uint64_t> recordings{0};

/// Another import of the same memory would not see a write, since reads inside a capture are deferred.
void refuse_aliases(const Tape::State& state) {
  for (const auto& [node, written] : state.closed) {
    if (!written.written || !node->is_shared()) continue;
    for (const auto& entry : state.closed) {
      if (are_aliases(written.outside->whole(), entry.second.outside->whole()))
        throw ValueError("capture: the function writes to memory that two of its arrays were imported from");
    }
  }
}

}  // namespace

Recording::Recording(std::shared_ptr<detail::CaptureMemory> memory)
    : id_(++recordings), memory_(std::move(memory)) {
  refuse_in_capture("another capture");
  if (memory_) tape_ = std::make_unique<Tape>(memory_->context);
  current_recording = this;
}

Recording::~Recording() { current_recording = nullptr; }

Recording::Pause::Pause() : paused_(std::exchange(current_recording, nullptr)) {}

Recording::Pause::~Pause() { current_recording = paused_; }

Recording* Recording::current() noexcept { return current_recording; }

std::uint64_t Recording::current_id() noexcept {
  return current_recording != nullptr ? current_recording->id_ : 0;
}

void refuse_in_capture(std::string_view what) {
  if (current_recording == nullptr) return;
  throw InvalidState(
      fmt::format("{} is not possible inside a capture, where nothing runs; do it before or after", what));
}

void Recording::use(Context& context) {
  if (!tape_) {
    memory_ = std::make_shared<detail::CaptureMemory>(context);
    tape_ = std::make_unique<Tape>(context);
  }
  if (&tape_->context != &context) throw DeviceMismatch("capture", tape_->context.device, context.device);
}

memory::Buffer Recording::allocate(std::size_t bytes) {
  return tape_->state->loans.take(*memory_, bytes, false);
}

void Recording::add(Step step) { tape_->steps.push_back(std::move(step)); }

NodePtr Recording::make_filled_early(DType dtype, const Shape& shape) {
  NodePtr node = make_node(Node::Kind::Stored, dtype, shape);
  if (node->size > 0) {
    tape_->context.orphans.retrying(
        [&] { node->buffer = tape_->state->loans.take(*memory_, node->bytes(), true); });
  }
  return node;
}

NodePtr Recording::close_over(const NodePtr& outside) {
  auto& all = tape_->state->closed;
  if (const auto found = all.find(outside.get()); found != all.end()) return found->second.node;
  Closed& closed = all[outside.get()];
  try {
    closed.outside = outside;
    {
      const Pause pause;
      evaluate(tape_->context, std::span(&outside, 1));
      closed.pin.add(outside->buffer, true);
      tape_->context.orphans.retrying([&] { closed.pin.fetch(); });
    }
    tape_->handles.emplace_back().emplace(make_array(tape_->context, outside->whole()));
    closed.node = make_node(Node::Kind::Stored, outside->dtype, outside->shape);
    closed_ports_.emplace(closed.node.get(), &closed);
  } catch (...) {
    all.erase(outside.get());
    throw;
  }
  closed.node->buffer = memory::Buffer(outside->buffer.get());
  closed.node->handles = 1;
  return closed.node;
}

Port* Recording::port_of(const Node& node) {
  if (const auto found = closed_ports_.find(&node); found != closed_ports_.end()) return found->second;
  std::vector<Parameter>& parameters = tape_->state->parameters;
  const auto found =
      std::ranges::find(parameters, &node, [](const Parameter& one) { return one.node.get(); });
  return found != parameters.end() ? &*found : nullptr;
}

void Recording::note_write(const Node& node) {
  if (&node == guarded_node_) guarded_node_ = nullptr;
  if (Port* port = port_of(node)) port->written = tape_->state->writes = true;
}

backend::Handle Recording::fault_table() {
  NodePtr& table = tape_->state->faults;
  if (!table) {
    const NodePtr zeros = make_node(Node::Kind::Constant, DType::Int64, {FaultTable::kSlots});
    Runner(tape_->context).store({zeros});
    table = zeros;
  }
  return table->buffer.get();
}

std::shared_ptr<IndexCheck> Recording::add_check(const char* op, std::int64_t extent) {
  guarded_node_ = nullptr;
  IndexChecks& checks = tape_->state->checks;
  if (checks.size() >= kOwnSlots) {
    const auto alike = std::ranges::find_if(checks, [&](const auto& check) {
      return std::string_view(check->op) == op && check->extent == extent;
    });
    if (alike != checks.end()) return *alike;
  }
  if (checks.size() == FaultTable::kSlots)
    throw InvalidState("capture: the function indexes axes of too many different extents; split it");
  return checks.emplace_back(std::make_shared<IndexCheck>(IndexCheck{op, extent, std::ssize(checks)}));
}

NodePtr Recording::fault_before(const Node& target) {
  Tape::State& state = *tape_->state;
  if (!state.faults || port_of(target) == nullptr) return nullptr;
  state.skips_writes = true;
  const NodePtr flags = make_node(Node::Kind::Apply, DType::Bool, state.faults->shape);
  flags->add_input(state.faults->whole());
  NodePtr any = make_node(Node::Kind::Reduce, DType::Bool, {});
  any->reduction = core::Reduction::Max;
  any->add_input(flags->whole());
  return any;
}

Array Recording::add_parameter(const Array& example) {
  Context& on = view_of(example).context();
  const Array parts = locked(on, [&] {
    const DType dtype = example.dtype();
    const Shape shape = core::is_complex(dtype) ? with_parts(example.shape()) : example.shape();
    const NodePtr node = make_filled_early(core::real_dtype(dtype), shape);
    Parameter& parameter = tape_->state->parameters.emplace_back();
    parameter.node = node;
    parameter.dtype = dtype;
    parameter.shape = example.shape();
    return make_array(on, node->whole());
  });
  return core::is_complex(example.dtype()) ? as_complex(parts) : parts;
}

std::pair<Array, std::uint64_t> Recording::feed(Device device, const void* key, std::uint64_t more,
                                                const Feed::Fill& fill) {
  Context& on = context(device);
  return locked(on, [&] {
    std::vector<Feed>& feeds = tape_->state->feeds;
    auto found = std::ranges::find(feeds, key, &Feed::key);
    if (found == feeds.end())
      found = feeds.insert(found,
                           {key, fill, make_filled_early(DType::UInt64, {std::tuple_size_v<Feed::Words>})});
    return std::pair(make_array(on, found->node->whole()), std::exchange(found->total, found->total + more));
  });
}

void Recording::guard_scatter(const Array& target, const Array& indices, std::int64_t extent,
                              const std::function<Array()>& check,
                              const std::function<void(const Array&)>& write) {
  Context& on = view_of(target).context();
  Node& written = *locked(on, [&] { return view_of(target).resolve().node.get(); });
  if (port_of(written) == nullptr) return write(check());
  const auto is_guarded = [&] {
    const Window window = view_of(indices).resolve();
    return window.node.get() == guarded_node_ && guarded_ && guarded_->extent == extent &&
           guarded_->indices.shape() == indices.shape() &&
           view_of(guarded_->indices).resolve().layout.affine() == window.layout.affine();
  };
  if (!locked(on, is_guarded)) {
    const Array positions = check();
    const Array guarded = locked(on, [&] {
      Window window = view_of(positions).resolve();
      evaluate(on, std::span(&window.node, 1));
      if (const NodePtr fault = fault_before(written)) {
        const NodePtr nowhere = make_node(Node::Kind::Constant, DType::Int64, window.layout.shape);
        nowhere->bits = core::encode(-1, DType::Int64);
        window = unless(fault, window, nowhere->whole());
      }
      return make_array(on, std::move(window));
    });
    guarded_.emplace(Guarded{indices, extent, guarded});
    guarded_node_ = locked(on, [&] { return view_of(indices).resolve().node.get(); });
  }
  // The target keeps right values whatever fails, so the checks of the operands do not become its own.
  IndexChecks own = locked(on, [&] { return written.checks; });
  write(guarded_->positions);
  locked(on, [&] { written.checks = std::move(own); });
}

std::unique_ptr<Tape> Recording::finish(const std::vector<Array>& results) {
  for (const Array& result : results) use(view_of(result).context());
  if (!tape_) use(context(default_device()));
  locked(tape_->context, [&] {
    std::vector<NodePtr> nodes;
    for (const Array& result : results) {
      Window window = view_of(result).resolve();
      // Other code's memory need not end at a whole word, which a copy would read.
      const bool will_do = is_whole(window) && !closed_ports_.contains(window.node.get());
      const Shape shape = window.layout.shape;
      nodes.push_back(will_do ? window.node : make_copy(std::move(window)));
      tape_->state->results.resize(nodes.size() - 1);
      tape_->state->results.push_back({nodes.back(), shape, core::is_complex(result.dtype())});
    }
    evaluate(tape_->context, nodes);
    refuse_aliases(*tape_->state);
  });
  return std::move(tape_);
}

}  // namespace phalanx::exec
