#include "kernel/complex/real.hpp"

#include <utility>

namespace phalanx::kernel::complex {
namespace {

using core::Op;

ValueId id_on(Sheet& sheet, Real x) {
  if (x.sheet != nullptr) return x.id;
  Value constant;
  constant.dtype = sheet.dtype;
  constant.bits = core::encode(x.number, sheet.dtype);
  const auto [entry, is_new] = sheet.constants.try_emplace(constant.bits);
  if (is_new) entry->second = sheet.append(std::move(constant));
  return entry->second;
}

ValueId write(Sheet& sheet, Op op, ValueId a, ValueId b = kNoValue, ValueId c = kNoValue) {
  Value value;
  value.kind = Value::Kind::Apply;
  value.dtype = core::info(op).gives_bool ? DType::Bool : sheet.dtype;
  value.op = op;
  value.args = {a, b, c};
  return sheet.append(std::move(value));
}

}  // namespace

Real call(Op op, Real a) { return {a.sheet, write(*a.sheet, op, a.id)}; }

Real call(Op op, Real a, Real b) {
  Sheet& sheet = *(a.sheet != nullptr ? a : b).sheet;
  return {&sheet, write(sheet, op, id_on(sheet, a), id_on(sheet, b))};
}

Truth test(Op op, Real a) { return {a.sheet, call(op, a).id}; }

Truth test(Op op, Real a, Real b) {
  const Real answer = call(op, a, b);
  return {answer.sheet, answer.id};
}

Real where(Truth condition, Real a, Real b) {
  Sheet& sheet = *condition.sheet;
  return {&sheet, write(sheet, Op::Where, condition.id, id_on(sheet, a), id_on(sheet, b))};
}

Truth operator!(Truth a) { return {a.sheet, write(*a.sheet, Op::Not, a.id)}; }
Truth operator&(Truth a, Truth b) { return {a.sheet, write(*a.sheet, Op::And, a.id, b.id)}; }
Truth operator|(Truth a, Truth b) { return {a.sheet, write(*a.sheet, Op::Or, a.id, b.id)}; }

}  // namespace phalanx::kernel::complex
