#include <array>
#include <optional>

#include "bindings.hpp"
#include "instances.hpp"
#include "signatures.hpp"

namespace phalanx::python {
namespace {

struct Unary {
  const char* name;
  Array (*function)(const Array&);
};

struct Binary {
  const char* name;
  Array (*function)(const Operand&, const Operand&);
};

constexpr auto kUnary = std::to_array<Unary>({
    {"abs", abs},
    {"negative", negative},
    {"positive", positive},
    {"sign", sign},
    {"square", square},
    {"reciprocal", reciprocal},
    {"sqrt", sqrt},
    {"exp", exp},
    {"expm1", expm1},
    {"log", log},
    {"log1p", log1p},
    {"log2", log2},
    {"log10", log10},
    {"sin", sin},
    {"cos", cos},
    {"tan", tan},
    {"asin", asin},
    {"acos", acos},
    {"atan", atan},
    {"sinh", sinh},
    {"cosh", cosh},
    {"tanh", tanh},
    {"asinh", asinh},
    {"acosh", acosh},
    {"atanh", atanh},
    {"erf", erf},
    {"floor", floor},
    {"ceil", ceil},
    {"round", round},
    {"trunc", trunc},
    {"isnan", isnan},
    {"isinf", isinf},
    {"isfinite", isfinite},
    {"signbit", signbit},
    {"real", real},
    {"imag", imag},
    {"conj", conj},
    {"logical_not", logical_not},
    {"bitwise_invert", bitwise_invert},
});

constexpr auto kBinary = std::to_array<Binary>({
    {"add", add},
    {"subtract", subtract},
    {"multiply", multiply},
    {"divide", divide},
    {"floor_divide", floor_divide},
    {"remainder", remainder},
    {"pow", pow},
    {"atan2", atan2},
    {"hypot", hypot},
    {"logaddexp", logaddexp},
    {"copysign", copysign},
    {"nextafter", nextafter},
    {"maximum", maximum},
    {"minimum", minimum},
    {"equal", equal},
    {"not_equal", not_equal},
    {"less", less},
    {"less_equal", less_equal},
    {"greater", greater},
    {"greater_equal", greater_equal},
    {"logical_and", logical_and},
    {"logical_or", logical_or},
    {"logical_xor", logical_xor},
    {"bitwise_and", bitwise_and},
    {"bitwise_or", bitwise_or},
    {"bitwise_xor", bitwise_xor},
    {"bitwise_left_shift", bitwise_left_shift},
    {"bitwise_right_shift", bitwise_right_shift},
});

Array where_of(const Array& condition, nb::handle a, nb::handle b) {
  return where(condition, to_operand(a, as_array(b), "where"), to_operand(b, as_array(a), "where"));
}

Array clip_of(const Array& x, nb::handle min, nb::handle max) {
  const auto bound = [&](nb::handle value) {
    return value.is_none() ? std::nullopt : std::optional(to_operand(value, &x, "clip"));
  };
  return clip(x, bound(min), bound(max));
}

}  // namespace

void bind_elementwise(nb::module_& module) {
  for (const Unary& op : kUnary) {
    module.def(op.name, op.function);
    add_shortcut(module, op.name, [function = op.function](std::span<PyObject* const> arguments) {
      const Array* x = arguments.size() == 1 ? as_array(arguments[0]) : nullptr;
      return x != nullptr ? new_instance([&] { return function(*x); }) : nullptr;
    });
  }
  for (const Binary& op : kBinary) {
    module.def(op.name, [op](nb::handle a, nb::handle b) {
      return op.function(to_operand(a, as_array(b), op.name), to_operand(b, as_array(a), op.name));
    });
    add_shortcut(module, op.name, [function = op.function](std::span<PyObject* const> arguments) {
      const Array* a = arguments.size() == 2 ? as_array(arguments[0]) : nullptr;
      const Array* b = a != nullptr ? as_array(arguments[1]) : nullptr;
      return b != nullptr ? new_instance([&] { return function(*a, *b); }) : nullptr;
    });
  }
  module.def("where", where_of);
  module.def("clip", clip_of, nb::arg(), "min"_a = nb::none(), "max"_a = nb::none());
}

}  // namespace phalanx::python
