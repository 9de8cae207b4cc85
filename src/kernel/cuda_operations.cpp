// The table of scalar operations in CUDA C++.
#include <fmt/format.h>

#include "kernel/c_operators.hpp"
#include "kernel/cuda_source.hpp"

namespace phalanx::kernel {
namespace {

using core::Op;

/// Null where bool is spelled as the other kinds are.
const char* bool_spelling(Op op) {
  switch (op) {
    case Op::Abs: return "{0}";
    case Op::Invert: return "!{0}";
    case Op::Add:
    case Op::Maximum: return "{0} | {1}";
    case Op::Multiply:
    case Op::Minimum: return "{0} & {1}";
    default: return nullptr;
  }
}

/// Null where they are spelled as signed integers are.
const char* unsigned_spelling(Op op) {
  switch (op) {
    case Op::FloorDivide: return "{1} == 0 ? 0 : {0} / {1}";
    case Op::Remainder: return "{1} == 0 ? 0 : {0} % {1}";
    case Op::ShiftRight: return "{1} < 8 * sizeof({T}) ? {0} >> {1} : 0";
    default: return nullptr;
  }
}

/// Signed overflow is undefined, so whatever may wrap goes through `bits`.
const char* integer_spelling(Op op) {
  switch (op) {
    case Op::Abs: return "{0} < 0 ? {T}(-bits({0})) : {0}";
    case Op::Negative: return "-bits({0})";
    case Op::Sign: return "({0} > 0) - ({0} < 0)";
    case Op::Add: return "bits({0}) + bits({1})";
    case Op::Subtract: return "bits({0}) - bits({1})";
    case Op::Multiply: return "bits({0}) * bits({1})";
    case Op::FloorDivide: return "int_quotient({0}, {1})";
    case Op::Remainder: return "int_remainder({0}, {1})";
    case Op::Pow: return "int_power({0}, {1})";
    case Op::Maximum: return "max({0}, {1})";
    case Op::Minimum: return "min({0}, {1})";
    case Op::ShiftLeft: return "bits({1}) < 8 * sizeof({T}) ? bits({0}) << {1} : 0";
    case Op::ShiftRight: return "{0} >> (bits({1}) < 8 * sizeof({T}) ? {1} : 8 * sizeof({T}) - 1)";
    default: return nullptr;
  }
}

const char* common_spelling(Op op) {
  switch (op) {
    case Op::Abs: return "fabs({0})";
    case Op::Sign: return "{0} != {0} ? {0} : {T}(({0} > 0) - ({0} < 0))";
    case Op::Round: return "rint({0})";
    case Op::SignBit: return "sign_bit({0})";
    case Op::Hypot: return "hypotenuse({0}, {1})";
    case Op::IsNan: return "{0} != {0}";
    case Op::FloorDivide: return "float_quotient({0}, {1})";
    case Op::Remainder: return "float_remainder({0}, {1})";
    case Op::Maximum: return "larger({0}, {1})";
    case Op::Minimum: return "smaller({0}, {1})";
    case Op::Xor: return c_operator(Op::BitXor);
    case Op::Where: return "{0} ? {1} : {2}";
    default: return c_operator(op);
  }
}

const char* cast_spelling(DType from, DType to) {
  if (core::is_half(from)) return "widen({0})";
  if (core::is_half(to)) return "round_to_{T}({0})";
  return core::is_floating(from) && core::is_integer(to) ? "saturate_{T}({0})" : "{T}({0})";
}

}  // namespace

std::string cuda_spelling(Op op, DType operands, DType result) {
  if (op == Op::Cast) return cast_spelling(operands, result);
  const char* spelling = nullptr;
  if (operands == DType::Bool) spelling = bool_spelling(op);
  if (core::is_unsigned(operands)) spelling = unsigned_spelling(op);
  if (spelling == nullptr && core::is_integer(operands)) spelling = integer_spelling(op);
  if (spelling == nullptr) spelling = common_spelling(op);
  if (spelling != nullptr) return spelling;
  // The rest are functions of the C library, under their public names.
  return fmt::format("{}({})", core::info(op).name, core::info(op).arity == 1 ? "{0}" : "{0}, {1}");
}

}  // namespace phalanx::kernel
