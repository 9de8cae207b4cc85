// `phalanx.kernels`: kernels in a vendor's language.
#include <fmt/format.h>
#include <nanobind/stl/string.h>

#include <string>
#include <utility>
#include <vector>

#include "bindings.hpp"
#include "enums.hpp"
#include "host.hpp"

namespace phalanx::python {
namespace {

using kernels::Language;
using kernels::SourceKernel;

std::string to_text(nb::handle value, const char* what) {
  if (!nb::isinstance<nb::str>(value))
    throw TypeError(fmt::format("SourceKernel: the {} must be a str, not {}", what, type_of(value)));
  if (std::string text; nb::try_cast(value, text)) return text;
  throw ValueError(fmt::format("SourceKernel: the {} has a lone surrogate, so it is not text", what));
}

Language to_language(nb::handle value) {
  if (nb::isinstance<Language>(value)) return nb::cast<Language>(value);
  return kernels::parse_language(to_text(value, "language"));
}

kernels::Extent to_extent(nb::handle value, const char* what) {
  Shape lengths = to_shape(value, what);
  if (lengths.empty() || lengths.size() > 3)
    throw ValueError(fmt::format("{}: expected one to three lengths, got {}", what, to_string(lengths)));
  while (lengths.size() < 3) lengths.push_back(1);
  return {lengths[0], lengths[1], lengths[2]};
}

kernels::Argument to_argument(nb::handle value, std::size_t position) {
  if (const Array* array = as_array(value)) return *array;
  const auto number = [](nb::handle given, nb::handle type) -> kernels::Argument {
    const DType dtype = to_dtype(type, "launch");
    return {to_scalar(given, dtype, "launch"), dtype};
  };
  if (is_numpy(value, "generic")) return number(value, value.attr("dtype"));
  if (nb::isinstance<nb::tuple>(value) && nb::len(value) == 2) return number(value[0], value[1]);
  throw TypeError(
      fmt::format("launch: argument {} is of type {}; pass a phalanx array, or a number with the type that "
                  "the kernel declares, such as numpy.int32(3) or (3, phalanx.int32)",
                  position, type_of(value)));
}

void launch(const SourceKernel& self, const nb::args& arguments, nb::handle groups, nb::handle threads,
            nb::handle shared_bytes) {
  std::size_t bytes = 0;
  if (!nb::try_cast(shared_bytes, bytes)) {
    throw ValueError(
        fmt::format("launch: shared_bytes must be a count of bytes, not {}", nb::repr(shared_bytes).c_str()));
  }
  const kernels::LaunchShape shape{to_extent(groups, "launch: groups"), to_extent(threads, "launch: threads"),
                                   bytes};
  std::vector<kernels::Argument> converted;
  for (const nb::handle argument : arguments) converted.push_back(to_argument(argument, converted.size()));
  without_gil([&] { self.launch(shape, converted); });
}

}  // namespace

void bind_kernels(nb::module_& module) {
  nb::enum_<Language> language(module, "Language", "A vendor's language for kernels.");
  language.value("CUDA", Language::Cuda)
      .value("PTX", Language::Ptx)
      .value("HIP", Language::Hip)
      .value("WGSL", Language::Wgsl);
  spell_as_text(language, kernels::parse_language);

  nb::class_<SourceKernel>(
      module, "SourceKernel",
      "The entry point `name` of `source`. It is compiled for a device at its first launch there.",
      nb::is_final())
      .def(
          "__init__",
          [](SourceKernel* self, nb::handle tongue, nb::handle name, nb::handle source) {
            new (self) SourceKernel(to_language(tongue), to_text(name, "name"), to_text(source, "source"));
          },
          "language"_a.none(), "name"_a.none(), "source"_a.none())
      .def("launch", launch, "arguments"_a, "groups"_a.none() = 1, "threads"_a.none() = 1,
           "shared_bytes"_a.none() = 0,
           "Starts it on the device of the arrays, in order with other work. A number is a NumPy scalar or a "
           "(number, dtype) pair.");
}

}  // namespace phalanx::python
