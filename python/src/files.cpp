#include <fmt/format.h>
#include <nanobind/stl/filesystem.h>

#include <filesystem>
#include <map>
#include <string>

#include "bindings.hpp"
#include "io/safetensors_header.hpp"
#include "text.hpp"

namespace phalanx::python {
namespace {

nb::object load_of(const std::filesystem::path& path, nb::handle device) {
  const std::optional<Device> target = to_optional_device(device, "load");
  if (!io::has_safetensors_suffix(path)) return wrap(without_gil([&] { return load(path, target); }));
  nb::dict arrays;
  for (const auto& [name, array] : without_gil([&] { return load_safetensors(path, target); }))
    arrays[nb::str(name.data(), name.size())] = wrap(array);
  return arrays;
}

std::map<std::string, Array> to_named_arrays(nb::handle value) {
  if (!nb::isinstance(value, nb::module_::import_("collections.abc").attr("Mapping")))
    throw TypeError(fmt::format("save: expected an array or a dict of arrays, got {}", type_of(value)));
  std::map<std::string, Array> arrays;
  for (const nb::handle name : value) {
    const nb::object entry = value[name];
    if (!nb::isinstance<nb::str>(name) || as_array(entry) == nullptr) {
      throw TypeError(fmt::format("save: a dict must map strings to arrays, and this one maps {} to {}",
                                  type_of(name), type_of(entry)));
    }
    arrays.emplace(unchecked_text(name), *as_array(entry));
  }
  return arrays;
}

void save_of(const std::filesystem::path& path, nb::handle value) {
  if (const Array* x = as_array(value)) return without_gil([&] { save(path, *x); });
  const std::map<std::string, Array> arrays = to_named_arrays(value);
  without_gil([&] { save(path, arrays); });
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("load", load_of, "path"_a, "device"_a = nb::none(),
             "Checks a file at once, and returns a pending array, or for a path that ends in .safetensors a "
             "dict of them. A slice reads only its own bytes.");
  module.def(
      "save", save_of, "path"_a, "value"_a,
      "Writes an array as .npy, or a dict of arrays as .safetensors. A failure leaves any old file whole.");
}

}  // namespace phalanx::python
