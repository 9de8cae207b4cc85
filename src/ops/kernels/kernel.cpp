// Checks and launches a traced kernel.
#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <phalanx/errors.hpp>
#include <phalanx/kernels.hpp>

#include "core/shapes.hpp"
#include "exec/graph.hpp"
#include "kernel/confine.hpp"
#include "kernel/tracer.hpp"
#include "ops/kernels/checks.hpp"
#include "ops/kernels/compiled.hpp"

namespace phalanx::kernels {
namespace {

/// No device has larger groups.
constexpr int kMostThreads = 1024;

/// The arguments of one launch. The parameters that are bounds are still zero.
struct Call {
  std::vector<exec::LaunchOperand> operands;
  std::vector<core::Bits> parameters;
};

void add_argument(Call& call, const kernel::Trace& trace, std::size_t position, const Operand& argument) {
  const std::string& name = trace.program.name;
  const auto [dtype, is_buffer, written] = trace.parameters[position];
  const Array* array = argument.array();
  if (is_buffer != (array != nullptr) || (is_buffer && array->dtype() != dtype)) {
    throw TypeError(fmt::format("kernel {}: argument {} must be {} of {}, not {}", name, position,
                                is_buffer ? "an array" : "a number", to_string(dtype),
                                array != nullptr ? "an array of " + to_string(array->dtype()) : "a number"));
  }
  if (array == nullptr) {
    const Scalar number =
        core::decode(ops::encode_argument(name, position, *argument.scalar(), dtype), dtype);
    return call.parameters.push_back(core::encode(number, kernel::passed_as(dtype)));
  }
  if (written && exec::is_broadcast(*array)) {
    throw ValueError(
        fmt::format("kernel {}: argument {} is a broadcast view, which cannot be written; copy it, "
                    "or take it as a Buffer of const",
                    name, position));
  }
  call.operands.push_back({array, written});
  call.parameters.resize(call.parameters.size() + 2);
}

std::array<std::int64_t, 3> count_groups(const std::string& name, const Extent& grid,
                                         const std::array<int, 3>& group) {
  std::array<std::int64_t, 3> groups = ops::checked_lengths(name, "the grid", grid, 0);
  bool fits = true;
  for (std::size_t axis = 0; axis < groups.size(); ++axis) {
    groups[axis] = core::ceil_div(groups[axis], group[axis]);
    fits &= groups[axis] * group[axis] - 1 <= ops::kMostInGrid;
  }
  if (fits && ops::volume(groups) <= ops::kMostInGrid) return groups;
  throw ValueError(
      fmt::format("kernel {}: the grid {} is too large; an int32 must count its groups, and the threads "
                  "along each axis. Let each thread loop",
                  name, ops::to_text(grid)));
}

/// What a program asks of a device.
struct Needs {
  explicit Needs(const kernel::ir::Program& program) {
    for (const kernel::ir::Buffer& buffer : program.buffers) {
      shared_bytes += static_cast<std::size_t>(buffer.shared_size) * itemsize(buffer.dtype);
      float64 |= buffer.dtype == DType::Float64;
    }
    for (const kernel::ir::Instruction& in : program.instructions) float64 |= in.dtype == DType::Float64;
  }

  std::size_t shared_bytes = 0;
  bool float64 = false;
};

void check_device(const kernel::ir::Program& program, const Needs& needs, const exec::Context& context) {
  const backend::Traits& traits = context.traits;
  if (needs.float64 && !traits.float64)
    throw Unsupported("kernel " + program.name, DType::Float64, context.device);
  if (program.group_size > traits.most_threads) {
    throw ValueError(fmt::format("kernel {}: a group has {} threads, and {} allows {}", program.name,
                                 program.group_size, to_string(context.device), traits.most_threads));
  }
  if (needs.shared_bytes > traits.shared_bytes) {
    throw ValueError(fmt::format("kernel {}: a group has {} bytes of shared memory, and {} allows {}",
                                 program.name, needs.shared_bytes, to_string(context.device),
                                 traits.shared_bytes));
  }
}

/// Lists each allocation once in `handles`. Throws ValueError if the device cannot bind them all.
kernel::Placement place(const kernel::ir::Program& program, const exec::Context& context,
                        std::span<const exec::Stretch> stretches, std::vector<backend::Handle>& handles) {
  const backend::Traits& traits = context.traits;
  kernel::Placement placement;
  std::size_t slots = 0;
  for (std::size_t i = 0; i < stretches.size(); ++i) {
    const exec::Stretch& stretch = stretches[i];
    const auto found = std::ranges::find(handles, stretch.memory);
    placement.allocations.push_back(static_cast<int>(found - handles.begin()));
    placement.wide |= stretch.capacity > ops::kMostInGrid;
    if (found != handles.end()) continue;
    handles.push_back(stretch.memory);
    const std::size_t bytes = static_cast<std::size_t>(stretch.capacity) * itemsize(program.buffers[i].dtype);
    slots += traits.slot_bytes == 0 ? 1 : ((bytes - 1) / traits.slot_bytes) + 1;
  }
  if (std::cmp_less_equal(slots, traits.binding_slots)) return placement;
  throw ValueError(
      fmt::format("kernel {}: its arrays take {} bindings, and {} has {}; pass fewer or smaller ones",
                  program.name, slots, to_string(context.device), traits.binding_slots));
}

}  // namespace

struct Kernel::State {
  State(kernel::Trace traced, std::array<int, 3> threads) : trace(std::move(traced)), group(threads) {}

  const kernel::Trace trace;
  const std::array<int, 3> group;
  const Needs needs{trace.program};
  ops::Compiled<backend::Kernel, kernel::Placement> compiled;
};

std::shared_ptr<Kernel::State> Kernel::trace(std::string_view name, Extent group,
                                             const std::function<void()>& body) {
  const std::string identifier = ops::checked_name(name);
  if (ops::volume(ops::checked_lengths(identifier, "a group", group, 1)) > kMostThreads) {
    throw ValueError(fmt::format("kernel {}: a group of {} has more than {} threads", identifier,
                                 ops::to_text(group), kMostThreads));
  }
  const std::array threads{static_cast<int>(group.x), static_cast<int>(group.y), static_cast<int>(group.z)};
  kernel::Trace traced = kernel::Tracer::trace(identifier, threads, body);
  if (std::ranges::none_of(traced.parameters, &kernel::Trace::Parameter::is_buffer))
    throw TypeError(fmt::format("kernel {}: at least one parameter must be a Buffer", identifier));
  return std::make_shared<State>(std::move(traced), threads);
}

void Kernel::launch(Extent grid, const std::vector<Operand>& arguments) const {
  const kernel::Trace& traced = state_->trace;
  const kernel::ir::Program& program = traced.program;
  if (arguments.size() != traced.parameters.size()) {
    throw TypeError(fmt::format("kernel {} takes {} arguments, not {}", program.name,
                                traced.parameters.size(), arguments.size()));
  }
  const std::array<std::int64_t, 3> groups = count_groups(program.name, grid, state_->group);
  Call call{{}, {groups.begin(), groups.end()}};
  for (std::size_t i = 0; i < arguments.size(); ++i) add_argument(call, traced, i, arguments[i]);
  exec::Context& context = ops::common_context(program.name, call.operands);
  check_device(program, state_->needs, context);
  if (ops::volume(groups) == 0) return;

  // With plain pointers, each array is its own buffer, and the device checks its bounds.
  const bool pointers = context.traits.host_memory;
  exec::launch(
      context, program.name, call.operands, {}, [&](std::span<const exec::Stretch> stretches, auto&) {
        std::vector<backend::Handle> handles;
        for (std::size_t i = 0; i < stretches.size(); ++i) {
          const exec::Stretch& stretch = stretches[i];
          const auto bounds = static_cast<std::size_t>(program.buffers[i].bounds);
          call.parameters[bounds] = pointers ? 0 : core::to_bits(stretch.first);
          call.parameters[bounds + 1] = core::to_bits(stretch.count);
          if (!pointers) continue;
          handles.push_back(static_cast<std::byte*>(stretch.memory) +
                            (static_cast<std::size_t>(stretch.first) * itemsize(program.buffers[i].dtype)));
        }
        const kernel::Placement placement =
            pointers ? kernel::Placement() : place(program, context, stretches, handles);
        backend::Kernel& compiled = state_->compiled.get(context, placement, [&] {
          return context.backend->compile(pointers ? program : kernel::confine(program, placement));
        });
        // A graph may outlive the user's last copy of the kernel.
        return [&compiled, owner = state_, count = ops::volume(groups), handles = std::move(handles),
                parameters = call.parameters] { compiled.launch(count, handles, parameters); };
      });
}

}  // namespace phalanx::kernels
