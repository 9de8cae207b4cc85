#include "backend/cuda_hip/parameters.hpp"

#include <charconv>
#include <string_view>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

namespace phalanx::backend::cuda_hip {
namespace {

using ParameterKind = Parameter::Kind;

// HIP's driver cannot list parameters, and CUDA's gives only sizes. So the compiler is asked for the symbol
// of a template whose arguments are `4 * bytes + kind` of each.
constexpr std::string_view kMeasure = R"(

template <class T> struct phalanx_kind { enum { value = 0 }; };
template <class T> struct phalanx_kind<T*> { enum { value = 1 }; };
template <class T> struct phalanx_kind<T* __restrict__> { enum { value = 1 }; };
template <> struct phalanx_kind<float> { enum { value = 2 }; };
template <> struct phalanx_kind<double> { enum { value = 2 }; };
template <int... N> struct phalanx_list {};
template <class F> struct phalanx_measure;
template <class... P> struct phalanx_measure<void(P...)> {
  typedef phalanx_list<int(4 * sizeof(P) + phalanx_kind<P>::value)...> type;
};
template <class... P> struct phalanx_measure<void(P...) noexcept> : phalanx_measure<void(P...)> {};
template <class T> __global__ void phalanx_parameters() {}
)";

Parameter as_parameter(const SourceArgument& argument) {
  if (argument.memory != nullptr) return {ParameterKind::Pointer, sizeof(Address)};
  const bool floating = core::is_floating(argument.dtype) && !core::is_narrow(argument.dtype);
  return {floating ? ParameterKind::Floating : ParameterKind::Other, itemsize(argument.dtype)};
}

std::string describe_parameter(Parameter parameter) {
  if (parameter.kind == ParameterKind::Pointer) return "a pointer";
  if (parameter.kind == ParameterKind::Floating) return parameter.bytes == 4 ? "a float" : "a double";
  return fmt::format("{} of {} bytes",
                     parameter.kind == ParameterKind::Other ? "an integer or the like" : "a value",
                     parameter.bytes);
}

}  // namespace

Unit source_unit(const std::string& name, const std::string& source) {
  return {name,
          source + std::string(kMeasure),
          {name, fmt::format("phalanx_parameters<phalanx_measure<decltype({})>::type>", name)}};
}

// In a symbol, the template argument 12 is "Li12E".
std::vector<Parameter> parameters_of(const Compiled& compiled) {
  const std::string& symbol = compiled.symbols.at(1);
  std::vector<Parameter> parameters;
  for (std::size_t at = symbol.find("Li"); at != std::string::npos; at = symbol.find("Li", at + 2)) {
    std::size_t code = 0;
    std::from_chars(symbol.data() + at + 2, symbol.data() + symbol.size(), code);
    parameters.push_back({static_cast<ParameterKind>(code % 4), code / 4});
  }
  return parameters;
}

std::optional<std::vector<Parameter>> parameters_of(const Queue& queue, void* function) {
  const auto& query = queue.driver().parameter_info;
  if (!query) return std::nullopt;
  const Current current = queue.enter();
  for (std::vector<Parameter> parameters;;) {
    std::size_t offset = 0;
    std::size_t bytes = 0;
    const int status = query(function, parameters.size(), &offset, &bytes);
    if (status == kInvalidValue) return parameters;
    queue.check(status, query.name);
    parameters.push_back({ParameterKind::Unknown, bytes});
  }
}

void check_arguments(const std::string& name, std::span<const Parameter> parameters,
                     std::span<const SourceArgument> arguments) {
  if (parameters.size() != arguments.size()) {
    throw TypeError(fmt::format("kernel {} takes {} arguments, but was given {}", name, parameters.size(),
                                arguments.size()));
  }
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    Parameter given = as_parameter(arguments[i]);
    if (parameters[i].kind == ParameterKind::Unknown) given.kind = ParameterKind::Unknown;
    if (given == parameters[i]) continue;
    throw TypeError(fmt::format(
        "kernel {}: argument {} must be {}, but is {} of {}", name, i, describe_parameter(parameters[i]),
        arguments[i].memory != nullptr ? "an array" : "a scalar", to_string(arguments[i].dtype)));
  }
}

}  // namespace phalanx::backend::cuda_hip
