#include "kernel/cuda_source.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/shapes.hpp"
#include "kernel/nan_signs.hpp"

namespace phalanx::kernel {
namespace {

using ir::Code;
using ir::Id;
using ir::Instruction;

std::string_view type_name(DType dtype) {
  return std::array{"bool",     "i8",  "i16", "int",  "i64",   "u8",    "u16",
                    "unsigned", "u64", "f16", "bf16", "float", "double"}
      .at(static_cast<std::size_t>(dtype));
}

/// Floats are given by their bits, so that every value survives, NaN included.
std::string literal(DType dtype, core::Bits bits) {
  if (dtype == DType::Float32) return fmt::format("__uint_as_float({:#x}u)", bits);
  if (dtype == DType::Float64) return fmt::format("__longlong_as_double({:#x}ull)", bits);
  const bool top_bit = bits >> ((8 * itemsize(dtype)) - 1) != 0;
  return top_bit ? fmt::format("{}({:#x}ull)", type_name(dtype), bits)
                 : fmt::format("{}({})", type_name(dtype), bits);
}

char index_operator(core::Op op) {
  if (op == core::Op::Add) return '+';
  if (op == core::Op::Multiply) return '*';
  return op == core::Op::FloorDivide ? '/' : '%';
}

std::string_view atomic_function(ir::Atomic atomic, DType dtype) {
  if (core::is_narrow(dtype)) return "add_in_word";
  return std::array{"add_at",   "atomicMin", "atomicMax",  "atomicAnd",
                    "atomicOr", "atomicXor", "atomicExch", "atomicCAS"}
      .at(static_cast<std::size_t>(atomic));
}

class CudaEmitter {
 public:
  CudaEmitter(const ir::Program& program, Dialect dialect, bool starts_early)
      : program_(program), dialect_(dialect), starts_early_(starts_early), nan_signs_(program) {}

  std::string source() {
    std::vector<std::string> arguments;
    std::string shared;
    for (std::size_t i = 0; i < program_.buffers.size(); ++i) {
      if (program_.buffers[i].shared_size != 0) {
        shared += shared_array(i);
      } else {
        arguments.push_back(pointer(i));
      }
    }
    for (std::size_t i = 0; i < program_.parameters.size(); ++i) {
      arguments.push_back(fmt::format("{} p{}", type_name(program_.parameters[i]), i));
    }
    if (dialect_ == Dialect::Hip) arguments.emplace_back("unsigned first_group");
    std::string text = fmt::format("{}extern \"C\" __global__ void __launch_bounds__({}) {}({}) {{\n{}",
                                   cuda_prelude(dialect_), program_.group_size, cuda_entry(program_),
                                   fmt::join(arguments, ", "), shared);
    std::vector<bool> done(program_.instructions.size());
    if (starts_early_) text += head_start(done);
    std::size_t depth = 1;
    for (const Id id : program_.order) {
      const std::string line = done[static_cast<std::size_t>(id)] ? "" : statement(id);
      if (line.empty()) continue;
      if (program_[id].code == Code::End) --depth;
      text.append(2 * depth, ' ').append(line).append("\n");
      if (program_[id].opens_block()) ++depth;
    }
    return text + "}\n";
  }

 private:
  /// What needs no memory is worked out while the kernel before still runs, and marked as `done`. Then comes
  /// the wait for that one. Prefetching here makes a chain of matrix-vector products slower.
  [[nodiscard]] std::string head_start(std::vector<bool>& done) const {
    const auto is_known = [&](Id id) { return id == ir::kNone || done[static_cast<std::size_t>(id)]; };
    std::string text;
    for (const Id id : program_.order) {
      const Instruction& in = program_[id];
      if (in.opens_block()) break;
      if (in.code >= Code::Load || !std::ranges::all_of(in.args, is_known)) continue;
      done[static_cast<std::size_t>(id)] = true;
      if (const std::string line = statement(id); !line.empty()) text += fmt::format("  {}\n", line);
    }
    return text +
           "  asm volatile(\"griddepcontrol.wait; griddepcontrol.launch_dependents;\" ::: \"memory\");\n";
  }

  [[nodiscard]] std::string pointer(std::size_t number) const {
    const ir::Buffer& buffer = program_.buffers[number];
    // Through a restricted pointer, a compiler may move accesses across a barrier, or ahead of the wait
    // for an earlier kernel.
    const bool ordered =
        starts_early_ ||
        (buffer.written && std::ranges::count(program_.instructions, Code::Barrier, &Instruction::code) != 0);
    return fmt::format("{}{}* {}b{}", buffer.written ? "" : "const ", type_name(buffer.dtype),
                       ordered ? "" : "__restrict__ ", number);
  }

  /// It is aligned for its widest access, and is made of whole words, which atomics need.
  [[nodiscard]] std::string shared_array(std::size_t number) const {
    const ir::Buffer& buffer = program_.buffers[number];
    const int size = static_cast<int>(itemsize(buffer.dtype));
    int width = std::max(1, 4 / size);
    for (const Instruction& in : program_.instructions) {
      if (in.number == static_cast<int>(number)) width = std::max(width, in.width);
    }
    return fmt::format("  __shared__ {} b{}[{}] __attribute__((aligned({})));\n", type_name(buffer.dtype),
                       number, core::round_up(buffer.shared_size, width), width * size);
  }

  [[nodiscard]] std::string name(Id id) const {
    if (id == ir::kNone) return {};
    const Instruction& in = program_[id];
    if (in.code == Code::Constant) return literal(in.dtype, in.bits);
    if (in.code == Code::Parameter) return fmt::format("p{}", in.number);
    if (in.code == Code::Element) return fmt::format("v{}.at[{}]", in.args[0], in.number);
    return fmt::format("v{}", id);
  }

  /// NVIDIA's own instructions for these do not set the sign of a NaN.
  [[nodiscard]] bool changes_sign_by_bits(Id id) const {
    const Instruction& in = program_[id];
    return (in.op == core::Op::Abs || in.op == core::Op::Negative) && core::is_floating(in.dtype) &&
           nan_signs_.is_shown(id);
  }

  [[nodiscard]] bool needs_its_sign_back(Id id) const {
    const Instruction& in = program_[id];
    return in.casts() && (core::is_half(in.dtype) || program_[in.args[0]].dtype == DType::Float16) &&
           !nan_signs_.is_free(id);
  }

  [[nodiscard]] std::string statement(Id id) const {
    const Instruction& in = program_[id];
    const std::string_view type = type_name(in.dtype);
    std::array<std::string, ir::kMaxWidth + 1> a;
    for (std::size_t i = 0; i < a.size(); ++i) a[i] = name(in.args[i]);
    const auto define = [&](const std::string& value) {
      return fmt::format("const {} v{} = {};", type, id, value);
    };
    const std::string wide = fmt::format("Wide<{}, {}>", type, in.width);
    switch (in.code) {
      case Code::ThreadIndex: return define("threadIdx.x");
      case Code::GroupIndex:
        return define(dialect_ == Dialect::Hip ? "first_group + blockIdx.x" : "blockIdx.x");
      case Code::SubgroupSize: return define("warpSize");
      case Code::Apply: {
        if (changes_sign_by_bits(id))
          return define(fmt::format("{}_sign({})", in.op == core::Op::Abs ? "drop" : "flip", a[0]));
        const DType operands = program_[in.args[in.op == core::Op::Where ? 1 : 0]].dtype;
        const std::string value = fmt::format(fmt::runtime(cuda_spelling(in.op, operands, in.dtype)), a[0],
                                              a[1], a[2], fmt::arg("T", type));
        return define(needs_its_sign_back(id) ? fmt::format("signed_as({}, {})", value, a[0]) : value);
      }
      case Code::Index:
        if (in.op == core::Op::Add || in.op == core::Op::Multiply) {
          return define(fmt::format("{} {} {}", a[0], index_operator(in.op), a[1]));
        }
        return define(fmt::format("bits({}) {} bits({})", a[0], index_operator(in.op), a[1]));
      case Code::MultiplyAdd: return define(fmt::format("fma({}, {}, {})", a[0], a[1], a[2]));
      case Code::Bitcast: return define(fmt::format("reinterpret<{}>({})", type, a[0]));
      case Code::Load:
        if (in.width == 1) return define(fmt::format("b{}[{}]", in.number, a[0]));
        return fmt::format("const {0} v{1} = *(const {0}*)(b{2} + {3});", wide, id, in.number, a[0]);
      case Code::Store:
        if (in.width == 1) return fmt::format("b{}[{}] = {};", in.number, a[0], a[1]);
        return fmt::format("*({0}*)(b{1} + {2}) = {0}{{{{{3}}}}};", wide, in.number, a[0],
                           fmt::join(a.begin() + 1, a.begin() + 1 + in.width, ", "));
      case Code::Atomic:
        return define(fmt::format("{}(b{} + {}, {})", atomic_function(in.atomic, in.dtype), in.number, a[0],
                                  in.atomic == ir::Atomic::CompareExchange ? a[2] + ", " + a[1] : a[1]));
      case Code::Variable: return fmt::format("{} v{} = {};", type, id, a[0]);
      case Code::Get: return define(a[0]);
      case Code::Set: return fmt::format("{} = {};", a[0], a[1]);
      case Code::ShuffleXor: return define(fmt::format("shuffle_xor(+{}, {})", a[0], in.number));
      case Code::Shuffle: return define(fmt::format("shuffle(+{}, {})", a[0], a[1]));
      case Code::Barrier: return "__syncthreads();";
      case Code::If: return fmt::format("if ({}) {{", a[0]);
      case Code::Loop:
        return fmt::format("for ({0} v{1} = {2}; v{1} < {3}; v{1} += {4}) {{", type, id, a[0], a[1], a[2]);
      case Code::Repeat: return "for (;;) {";
      case Code::Break: return "break;";
      case Code::End: return "}";
      case Code::Constant:
      case Code::Parameter:
      case Code::Element: break;  // These are written where they are used.
    }
    return {};
  }

  const ir::Program& program_;
  Dialect dialect_;
  bool starts_early_;
  NanSigns nan_signs_;
};

}  // namespace

std::string cuda_source(const ir::Program& program, Dialect dialect, bool starts_early) {
  return CudaEmitter(program, dialect, starts_early).source();
}

std::string cuda_entry(const ir::Program& program) {
  std::string name = program.name.substr(0, 64);
  const auto is_plain = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
  };
  std::ranges::replace_if(name, std::not_fn(is_plain), '_');
  return "phalanx_" + name;
}

}  // namespace phalanx::kernel
