#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "bindings.hpp"
#include "core/library.hpp"
#include "core/package_folders.hpp"
#include "signatures.hpp"

namespace phalanx::python {
namespace {

// Classes take their `__module__` from the module's name, and pickles and messages should show the public
// one.
void bind_as(const char* public_name, nb::module_& module, void (*bind)(nb::module_&)) {
  const nb::object name = module.attr("__name__");
  module.attr("__name__") = public_name;
  bind(module);
  add_signatures(module);
  module.attr("__name__") = name;
}

void bind_core(nb::module_& module) {
  bind_dtypes(module);
  bind_memory(module);
  bind_devices(module);
  bind_errors(module);
  bind_array(module);
  bind_inspection(module);
  bind_creation(module);
  bind_elementwise(module);
  bind_reductions(module);
  bind_products(module);
  bind_matmul_mode(module);
  bind_indexing(module);
  bind_manipulation(module);
  bind_evaluation(module);
  bind_capture(module);
  bind_ordering(module);
  bind_exchange(module);
  bind_files(module);
}

void bind_submodule(nb::module_& core, const std::string& name, void (*bind)(nb::module_&)) {
  nb::module_ module = core.def_submodule(("_" + name).c_str());
  bind_as(("phalanx." + name).c_str(), module, bind);
}

// pip takes a package in any of these folders for installed, so the libraries may be in any.
void pass_on_import_folders() {
  const nb::object encode = nb::module_::import_("os").attr("fsencode");
  std::vector<std::filesystem::path> folders;
  // Relative folders are ignored, but the one that this module came from is known in full.
  if (const auto own = core::Library::file_of(reinterpret_cast<const void*>(&pass_on_import_folders)))
    folders.push_back(own->parent_path().parent_path());
  for (const nb::handle folder : nb::module_::import_("sys").attr("path")) {
    if (nb::isinstance<nb::str>(folder)) folders.emplace_back(nb::bytes(encode(folder)).c_str());
  }
  core::set_import_folders(std::move(folders));
}

}  // namespace
}  // namespace phalanx::python

NB_MODULE(_core, module) {
  namespace python = phalanx::python;
  // The dtypes and the error classes are kept for the life of the process on purpose.
  nanobind::set_leak_warnings(false);
  python::cooperate_in_exit();
  python::cooperate_in_waits();
  python::pass_on_import_folders();
  module.attr("__version__") = std::string(phalanx::version()).c_str();
  python::bind_as("phalanx", module, python::bind_core);
  python::bind_submodule(module, "dist", python::bind_dist);
  python::bind_submodule(module, "kernels", python::bind_kernels);
  python::bind_submodule(module, "linalg", python::bind_linalg);
  python::bind_submodule(module, "fft", python::bind_fft);
  python::bind_submodule(module, "random", python::bind_random);
}
