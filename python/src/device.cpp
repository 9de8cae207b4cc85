#include <fmt/format.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "bindings.hpp"
#include "enums.hpp"
#include "text.hpp"

namespace phalanx::python {
namespace {

/// One for each `with device:` that a thread is in.
struct OpenScope {
  DeviceScope scope;
  const OpenScope* outer;
};

// It has no destructor, since a program that embeds Python may still run it in an exit handler.
thread_local const OpenScope* innermost = nullptr;

void bind_device(nb::module_& module) {
  nb::class_<Counters>(module, "Counters", "What one device has done in this process.", nb::is_final())
      .def_ro("kernels_launched", &Counters::kernels_launched)
      .def_ro("kernels_compiled", &Counters::kernels_compiled, "A hit in the disk cache is not a compile.")
      .def("__repr__", fields_repr);

  nb::class_<Device>(module, "Device", "One device. Inside `with device:` it is this thread's default.",
                     nb::is_final())
      .def(
          "__init__", [](Device* self, nb::handle text) { new (self) Device(to_device(text, "Device")); },
          "text"_a,
          R"(Takes "cpu", "cuda", "cuda:1", or a list such as "cuda,cpu", which gives the first that works.)")
      .def_prop_ro("accelerator", &Device::accelerator)
      .def_prop_ro("ordinal", &Device::ordinal)
      .def_prop_ro("kind", [](Device self) { return to_string(self.kind()); })
      .def_prop_ro("name", &Device::name, "The vendor's name for the hardware.")
      .def_prop_ro("memory", &Device::memory)
      .def("counters", &Device::counters, nb::call_guard<ReleaseGil>())
      .def("__enter__",
           [](Device self) {
             innermost = new OpenScope{DeviceScope(self), innermost};
             return self;
           })
      .def("__exit__",
           [](Device /*self*/, const nb::args& /*exception*/) {
             if (innermost == nullptr) throw InvalidState("this thread is in no `with device:` block");
             delete std::exchange(innermost, innermost->outer);
           })
      .def(
          "__eq__", [](Device a, Device b) { return a == b; }, nb::is_operator())
      .def("__hash__", [](Device self) { return std::hash<Device>()(self); })
      .def("__str__", [](Device self) { return to_string(self); })
      .def("__repr__", [](Device self) { return fmt::format("Device('{}')", to_string(self)); })
      .def("__reduce__",
           [](Device self) { return nb::make_tuple(nb::type<Device>(), nb::make_tuple(to_string(self))); });
}

}  // namespace

void bind_devices(nb::module_& module) {
  nb::enum_<Accelerator> accelerator(module, "Accelerator", "A family of devices.");
  accelerator.value("CUDA", Accelerator::Cuda)
      .value("ROCM", Accelerator::Rocm)
      .value("VULKAN", Accelerator::Vulkan)
      .value("METAL", Accelerator::Metal)
      .value("CPU", Accelerator::Cpu);
  spell_as_text(accelerator, parse_accelerator);
  bind_device(module);

  module.def("accelerators", accelerators, "The accelerators in this build. Starts no driver.");
  module.def("devices", devices, nb::call_guard<ReleaseGil>(),
             "Every device of every accelerator that starts.");
  module.def("default_device", default_device, nb::call_guard<ReleaseGil>(),
             "That of `with device:`, else what was set, else PHALANX_DEVICE, else the first GPU that works, "
             "else the CPU.");
  module.def(
      "set_default_device",
      [](nb::handle device) { set_default_device(to_device(device, "set_default_device")); }, "device"_a);
}

}  // namespace phalanx::python
