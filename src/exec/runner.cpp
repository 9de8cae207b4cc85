#include "exec/runner.hpp"

#include <algorithm>
#include <utility>

#include "core/shapes.hpp"
#include "exec/dry_run.hpp"
#include "exec/product.hpp"
#include "exec/recording.hpp"
#include "exec/submit.hpp"

namespace phalanx::exec {
namespace {

/// Has the backend prepare each kernel of an evaluation.
class Scout final : public DryRun {
 public:
  Scout(Context& context, std::uint64_t evaluation) : DryRun(context, evaluation) {}

 private:
  void compute(std::span<const NodePtr> outputs, std::span<Fusion> kernels) override {
    for (const Fusion& kernel : kernels) kernel.with_constants().prepare(context());
    for (const NodePtr& output : outputs) pretend_stored(*output);
  }
  void multiply(Node& node) override { pretend_stored(node); }
  void read(Node& node) override { pretend_stored(node); }
};

}  // namespace

void Runner::compile_ahead(std::span<Fusion> kernels) {
  const std::uint64_t compiled = context().backend->kernels_compiled();
  for (const Fusion& kernel : kernels) {
    if (kernel.recipe->ready.is_new()) kernel.with_constants().prepare(context());
  }
  if (context().backend->kernels_compiled() != compiled)
    Scout(context(), evaluation()).store(NodeList(std::exchange(wanted_, {})));
}

void Runner::compute(std::span<const NodePtr> outputs, std::span<Fusion> kernels) {
  compile_ahead(kernels);
  core::SmallVector<memory::Buffer, 1> buffers;
  while (buffers.size() < outputs.size()) buffers.emplace_back();
  const IndexChecks checks = start(outputs, buffers, kernels);
  for (std::size_t i = 0; i < outputs.size(); ++i) keep(*outputs[i], std::move(buffers[i]), checks);
}

IndexChecks Runner::start(std::span<const NodePtr> outputs, std::span<memory::Buffer> buffers,
                          std::span<Fusion> kernels) {
  memory::Pins pins;
  for (const Fusion& kernel : kernels) {
    const std::vector<Recipe::Place>& bindings = kernel.recipe->bindings;
    for (std::size_t i = 0; i < bindings.size(); ++i) {
      if (const NodePtr& node = kernel.nodes[bindings[i]])
        pins.add(node->buffer, kernel.plan.get().bindings[i].written);
    }
  }
  pins.fetch();
  for (std::size_t i = 0; i < outputs.size(); ++i) buffers[i] = take_memory(context(), outputs[i]->bytes());
  IndexChecks checks;
  for (const Fusion& kernel : kernels) {
    ReadyPlan& ready = kernel.with_constants();
    Handles handles;
    for (const Recipe::Place place : kernel.recipe->bindings) {
      const NodePtr& node = kernel.nodes[place];
      if (!node) {
        handles.push_back(open_checks(ready, checks));
      } else if (node->is_pending()) {
        handles.push_back(
            buffers[static_cast<std::size_t>(std::ranges::find(outputs, node) - outputs.begin())].get());
      } else {
        handles.push_back(node->buffer.get());
        if (!node->checks.empty()) inherit(checks, node->checks);
      }
    }
    ready.run(context(), handles);
    for (const Recipe::Place place : kernel.recipe->inlined) {
      const NodePtr& node = kernel.nodes[place];
      if (std::exchange(node->last_fusion, evaluation()) != evaluation() && node->fusions < 100)
        ++node->fusions;
    }
  }
  return checks;
}

void Runner::keep(Node& node, memory::Buffer buffer, IndexChecks checks) {
  node.store(std::move(buffer), std::move(checks));
  context().orphans.note(node);
}

backend::Handle Runner::open_checks(ReadyPlan& ready, IndexChecks& checks) {
  const kernel::Plan& plan = ready.plan();
  FaultTable& faults = context().faults;
  const auto is_check = [](const kernel::Value& value) { return value.kind == kernel::Value::Kind::Check; };
  const auto count = static_cast<std::size_t>(std::ranges::count_if(plan.values, is_check));
  Recording* recording = Recording::current();
  const backend::Handle table = recording != nullptr ? recording->fault_table() : faults.reserve(count);
  for (kernel::ValueId id = 0; id < std::ssize(plan.values); ++id) {
    const kernel::Value& value = plan[id];
    if (!is_check(value)) continue;
    const char* op = id == plan.stores[0].index ? "scatter_add" : "take";
    checks.push_back(recording != nullptr ? recording->add_check(op, value.scale)
                                          : faults.add(op, value.scale));
    ready.set_check_slot(id, checks.back()->slot);
  }
  return table;
}

void evaluate(Context& context, std::span<const NodePtr> nodes) {
  context.orphans.retrying([&] { Runner(context, nodes).store(NodeList(nodes)); });
}

void Runner::multiply(Node& node) {
  IndexChecks checks;
  memory::Pins pins;
  for (const Edge& input : node.inputs()) {
    pins.add(input.node->buffer, false);
    inherit(checks, input.node->checks);
  }
  pins.fetch();
  memory::Buffer result = take_memory(context(), node.bytes());
  start_product(context(), node, result.get());
  pins.clear();
  keep(node, std::move(result), std::move(checks));
}

void Runner::read(Node& node) {
  memory::Buffer buffer = context().pool.allocate(node.bytes());
  if (context().traits.host_memory) {
    (*node.read)(*node.place, {static_cast<std::byte*>(buffer.get()), node.bytes()});
  } else {
    const std::size_t size = itemsize(node.dtype);
    std::vector<std::byte> staging(std::min(node.bytes(), kStagingBytes));
    std::size_t done = 0;
    core::for_each_part(
        *node.place, static_cast<std::int64_t>(kStagingBytes / size), [&](const core::Layout& part) {
          const std::span bytes(staging.data(),
                                static_cast<std::size_t>(core::element_count(part.shape)) * size);
          (*node.read)(part, bytes);
          context().pool.upload(buffer, done, bytes);
          done += bytes.size();
        });
  }
  keep(node, std::move(buffer), {});
}

}  // namespace phalanx::exec
