#include "backend/wgpu/pipelines.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "core/cancellation.hpp"
#include "core/rounding.hpp"
#include "core/shapes.hpp"
#include "core/text.hpp"
#include "core/trace.hpp"

namespace phalanx::backend::wgpu {
namespace {

struct Shader {
  const std::string& name;
  std::string_view entry;
  const std::string& source;
  bool checks_bounds;
  std::vector<LayoutEntry> bindings;  ///< Without any, wgpu takes those that the source uses.
};

Pipeline build(const Launcher& launcher, const Shader& shader) {
  core::LateWatch::begin();
  Connection& connection = launcher.connection;
  connection.check_usable();
  const auto made = [&](void* object, void (*release)(void*)) {
    Object owner(object, {release});
    if (const auto error = connection.take_error()) throw CompileFailed(shader.name, *error);
    return owner;
  };
  const WgslSource source{.code = Text::of(shader.source)};
  const Head head{&source};
  const Object module =
      made(api().create_module(connection.handle, &head, shader.checks_bounds ? kBoundsChecks : 0),
           api().release_module);
  Pipeline result;
  Object layout;
  if (!shader.bindings.empty()) {
    const BindGroupLayoutDescriptor group{.count = shader.bindings.size(), .entries = shader.bindings.data()};
    result.layout = made(api().create_group_layout(connection.handle, &group), api().release_group_layout);
    void* const only = result.layout.get();
    const PipelineLayoutDescriptor groups{.count = 1, .layouts = &only};
    layout = made(api().create_pipeline_layout(connection.handle, &groups), api().release_pipeline_layout);
  }
  const PipelineDescriptor descriptor{
      .layout = layout.get(), .module = module.get(), .entry = Text::of(shader.entry)};
  result.pipeline = made(api().create_pipeline(connection.handle, &descriptor), api().release_pipeline);
  launcher.count_compile();
  return result;
}

/// The positions of a binding that a plan may use.
core::Range reach(const kernel::Plan& plan, int binding) {
  const core::Range all{0, plan.bindings[static_cast<std::size_t>(binding)].size - 1};
  std::optional<core::Range> used;
  const auto add = [&](const core::Affine& at, bool is_moved) {
    const core::Range more = is_moved ? all : core::reach(at, plan.extents());
    used = used ? core::Range{std::min(used->first, more.first), std::max(used->last, more.last)} : more;
  };
  for (const kernel::Value& value : plan.values) {
    if (value.binding == binding) add(value.at, value.args[0] != kernel::kNoValue);
  }
  for (const kernel::Store& store : plan.stores) {
    if (store.binding == binding) add(store.at, plan.scatters() || plan.span != 0);
  }
  return used.value_or(core::Range{0, 0});
}

class WgslKernel final : public SourceKernel {
 public:
  WgslKernel(const Launcher& launcher, std::string name, const std::string& source)
      : launcher_(launcher),
        name_(std::move(name)),
        pipeline_(build(launcher, {name_, name_, source, true, {}})) {}

  void launch(const SourceLaunch& launch) override {
    Connection& connection = launcher_.connection;
    if (launch.shared_bytes != 0) refuse("WGSL declares all its shared memory");
    if (const std::uint32_t most = connection.adapter.limits.groups_by_axis;
        std::ranges::max(launch.groups) > most)
      refuse(fmt::format("this device takes at most {} groups along an axis", most));
    std::vector<Binding> bindings;
    std::vector<std::byte> scalars;
    std::size_t alignment = 4;
    for (const SourceArgument& argument : launch.arguments) {
      if (argument.memory != nullptr) {
        bindings.push_back(binding(argument, bindings.size()));
        continue;
      }
      const std::size_t size = itemsize(argument.dtype);
      const std::size_t at = core::whole_units(scalars.size(), size);
      alignment = std::max(alignment, size);
      scalars.resize(at + size);
      std::memcpy(&scalars[at], &argument.bits, size);
    }
    if (scalars.size() > Batch::kParameterBytes) refuse("there are too many scalar arguments");
    const auto lock = launcher_.batch.hold();
    launcher_.batch.flush();
    // Bound to their own length, too few of them are refused.
    Binding numbers = launcher_.batch.pass(scalars);
    numbers.bytes = core::whole_units(scalars.size(), alignment);
    if (!scalars.empty()) bindings.push_back(numbers);
    const auto check = [&](const std::optional<std::string>& error) {
      if (error) throw TypeError(fmt::format("{}: the arguments do not fit the kernel: {}", name_, *error));
    };
    Object group;
    if (!bindings.empty()) {
      pipeline_.layout = {api().pipeline_group_layout(pipeline_.pipeline.get(), 0),
                          {api().release_group_layout}};
      check(connection.take_error());
      group = launcher_.batch.bind(pipeline_, bindings);
      check(connection.take_error());
    }
    check(launcher_.batch.try_dispatch(pipeline_, group, launch.groups));
  }

 private:
  [[noreturn]] void refuse(const std::string& problem) const {
    throw ValueError(fmt::format("{}: {}", name_, problem));
  }

  [[nodiscard]] Binding binding(const SourceArgument& argument, std::size_t number) const {
    const Adapter& adapter = launcher_.connection.adapter;
    const std::size_t bytes = core::whole_units(argument.bytes, 4);
    const Binding range = static_cast<const Allocation*>(argument.memory)->first_part(argument.offset, bytes);
    if (range.bytes < bytes || bytes == 0) {
      refuse(fmt::format("array {} must have elements, and lie in one binding of {}", number,
                         core::format_size(adapter.traits.slot_bytes)));
    }
    if (range.offset % adapter.limits.storage_alignment != 0) {
      refuse(fmt::format("array {} must begin a multiple of {} bytes into its memory; pass a copy", number,
                         adapter.limits.storage_alignment));
    }
    return range;
  }

  const Launcher& launcher_;
  std::string name_;
  Pipeline pipeline_;
};

}  // namespace

ProgramKernel::ProgramKernel(const Launcher& launcher, kernel::ir::Program program)
    : launcher_(launcher),
      adapter_(launcher.connection.adapter),
      program_(std::move(program)),
      loops_(std::ranges::any_of(program_.instructions, [](const auto& in) {
        return in.opens_block() && in.code != kernel::ir::Code::If;
      })) {}

void ProgramKernel::launch(std::int64_t groups, std::span<const Handle> buffers,
                           std::span<const core::Bits> parameters) {
  launcher_.batch.start(prepare(groups, buffers, parameters, nullptr));
}

Dispatch ProgramKernel::prepare(std::int64_t groups, std::span<const Handle> buffers,
                                std::span<const core::Bits> parameters, const kernel::Plan* plan) {
  std::vector<int> parts;
  std::vector<Binding> bindings;
  for (const Handle buffer : buffers) {
    const auto& memory = *static_cast<const Allocation*>(buffer);
    parts.push_back(bind_parts(memory, static_cast<int>(parts.size()), plan, bindings));
  }
  auto variant = variants_.find(parts);
  if (variant == variants_.end()) variant = variants_.emplace(parts, compile(parts, bindings.size())).first;

  std::vector<core::Bits> values(parameters.begin(), parameters.end());
  values.insert(values.end(), {0, static_cast<core::Bits>(groups)});
  bindings.push_back(launcher_.batch.parameter_slot(std::span(values).size_bytes()));
  if (adapter_.dialect.loops_are_rationed) bindings.push_back(launcher_.transfers.loop_flag());
  Object group = launcher_.batch.bind(variant->second, bindings);
  launcher_.connection.check("wgpuDeviceCreateBindGroup");
  const std::int64_t rows = core::ceil_div(groups, std::min(adapter_.limits.groups_by_axis, 65535U));
  return {&variant->second,
          std::move(group),
          std::move(values),
          {static_cast<std::uint32_t>(core::ceil_div(groups, rows)), static_cast<std::uint32_t>(rows), 1},
          work(groups, plan)};
}

int ProgramKernel::bind_parts(const Allocation& memory, int buffer, const kernel::Plan* plan,
                              std::vector<Binding>& bindings) const {
  std::size_t first = 0;
  std::size_t count = memory.parts.size();
  if (count > 1 && plan != nullptr) {
    const core::Range used = reach(*plan, buffer);
    const std::size_t length =
        memory.part_bytes / itemsize(program_.buffers[static_cast<std::size_t>(buffer)].dtype);
    first = static_cast<std::size_t>(used.first) / length;
    count = (static_cast<std::size_t>(used.last) / length) + 1 - first;
  }
  const std::size_t base = bindings.size();
  bindings.resize(base + count);
  for (std::size_t part = first; part < first + count; ++part) {
    const std::size_t at = part * memory.part_bytes;
    bindings[base + (part % count)] = memory.first_part(at, memory.bytes - at);
  }
  return memory.parts.size() == 1 ? 0 : static_cast<int>(count);
}

double ProgramKernel::work(std::int64_t groups, const kernel::Plan* plan) const {
  if (plan == nullptr) return loops_ ? HUGE_VAL : static_cast<double>(groups) * program_.group_size;
  double iterations = 1;
  for (const kernel::Axis& axis : plan->axes) iterations *= static_cast<double>(axis.extent);
  return iterations;
}

Pipeline ProgramKernel::compile(const std::vector<int>& parts, std::size_t slots) const {
  if (std::cmp_greater(slots, adapter_.traits.binding_slots)) {
    throw Unsupported(
        fmt::format("{}, whose arrays take {} bindings of up to {} where a kernel has {}", program_.name,
                    slots, core::format_size(adapter_.traits.slot_bytes), adapter_.traits.binding_slots),
        program_.buffers[0].dtype, launcher_.connection.device);
  }
  if ((program_.parameters.size() + 2) * sizeof(core::Bits) > Batch::kParameterBytes)
    throw CompileFailed(program_.name, "it has too many scalar arguments");
  const core::trace::Span span(core::trace::Kind::Compile, program_.name, launcher_.connection.device);
  const kernel::ir::Program portable = kernel::portable::make_portable(program_, launcher_.abilities, parts);
  const std::string source = kernel::wgsl_source(portable, adapter_.dialect);
  // Programs in the IR keep inside their buffers by themselves.
  Shader shader{program_.name, kernel::kWgslEntry, source, false, {}};
  const auto add = [&](std::uint32_t type) {
    shader.bindings.push_back({.binding = static_cast<std::uint32_t>(shader.bindings.size()), .type = type});
  };
  for (std::size_t i = 0; i < slots; ++i) add(portable.buffers[i].written ? kWrittenBinding : kReadBinding);
  add(kUniformBinding);
  shader.bindings.back().has_dynamic_offset = 1;
  if (adapter_.dialect.loops_are_rationed) add(kWrittenBinding);
  return build(launcher_, shader);
}

std::unique_ptr<SourceKernel> make_source_kernel(const Launcher& launcher, const std::string& name,
                                                 const std::string& source) {
  const core::trace::Span span(core::trace::Kind::Compile, name, launcher.connection.device);
  return std::make_unique<WgslKernel>(launcher, name, source);
}

}  // namespace phalanx::backend::wgpu
