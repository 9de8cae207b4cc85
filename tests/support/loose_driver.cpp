#include "support/loose_driver.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace phalanx::testing {
namespace {

using core::Bits;
using core::Op;
using core::to_bits;
using kernel::ir::Code;
using kernel::ir::Id;
using kernel::ir::Instruction;

[[noreturn]] void refuse(const Instruction& in) {
  throw std::logic_error("this " + std::string(core::info(in.op).name) + " is not a primitive");
}

template <class T>
Bits order(const Instruction& in, T a, T b) {
  switch (in.op) {
    case Op::Minimum: return to_bits(std::min(a, b));
    case Op::Maximum: return to_bits(std::max(a, b));
    case Op::Equal: return a == b;
    case Op::NotEqual: return a != b;
    case Op::Less: return a < b;
    case Op::LessEqual: return a <= b;
    case Op::Greater: return a > b;
    case Op::GreaterEqual: return a >= b;
    default: refuse(in);
  }
}

Bits on_bools(const Instruction& in, bool a, bool b) {
  switch (in.op) {
    case Op::Not: return !a;
    case Op::And: return a && b;
    case Op::Or: return a || b;
    case Op::Equal: return a == b;
    case Op::NotEqual: return a != b;
    default: refuse(in);
  }
}

template <class T>
Bits on_integers(const Instruction& in, T a, T b) {
  using Unsigned = std::make_unsigned_t<T>;
  const auto x = static_cast<Unsigned>(a);
  const auto y = static_cast<Unsigned>(b);
  if (in.code == Code::Index) {
    if (std::is_signed_v<T> || y == 0) refuse(in);
    return in.op == Op::Remainder ? x % y : x / y;
  }
  switch (in.op) {
    case Op::Add: return x + y;
    case Op::Subtract: return x - y;
    case Op::Multiply: return x * y;
    case Op::Invert: return ~x;
    case Op::BitAnd: return x & y;
    case Op::BitOr: return x | y;
    case Op::BitXor: return x ^ y;
    case Op::Negative:
      if (std::is_unsigned_v<T>) refuse(in);
      return -x;
    case Op::ShiftLeft:
    case Op::ShiftRight:
      if (y >= 8 * sizeof(T)) refuse(in);
      return in.op == Op::ShiftLeft ? x << y : to_bits(a >> y);
    default: return order(in, a, b);
  }
}

class Thread {
 public:
  Thread(const LooseDriver& driver, const kernel::ir::Program& program)
      : driver_(driver), program_(program), values_(program.instructions.size()) {}

  Bits run(std::span<const Bits> parameters, Id result) {
    bool skipping = false;
    for (const Id id : program_.order) {
      const Instruction& in = program_[id];
      if (in.code == Code::End) skipping = false;
      if (in.code == Code::End || skipping) continue;
      switch (in.code) {
        case Code::Constant: at(id) = in.bits; break;
        case Code::Parameter: at(id) = parameters[static_cast<std::size_t>(in.number)]; break;
        case Code::Bitcast:
        case Code::Variable:
        case Code::Get: at(id) = at(in.args[0]); break;
        case Code::Set: at(in.args[0]) = at(in.args[1]); break;
        case Code::If: skipping = at(in.args[0]) == 0; break;
        case Code::Apply:
        case Code::Index:
        case Code::MultiplyAdd: at(id) = compute(in); break;
        default: refuse(in);
      }
    }
    return at(result);
  }

 private:
  Bits& at(Id id) { return values_[static_cast<std::size_t>(id)]; }

  template <class T>
  T flushed(T x) const {
    if constexpr (std::is_floating_point_v<T>) {
      if (driver_.flushes && std::fpclassify(x) == FP_SUBNORMAL) return std::copysign(T{0}, x);
    }
    return x;
  }

  template <class T>
  T argument(const Instruction& in, std::size_t position) {
    const Id id = in.args[position];
    if (id == kernel::ir::kNone) return T{};
    if (program_[id].dtype != program_[in.args[0]].dtype) refuse(in);
    return flushed(core::from_bits<T>(at(id)));
  }

  Bits noise(DType dtype) { return random_() >> (dtype == DType::Bool ? 63 : 64 - (8 * itemsize(dtype))); }

  Bits compute(const Instruction& in) {
    if (in.op == Op::Where) {
      if (program_[in.args[1]].dtype != program_[in.args[2]].dtype) refuse(in);
      return at(in.args[at(in.args[0]) != 0 ? 1 : 2]);
    }
    if (in.dtype == DType::Float16 || program_[in.args[0]].dtype == DType::Float16) return convert_half(in);
    return core::dispatch_widened(program_[in.args[0]].dtype, [&]<class T>(T) -> Bits {
      const T a = argument<T>(in, 0);
      const T b = argument<T>(in, 1);
      if (in.code == Code::Apply && in.op == Op::Cast) return cast(in, a);
      if constexpr (std::is_same_v<T, bool>) {
        return on_bools(in, a, b);
      } else if constexpr (std::is_integral_v<T>) {
        return on_integers(in, a, b);
      } else if (in.op >= Op::Maximum) {
        return std::isunordered(a, b) ? noise(in.dtype) : order(in, a, b);
      } else {
        return to_bits(flushed(on_floats(in, a, b)));
      }
    });
  }

  /// A NaN loses its sign and its payload.
  Bits convert_half(const Instruction& in) {
    if (!in.casts() || !driver_.options.converts_halves) refuse(in);
    const auto value = core::decode(at(in.args[0]), program_[in.args[0]].dtype).as<double>();
    return std::isnan(value) ? ~Bits{0} >> (65 - (8 * itemsize(in.dtype))) : core::encode(value, in.dtype);
  }

  template <class T>
  Bits cast(const Instruction& in, T a) {
    if (in.dtype == DType::Bool) refuse(in);
    return core::dispatch_widened(in.dtype, [&]<class To>(To) {
      using Limits = std::numeric_limits<To>;
      const long double whole = std::trunc(static_cast<long double>(a));
      const bool fits = whole >= Limits::lowest() && whole < std::ldexp(1.0L, Limits::digits);
      return std::is_floating_point_v<To> || fits ? to_bits(flushed(static_cast<To>(a))) : noise(in.dtype);
    });
  }

  template <class T>
  T on_floats(const Instruction& in, T a, T b) {
    if (in.code == Code::MultiplyAdd)
      return driver_.options.fuses ? std::fma(a, b, argument<T>(in, 2)) : T{a * b} + argument<T>(in, 2);
    switch (in.op) {
      case Op::Add: return sum(in, a, b, T{1});
      case Op::Subtract: return sum(in, a, b, T{-1});
      case Op::Multiply: return a * b;
      case Op::Divide:
        if (!driver_.options.exact_division && std::isnormal(b) && !std::isnormal(1 / b)) return a * 0;
        return perturbed(a / b);
      case Op::Sqrt: return perturbed(std::sqrt(a));
      case Op::Exp:
        if (!driver_.options.close_exp || sizeof(T) != 4) refuse(in);
        return perturbed(std::exp(a),
                         std::isfinite(a) ? 2 + static_cast<unsigned>(std::min<T>(std::fabs(a), 200)) : 0);
      case Op::Abs: return std::fabs(a);
      case Op::Negative: return -a;
      case Op::Floor: return std::floor(a);
      case Op::Ceil: return std::ceil(a);
      case Op::Trunc: return std::trunc(a);
      case Op::Round: return std::nearbyint(a);
      default: refuse(in);
    }
  }

  template <class T>
  T sum(const Instruction& in, T a, T b, T sign) {
    const Instruction& left = program_[in.args[0]];
    const Instruction& right = program_[in.args[1]];
    if (driver_.options.fuses && left.op == Op::Multiply)
      return std::fma(argument<T>(left, 0), argument<T>(left, 1), sign * b);
    if (driver_.options.fuses && right.op == Op::Multiply)
      return std::fma(sign * argument<T>(right, 0), argument<T>(right, 1), a);
    return a + (sign * b);
  }

  template <class T>
  T perturbed(T x, unsigned places = 2) {
    if (driver_.options.exact_division || !std::isnormal(x)) return x;
    const T moved = core::from_bits<T>(to_bits(x) + (random_() % ((2 * places) + 1)) - places);
    return std::isnormal(moved) ? moved : x;
  }

  const LooseDriver& driver_;
  const kernel::ir::Program& program_;
  std::vector<Bits> values_;
  std::mt19937_64 random_;
};

}  // namespace

Column run_loosely(const LooseDriver& driver, const Formula& formula, const std::vector<Column>& operands) {
  kernel::ir::Builder builder("formula", 1);
  std::vector<Id> inputs;
  for (const Column& operand : operands) inputs.push_back(builder.add_parameter(operand.dtype));
  kernel::portable::Arithmetic arithmetic(builder, builder.add_parameter(DType::UInt32), driver.options);
  const Id output = formula(arithmetic, inputs);
  Column result{builder.dtype(output), {}};
  const kernel::ir::Program program = std::move(builder).finish();

  const auto has_64_bits = [](const auto& holder) { return itemsize(holder.dtype) == 8; };
  if (std::ranges::any_of(program.instructions, has_64_bits) && !has_64_bits(result) &&
      std::ranges::none_of(operands, has_64_bits)) {
    throw std::logic_error("an operation on 32 bits uses 64");
  }

  Thread thread(driver, program);
  std::vector<Bits> parameters(operands.size() + 1);
  for (std::size_t row = 0; row < operands[0].bits.size(); ++row) {
    for (std::size_t i = 0; i < operands.size(); ++i) parameters[i] = operands[i].bits[row];
    result.bits.push_back(thread.run(parameters, output));
  }
  return result;
}

Column run_loosely(const LooseDriver& driver, Op op, DType result, const std::vector<Column>& operands) {
  const auto formula = [&](kernel::portable::Arithmetic& arithmetic, std::span<const Id> in) {
    return arithmetic.apply(op, result, in[0], in.size() > 1 ? in[1] : kernel::ir::kNone);
  };
  return run_loosely(driver, formula, operands);
}

}  // namespace phalanx::testing
