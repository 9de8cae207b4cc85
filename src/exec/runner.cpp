#include "exec/runner.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include <phalanx/errors.hpp>

#include "core/shapes.hpp"
#include "exec/complex.hpp"

namespace phalanx::exec {

void Runner::compute(std::span<const NodePtr> outputs, std::span<Fusion> kernels) {
  std::vector<memory::Buffer> buffers;
  buffers.reserve(outputs.size());
  for (const NodePtr& output : outputs) buffers.push_back(context().pool.allocate(output->bytes()));
  IndexChecks checks;
  for (Fusion& kernel : kernels) {
    std::vector<backend::Handle> handles;
    handles.reserve(kernel.bindings.size());
    for (const NodePtr& node : kernel.bindings) {
      if (!node) {
        handles.push_back(open_checks(kernel.plan, checks));
      } else if (node->is_pending()) {
        handles.push_back(
            buffers[static_cast<std::size_t>(std::ranges::find(outputs, node) - outputs.begin())].get());
      } else {
        handles.push_back(node->buffer.get());
        inherit(checks, node->checks);
      }
    }
    run(kernel.plan, std::move(handles));
    for (const NodePtr& node : kernel.inlined) {
      if (std::exchange(node->last_fusion, evaluation()) != evaluation() && node->fusions < 100)
        ++node->fusions;
    }
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) keep(*outputs[i], std::move(buffers[i]), checks);
}

void Runner::keep(Node& node, memory::Buffer buffer, IndexChecks checks) {
  node.store(std::move(buffer), std::move(checks));
  context().orphans.note(node);
}

backend::Handle Runner::open_checks(kernel::Plan& plan, IndexChecks& checks) {
  FaultTable& faults = context().faults;
  const auto is_check = [](const kernel::Value& value) { return value.kind == kernel::Value::Kind::Check; };
  const backend::Handle table =
      faults.reserve(static_cast<std::size_t>(std::ranges::count_if(plan.values, is_check)));
  for (kernel::ValueId id = 0; id < std::ssize(plan.values); ++id) {
    kernel::Value& value = plan.values[static_cast<std::size_t>(id)];
    if (!is_check(value)) continue;
    value.at.offset = faults.next_slot();
    checks.push_back(faults.add(id == plan.stores[0].index ? "scatter_add" : "take", value.scale));
  }
  return table;
}

void Runner::run(const kernel::Plan& plan, std::vector<backend::Handle> handles) {
  backend::Backend& backend = *context().backend;
  const auto start = [&](const kernel::Plan& part) {
    backend.run(part, handles);
    ++context().kernels_launched;
  };
  const std::int64_t span = backend.choose_span(plan);
  if (span == 0) return start(plan);
  const kernel::SplitPlan parts = kernel::split(plan, span);
  std::vector<memory::Buffer> scratch;
  for (const kernel::Binding& binding : std::span(parts.partial.bindings).subspan(handles.size())) {
    scratch.push_back(
        context().pool.allocate(static_cast<std::size_t>(binding.size) * itemsize(binding.dtype)));
    handles.push_back(scratch.back().get());
  }
  start(parts.partial);
  start(parts.final);
}

void evaluate(Context& context, std::span<const NodePtr> nodes) {
  context.orphans.retrying([&] { Runner(context).store({nodes.begin(), nodes.end()}); });
}

DType product_dtype(const Node& node) {
  return node.shape.size() == 4 ? core::complex_dtype(node.dtype) : node.dtype;
}

std::optional<backend::Gemm::Matrix> as_blas_matrix(const core::Layout& layout) {
  if (layout.rank() == 4) {
    const std::optional<core::Layout> numbers = complex_layout(layout);
    return numbers ? as_blas_matrix(*numbers) : std::nullopt;
  }
  const std::int64_t batch_stride = layout.shape[0] == 1 ? 0 : layout.strides[0];
  for (const bool transposed : {false, true}) {
    const std::size_t outer = transposed ? 2 : 1;
    const std::size_t inner = transposed ? 1 : 2;
    const std::int64_t leading = layout.shape[outer] == 1 ? layout.shape[inner] : layout.strides[outer];
    if ((layout.shape[inner] == 1 || layout.strides[inner] == 1) && leading >= layout.shape[inner] &&
        leading <= std::numeric_limits<int>::max() && batch_stride >= 0) {
      return backend::Gemm::Matrix{nullptr, layout.offset, leading, transposed, batch_stride};
    }
  }
  return std::nullopt;
}

void Runner::multiply(Node& node) {
  IndexChecks checks;
  const auto matrix = [&](const Edge& input) {
    backend::Gemm::Matrix result = as_blas_matrix(input.layout).value();
    result.memory = input.node->buffer.get();
    inherit(checks, input.node->checks);
    return result;
  };
  memory::Pool& pool = context().pool;
  memory::Buffer result = pool.allocate(node.bytes());
  const std::span<const Edge> inputs = node.inputs();
  const backend::Gemm gemm{product_dtype(node),       node.shape[0],     node.shape[1],     node.shape[2],
                           inputs[0].layout.shape[2], matrix(inputs[0]), matrix(inputs[1]), result.get()};
  backend::Blas& blas = *context().backend->blas(gemm.dtype);
  std::size_t workspace_bytes = blas.wanted_workspace(gemm);
  if (workspace_bytes > pool.headroom() && !blas.needs_workspace(gemm)) workspace_bytes = 0;
  const memory::Buffer workspace = workspace_bytes == 0 ? memory::Buffer() : pool.allocate(workspace_bytes);
  blas.multiply(gemm, workspace.get(), workspace_bytes);
  ++context().kernels_launched;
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
          context().backend->upload(buffer.get(), done, bytes);
          done += bytes.size();
        });
  }
  keep(node, std::move(buffer), {});
}

}  // namespace phalanx::exec
