#include <fmt/format.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <deque>

#include "bindings.hpp"
#include "enums.hpp"
#include "text.hpp"

namespace phalanx::python {
namespace {

// One for each `with device:` that this thread is in.
thread_local std::deque<DeviceScope> open_scopes;

void bind_memory(nb::module_& module) {
  nb::class_<MemoryStats>(module, "MemoryStats", "A device's memory at one moment.", nb::is_final())
      .def_ro("used_bytes", &MemoryStats::used_bytes, "In live arrays and running work.")
      .def_ro("reserved_bytes", &MemoryStats::reserved_bytes, "Held from the driver: used and cached.")
      .def_ro("peak_bytes", &MemoryStats::peak_bytes, "The most that was reserved.")
      .def_ro("budget_bytes", &MemoryStats::budget_bytes, "0 when there is none.")
      .def_ro("device_free_bytes", &MemoryStats::device_free_bytes)
      .def_ro("device_total_bytes", &MemoryStats::device_total_bytes)
      .def_ro("allocations", &MemoryStats::allocations, "Requests served, from the cache or the driver.")
      .def_ro("oom_recoveries", &MemoryStats::oom_recoveries)
      .def("__repr__", fields_repr);

  nb::class_<MemoryGuard>(module, "MemoryGuard", "Controls the memory of one device.", nb::is_final())
      .def(
          "set_budget",
          [](const MemoryGuard& self, nb::handle bytes) {
            const Scalar count = to_scalar(bytes, std::nullopt, "set_budget");
            if (!count.is_integer()) throw TypeError("set_budget: expected an int, got " + type_of(bytes));
            if (count.as<double>() < 0) {
              throw ValueError(
                  fmt::format("set_budget: {} is negative; 0 is no budget", count.as<std::int64_t>()));
            }
            without_gil([&] { self.set_budget(count.as<std::size_t>()); });
          },
          "bytes"_a, "Bounds reserved_bytes; 0 is no bound.")
      .def("stats", &MemoryGuard::stats, nb::call_guard<ReleaseGil>())
      .def("reset_peak", &MemoryGuard::reset_peak, nb::call_guard<ReleaseGil>(),
           "Lowers peak_bytes to reserved_bytes.")
      .def("empty_cache", &MemoryGuard::empty_cache, nb::call_guard<ReleaseGil>(),
           "Gives all cached blocks back to the driver.");
}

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
             open_scopes.emplace_back(self);
             return self;
           })
      .def("__exit__",
           [](Device /*self*/, const nb::args& /*exception*/) {
             if (open_scopes.empty()) throw InvalidState("this thread is in no `with device:` block");
             open_scopes.pop_back();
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
  bind_memory(module);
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
