// The table of scalar operations in CUDA C++.
#include <fmt/format.h>

#include "kernel/cuda_source.hpp"

namespace phalanx::kernel {

std::string_view cuda_prelude() {
  return R"(typedef long long i64;
typedef unsigned long long u64;
#define FN static __device__ __forceinline__
template <class T, int N> struct alignas(sizeof(T) * N) Wide { T at[N]; };
FN unsigned bits(int a) { return a; }
FN u64 bits(i64 a) { return a; }
template <class T> FN T int_quotient(T a, T b) {
  if (b == 0) return 0;
  if (b == -1) return -bits(a);
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}
template <class T> FN T int_remainder(T a, T b) {
  if (b == 0 || b == -1) return 0;
  const T r = a % b;
  return r != 0 && (r < 0) != (b < 0) ? r + b : r;
}
template <class T> FN T int_power(T a, T b) {
  if (b < 0) return a == 1 || a == -1 ? (b & 1 ? a : 1) : 0;
  T r = 1;
  for (; b != 0; b >>= 1, a = bits(a) * bits(a)) if (b & 1) r = bits(r) * bits(a);
  return r;
}
template <class T> FN T float_remainder(T a, T b) {
  const T r = fmod(a, b);
  if (r == 0) return copysign(T(0), b);
  return (r < 0) != (b < 0) ? r + b : r;
}
template <class T> FN T float_quotient(T a, T b) {
  if (b == 0) return a / b;
  const T r = fmod(a, b);
  const T q = (a - r) / b - T(r != 0 && (r < 0) != (b < 0));
  if (q == 0) return copysign(T(0), a / b);
  const T whole = floor(q);
  return q - whole > T(0.5) ? whole + 1 : whole;
}
FN int saturate_int(double a) { return a != a ? 0 : __double2int_rz(a); }
FN int saturate_int(float a) { return a != a ? 0 : __float2int_rz(a); }
FN i64 saturate_i64(double a) { return a != a ? 0 : __double2ll_rz(a); }
FN i64 saturate_i64(float a) { return a != a ? 0 : __float2ll_rz(a); }
template <class T> FN void add_at(T* p, T a) { atomicAdd(p, a); }
FN void add_at(i64* p, i64 a) { atomicAdd((u64*)p, (u64)a); }
)";
}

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
    case Op::Negative: return "-{0}";
    case Op::Sign: return "{0} != {0} ? {0} : {T}(({0} > 0) - ({0} < 0))";
    case Op::Round: return "rint({0})";
    case Op::IsNan: return "{0} != {0}";
    case Op::Not: return "!{0}";
    case Op::Invert: return "~{0}";
    case Op::Add: return "{0} + {1}";
    case Op::Subtract: return "{0} - {1}";
    case Op::Multiply: return "{0} * {1}";
    case Op::Divide: return "{0} / {1}";
    case Op::FloorDivide: return "float_quotient({0}, {1})";
    case Op::Remainder: return "float_remainder({0}, {1})";
    case Op::Maximum: return "({0} > {1}) | ({0} != {0}) ? {0} : {1}";
    case Op::Minimum: return "({0} < {1}) | ({0} != {0}) ? {0} : {1}";
    case Op::Equal: return "{0} == {1}";
    case Op::NotEqual: return "{0} != {1}";
    case Op::Less: return "{0} < {1}";
    case Op::LessEqual: return "{0} <= {1}";
    case Op::Greater: return "{0} > {1}";
    case Op::GreaterEqual: return "{0} >= {1}";
    case Op::And:
    case Op::BitAnd: return "{0} & {1}";
    case Op::Or:
    case Op::BitOr: return "{0} | {1}";
    case Op::Xor:
    case Op::BitXor: return "{0} ^ {1}";
    case Op::Where: return "{0} ? {1} : {2}";
    default: return nullptr;
  }
}

}  // namespace

std::string cuda_spelling(Op op, DType operands, DType result) {
  if (op == Op::Cast)
    return core::is_floating(operands) && core::is_integer(result) ? "saturate_{T}({0})" : "{T}({0})";
  const char* spelling = nullptr;
  if (operands == DType::Bool) spelling = bool_spelling(op);
  if (core::is_integer(operands)) spelling = integer_spelling(op);
  if (spelling == nullptr) spelling = common_spelling(op);
  if (spelling != nullptr) return spelling;
  // The rest are functions of the C library, under their public names.
  return fmt::format("{}({})", core::info(op).name, core::info(op).arity == 1 ? "{0}" : "{0}, {1}");
}

}  // namespace phalanx::kernel
