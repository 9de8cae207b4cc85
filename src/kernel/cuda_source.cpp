#include "kernel/cuda_source.hpp"

#include <array>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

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
  const auto value = core::decode(bits, dtype).as<std::int64_t>();
  return value < 0 ? fmt::format("{}({:#x}ull)", type_name(dtype), bits)
                   : fmt::format("{}({})", type_name(dtype), value);
}

char index_operator(core::Op op) {
  if (op == core::Op::Add) return '+';
  if (op == core::Op::Multiply) return '*';
  return op == core::Op::FloorDivide ? '/' : '%';
}

class Emitter {
 public:
  explicit Emitter(const ir::Program& program) : program_(program) {}

  std::string source() {
    std::vector<std::string> arguments;
    std::string shared;
    for (std::size_t i = 0; i < program_.buffers.size(); ++i) {
      const ir::Buffer& buffer = program_.buffers[i];
      if (buffer.shared_size != 0) {
        shared += fmt::format("  __shared__ {} b{}[{}];\n", type_name(buffer.dtype), i, buffer.shared_size);
      } else {
        arguments.push_back(fmt::format("{}{}* __restrict__ b{}", buffer.written ? "" : "const ",
                                        type_name(buffer.dtype), i));
      }
    }
    for (std::size_t i = 0; i < program_.parameters.size(); ++i) {
      arguments.push_back(fmt::format("{} p{}", type_name(program_.parameters[i]), i));
    }
    std::string text =
        fmt::format("{}extern \"C\" __global__ void __launch_bounds__({}) {}({}) {{\n{}", cuda_prelude(),
                    program_.group_size, program_.name, fmt::join(arguments, ", "), shared);
    std::size_t depth = 1;
    for (const Id id : program_.order) {
      const Code code = program_[id].code;
      if (code == Code::Constant || code == Code::Parameter || code == Code::Element) continue;
      if (code == Code::End) --depth;
      text.append(2 * depth, ' ').append(statement(id)).append("\n");
      if (code == Code::If || code == Code::Loop) ++depth;
    }
    return text + "}\n";
  }

 private:
  [[nodiscard]] std::string name(Id id) const {
    if (id == ir::kNone) return {};
    const Instruction& in = program_[id];
    if (in.code == Code::Constant) return literal(in.dtype, in.bits);
    if (in.code == Code::Parameter) return fmt::format("p{}", in.number);
    if (in.code == Code::Element) return fmt::format("v{}.at[{}]", in.args[0], in.number);
    return fmt::format("v{}", id);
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
      case Code::GroupIndex: return define("blockIdx.x");
      case Code::Apply: {
        const DType operands = program_[in.args[in.op == core::Op::Where ? 1 : 0]].dtype;
        return define(fmt::format(fmt::runtime(cuda_spelling(in.op, operands, in.dtype)), a[0], a[1], a[2],
                                  fmt::arg("T", type)));
      }
      case Code::Index:
        if (in.op == core::Op::Add || in.op == core::Op::Multiply) {
          return define(fmt::format("{} {} {}", a[0], index_operator(in.op), a[1]));
        }
        return define(fmt::format("bits({}) {} bits({})", a[0], index_operator(in.op), a[1]));
      case Code::MultiplyAdd: return define(fmt::format("fma({}, {}, {})", a[0], a[1], a[2]));
      case Code::Load:
        if (in.width == 1) return define(fmt::format("b{}[{}]", in.number, a[0]));
        return fmt::format("const {0} v{1} = *(const {0}*)(b{2} + {3});", wide, id, in.number, a[0]);
      case Code::Store:
        if (in.width == 1) return fmt::format("b{}[{}] = {};", in.number, a[0], a[1]);
        return fmt::format("*({0}*)(b{1} + {2}) = {0}{{{{{3}}}}};", wide, in.number, a[0],
                           fmt::join(a.begin() + 1, a.begin() + 1 + in.width, ", "));
      case Code::Atomic: return fmt::format("add_at(b{} + {}, {});", in.number, a[0], a[1]);
      case Code::Variable: return fmt::format("{} v{} = {};", type, id, a[0]);
      case Code::Get: return define(a[0]);
      case Code::Set: return fmt::format("{} = {};", a[0], a[1]);
      case Code::ShuffleXor: return define(fmt::format("__shfl_xor_sync(~0u, +{}, {})", a[0], in.number));
      case Code::Barrier: return "__syncthreads();";
      case Code::If: return fmt::format("if ({}) {{", a[0]);
      case Code::Loop:
        return fmt::format("for ({0} v{1} = {2}; v{1} < {3}; v{1} += {4}) {{", type, id, a[0], a[1], a[2]);
      default: return "}";
    }
  }

  const ir::Program& program_;
};

}  // namespace

std::string cuda_source(const ir::Program& program) { return Emitter(program).source(); }

}  // namespace phalanx::kernel
