// The primitives of portable::Arithmetic in WGSL.
#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "kernel/c_operators.hpp"
#include "kernel/wgsl_source.hpp"

namespace phalanx::kernel {
namespace {

using core::Op;

std::string wgsl_cast(DType from, DType to, const WgslDialect& dialect) {
  const std::string_view type = wgsl_type(to);
  if (from == DType::Float16) return "unpack2x16float({0}).x";
  if (to == DType::Float16) return "pack2x16float(vec2({0}, 0.0))";
  if (from == DType::Bool) return fmt::format("select({0}(0), {0}(1), {{0}})", type);
  if (!core::is_integer(from) || !core::is_integer(to)) return fmt::format("{}({{0}})", type);
  // The source's sign decides how it is extended.
  const std::string resized =
      fmt::format("bitcast<{}>({}{}({{0}}))", type, core::is_unsigned(from) ? 'u' : 'i', itemsize(to) * 8);
  return dialect.hides_extensions && itemsize(to) > itemsize(from)
             ? fmt::format("{} | {}(zero)", resized, type)
             : resized;
}

}  // namespace

std::string_view wgsl_type(DType dtype) {
  switch (dtype) {
    case DType::Bool: return "bool";
    case DType::Int32: return "i32";
    case DType::Int64: return "i64";
    case DType::Float16:  // The lower half of a word.
    case DType::UInt32: return "u32";
    case DType::UInt64: return "u64";
    case DType::Float32: return "f32";
    case DType::Float64: return "f64";
    default: throw InvalidState(fmt::format("WGSL has no {}", to_string(dtype)));
  }
}

std::string wgsl_spelling(Op op, DType operands, DType result, const WgslDialect& dialect) {
  if (const char* spelling = c_operator(op)) return spelling;
  switch (op) {
    case Op::Cast: return wgsl_cast(operands, result, dialect);
    case Op::Abs:
    case Op::Sqrt:
    case Op::Exp:
    case Op::Floor:
    case Op::Ceil:
    case Op::Round:
    case Op::Trunc: return fmt::format("{}({{0}})", core::info(op).name);
    case Op::Maximum: return "max({0}, {1})";
    case Op::Minimum: return "min({0}, {1})";
    case Op::ShiftLeft: return "{0} << u32({1})";
    case Op::ShiftRight: return "{0} >> u32({1})";
    case Op::Where: return "select({2}, {1}, {0})";
    default: throw InvalidState(fmt::format("{} is not a primitive of WGSL", core::info(op).name));
  }
}

}  // namespace phalanx::kernel
