#include "kernel/wgsl_source.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace phalanx::kernel {
namespace {

using ir::Code;
using ir::Id;
using ir::Instruction;

// If the ration is spent, even this short loop is cut.
constexpr std::string_view kRationCheck = R"(  var rounds = 0u;
  while rounds < min(p.groups, 1u) + 1u { rounds++; }
  if rounds < 2u { cut_short = 1u; }
)";

std::string_view unsigned_type(DType dtype) { return itemsize(dtype) == 8 ? "u64" : "u32"; }

/// How a buffer is declared: as atomics, or as vectors of `unit` elements.
struct Declaration {
  bool atomic = false;
  int unit = 1;
};

std::vector<Declaration> declarations(const ir::Program& program, const WgslDialect& dialect) {
  std::vector<Declaration> result(program.buffers.size());
  const auto each = [&](Code code, auto&& visit) {
    for (const Instruction& in : program.instructions) {
      if (in.code == code) visit(result[static_cast<std::size_t>(in.number)], in.width);
    }
  };
  for (const Code code : {Code::Load, Code::Store})
    each(code, [](Declaration& d, int width) { d.unit = std::max(d.unit, width); });
  if (!dialect.component_stores)
    each(Code::Store, [](Declaration& d, int width) { d.unit = std::min(d.unit, width); });
  each(Code::Atomic, [](Declaration& d, int) { d = {true, 1}; });
  return result;
}

class WgslEmitter {
 public:
  WgslEmitter(const ir::Program& program, const WgslDialect& dialect)
      : program_(program), dialect_(dialect), declarations_(declarations(program, dialect)) {}

  [[nodiscard]] std::string source() const {
    const bool shuffles = std::ranges::count(program_.instructions, Code::Shuffle, &Instruction::code) != 0;
    std::string text = globals() + fmt::format(R"(@compute @workgroup_size({})
fn {}(@builtin(local_invocation_index) thread_index: u32, @builtin(workgroup_id) place: vec3<u32>,
        @builtin(num_workgroups) grid: vec3<u32>{}) {{
  let group_index = place.y * grid.x + place.x;
  if group_index >= p.groups {{ return; }}
  let zero = p.p{};
)",
                                               program_.group_size, kWgslEntry,
                                               shuffles ? ", @builtin(subgroup_invocation_id) lane: u32" : "",
                                               program_.parameters.size() - 1);
    std::size_t depth = 1;
    bool loops = false;
    for (const Id id : program_.order) {
      const Instruction& in = program_[id];
      if (in.code == Code::End) --depth;
      text.append(2 * depth, ' ').append(statement(id)).append("\n");
      if (in.opens_block()) ++depth;
      loops |= in.code == Code::Loop || in.code == Code::Repeat;
    }
    if (loops && dialect_.loops_are_rationed) text += kRationCheck;
    return text + "}\n";
  }

 private:
  [[nodiscard]] const Declaration& declaration(int buffer) const {
    return declarations_[static_cast<std::size_t>(buffer)];
  }

  [[nodiscard]] std::string globals() const {
    std::string text;
    int binding = 0;
    const auto bind = [&](const std::string& variable) {
      text += fmt::format("@group(0) @binding({}) var{};\n", binding++, variable);
    };
    for (int i = 0; const ir::Buffer& buffer : program_.buffers) {
      const auto [atomic, unit] = declaration(i);
      std::string type(wgsl_type(buffer.dtype));
      if (atomic) type = fmt::format("atomic<{}>", type);
      if (unit > 1) type = fmt::format("vec{}<{}>", unit, type);
      if (buffer.shared_size == 0) {
        bind(fmt::format("<storage, {}> b{}: array<{}>", buffer.written ? "read_write" : "read", i, type));
      } else {
        text += fmt::format("var<workgroup> b{}: array<{}, {}>;\n", i, type,
                            (buffer.shared_size + unit - 1) / unit);
      }
      ++i;
    }
    text += "struct Parameters {\n";
    for (int i = 0; const DType dtype : program_.parameters)
      text += fmt::format("  @size(8) p{}: {},\n", i++, wgsl_type(dtype));
    text += "  groups: u32,\n}\n";
    bind("<uniform> p: Parameters");
    if (dialect_.loops_are_rationed) bind("<storage, read_write> cut_short: u32");
    return text;
  }

  /// The vector or scalar that holds element `i` of an access, and which part of it that is, if not all.
  [[nodiscard]] std::string element(const Instruction& in, int i, bool whole_vector = false) const {
    const int unit = declaration(in.number).unit;
    const std::string at = fmt::format("(u32(v{}) + {}u)", in.args[0], i);
    if (unit == 1) return fmt::format("b{}[{}]", in.number, at);
    const std::string vector = fmt::format("b{}[{} >> {}u]", in.number, at, unit / 2);
    return whole_vector ? vector : fmt::format("{}[{} & {}u]", vector, at, unit - 1);
  }

  /// The elements that one piece of an access moves.
  [[nodiscard]] int piece(const Instruction& in) const {
    const int unit = declaration(in.number).unit;
    return in.width >= unit ? unit : 1;
  }

  [[nodiscard]] std::string load(const Instruction& in) const {
    std::vector<std::string> pieces;
    for (int i = 0; i < in.width; i += piece(in)) {
      const std::string place = element(in, i, piece(in) > 1);
      pieces.push_back(declaration(in.number).atomic ? fmt::format("atomicLoad(&{})", place) : place);
    }
    return pieces.size() == 1 ? pieces[0] : fmt::format("vec{}({})", in.width, fmt::join(pieces, ", "));
  }

  [[nodiscard]] std::string store(const Instruction& in) const {
    std::string text;
    const int count = piece(in);
    for (int i = 0; i < in.width; i += count) {
      const auto first = in.args.begin() + 1 + i;
      std::string value = fmt::format("v{}", fmt::join(first, first + count, ", v"));
      if (count > 1) value = fmt::format("vec{}({})", count, value);
      const std::string place = element(in, i, count > 1);
      text += declaration(in.number).atomic ? fmt::format("atomicStore(&{}, {}); ", place, value)
                                            : fmt::format("{} = {}; ", place, value);
    }
    return text;
  }

  [[nodiscard]] std::string atomic(Id id) const {
    const Instruction& in = program_[id];
    if (in.atomic != ir::Atomic::CompareExchange) {
      constexpr std::array kNames{"Add", "Min", "Max", "And", "Or", "Xor", "Exchange"};
      return fmt::format("let v{} = atomic{}(&{}, v{});", id, kNames.at(static_cast<std::size_t>(in.atomic)),
                         element(in, 0), in.args[1]);
    }
    const std::string attempt =
        fmt::format("atomicCompareExchangeWeak(&{}, v{}, v{})", element(in, 0), in.args[2], in.args[1]);
    if (!dialect_.spurious_failures) return fmt::format("let v{} = {}.old_value;", id, attempt);
    return fmt::format(
        "var v{0} = v{1}; loop {{ let r = {2}; v{0} = r.old_value; if r.exchanged | (v{0} != v{1}) {{ break; "
        "}} }}",
        id, in.args[2], attempt);
  }

  // A constant expression may not be NaN or overflow, but whatever is made from a `let` may.
  [[nodiscard]] std::string constant(Id id) const {
    const Instruction& in = program_[id];
    if (in.dtype == DType::Bool) return fmt::format("let v{} = {};", id, in.bits != 0);
    std::string bits = fmt::format("{:#x}{}", in.bits, itemsize(in.dtype) == 8 ? "lu" : "u");
    // A compiler that assumes finite numbers must not see the others.
    if (core::is_floating(in.dtype) && !std::isfinite(core::decode(in.bits, in.dtype).as<double>()))
      bits += fmt::format(" | {}(zero)", unsigned_type(in.dtype));
    return fmt::format("let k{0} = {1}; let v{0} = bitcast<{2}>(k{0});", id, bits, wgsl_type(in.dtype));
  }

  [[nodiscard]] std::string statement(Id id) const {
    const Instruction& in = program_[id];
    const auto& args = in.args;
    switch (in.code) {
      case Code::Constant: return constant(id);
      case Code::Store: return store(in);
      case Code::Atomic: return atomic(id);
      case Code::Variable: return fmt::format("var v{} = v{};", id, args[0]);
      case Code::Set: return fmt::format("v{} = v{};", args[0], args[1]);
      case Code::Barrier:
        return orders_storage() ? "storageBarrier(); workgroupBarrier();" : "workgroupBarrier();";
      case Code::If: return fmt::format("if v{} {{", args[0]);
      case Code::Loop:
        return fmt::format("for (var v{0} = v{1}; v{0} < v{2}; v{0} += v{3}) {{", id, args[0], args[1],
                           args[2]);
      case Code::Repeat: return "loop {";
      case Code::Break: return "if true { break; }";  // Nothing may follow a bare one.
      case Code::End: return "}";
      default: break;
    }
    return fmt::format("let v{} = {};", id, expression(in));
  }

  /// Whether threads could talk through a buffer that is passed.
  [[nodiscard]] bool orders_storage() const {
    return std::ranges::any_of(program_.instructions, [this](const Instruction& in) {
      if (in.code != Code::Load && in.code != Code::Atomic) return false;
      const ir::Buffer& buffer = program_.buffers[static_cast<std::size_t>(in.number)];
      return buffer.written && buffer.shared_size == 0;
    });
  }

  [[nodiscard]] std::string expression(const Instruction& in) const {
    const std::string_view type = wgsl_type(in.dtype);
    std::array<std::string, 3> a;
    for (std::size_t i = 0; i < a.size(); ++i) a[i] = fmt::format("v{}", in.args[i]);
    switch (in.code) {
      case Code::Parameter: return fmt::format("p.p{}", in.number);
      case Code::ThreadIndex: return fmt::format("{}(thread_index)", type);
      case Code::GroupIndex: return fmt::format("{}(group_index)", type);
      case Code::Index:
        if (in.op == core::Op::FloorDivide || in.op == core::Op::Remainder) {
          return fmt::format("bitcast<{0}>(bitcast<{1}>({2}) {3} bitcast<{1}>({4}))", type,
                             unsigned_type(in.dtype), a[0], in.op == core::Op::Remainder ? '%' : '/', a[1]);
        }
        [[fallthrough]];
      case Code::Apply:
        return fmt::format(fmt::runtime(wgsl_spelling(in.op, program_[in.args[0]].dtype, in.dtype, dialect_)),
                           a[0], a[1], a[2]);
      case Code::MultiplyAdd: return fmt::format("fma({}, {}, {})", a[0], a[1], a[2]);
      case Code::Bitcast: return fmt::format("bitcast<{}>({})", type, a[0]);
      case Code::Load: return load(in);
      case Code::Element: return fmt::format("{}[{}]", a[0], in.number);
      case Code::ShuffleXor: return fmt::format("subgroupShuffleXor({}, {}u)", a[0], in.number);
      case Code::Shuffle:
        return fmt::format("subgroupShuffle({}, (lane & ~{}u) | u32({}))", a[0], dialect_.subgroup_size - 1,
                           a[1]);
      default: return a[0];
    }
  }

  const ir::Program& program_;
  const WgslDialect& dialect_;
  std::vector<Declaration> declarations_;
};

}  // namespace

std::string wgsl_source(const ir::Program& program, const WgslDialect& dialect) {
  return WgslEmitter(program, dialect).source();
}

}  // namespace phalanx::kernel
