// `device.memory`, and the policies for a full device.
#include <fmt/format.h>
#include <nanobind/stl/string.h>

#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "bindings.hpp"
#include "callback.hpp"
#include "collector.hpp"
#include "core/text.hpp"
#include "text.hpp"

namespace phalanx::python {
namespace {

/// A CheckpointAndFail whose function Python can still see.
struct Checkpoint {
  nb::object callback;

  int traverse(visitproc visit, void* arg) const {
    Py_VISIT(callback.ptr());
    return 0;
  }
};

std::size_t to_size(nb::handle bytes, const char* op, const char* of_zero) {
  if (nb::isinstance<nb::str>(bytes)) return core::parse_size(printable(bytes), op);
  const std::optional<Scalar> count = as_scalar(bytes, false, op);
  const double amount = count && !count->is_complex() ? count->as<double>() : 0;
  // People write 2e9.
  const bool is_whole = count && count->is_floating() && amount == std::trunc(amount) && amount < 0x1p64;
  if (!is_whole && !(count && count->is_integer())) {
    throw TypeError(fmt::format("{}: expected a whole number of bytes or a text such as '2GiB', got {}", op,
                                count ? printable(bytes) : type_of(bytes)));
  }
  if (amount < 0) throw ValueError(fmt::format("{}: {} is negative; 0 is {}", op, printable(bytes), of_zero));
  return count->as<std::size_t>();
}

OomPolicy to_policy(nb::handle value) {
  if (nb::isinstance<Fail>(value)) return Fail{};
  if (nb::isinstance<WaitAndRetry>(value)) return nb::cast<WaitAndRetry>(value);
  if (nb::isinstance<Checkpoint>(value))
    return CheckpointAndFail{Callback(nb::cast<const Checkpoint&>(value).callback, "set_oom_policy")};
  throw TypeError(
      "set_oom_policy: expected Fail(), WaitAndRetry(seconds) or CheckpointAndFail(callback), got " +
      type_of(value));
}

void set_oom_policy(const MemoryGuard& self, nb::handle value) {
  const OomPolicy policy = to_policy(value);
  without_gil([&] { self.set_oom_policy(policy); });
}

void add_hook(const MemoryGuard& self, const std::string& name, nb::handle function, int priority) {
  const Callback callback(function, "add_hook");
  without_gil([&] { self.add_hook(name, callback, priority); });
}

void on_pressure(const MemoryGuard& self, nb::handle function) {
  std::function<void(Pressure)> tell;
  if (!function.is_none())
    tell = [callback = Callback(function, "on_pressure")](Pressure level) { callback(to_string(level)); };
  without_gil([&] { self.on_pressure(tell); });
}

void def_sized(nb::class_<MemoryGuard>& type, const char* name, void (MemoryGuard::*set)(std::size_t) const,
               const char* parameter, const char* of_zero, const char* description) {
  type.def(
      name,
      [=](const MemoryGuard& self, nb::handle bytes) {
        const std::size_t size = to_size(bytes, name, of_zero);
        without_gil([&] { (self.*set)(size); });
      },
      nb::arg(parameter), description);
}

void bind_stats(nb::module_& module) {
  nb::class_<MemoryStats>(module, "MemoryStats", "A device's memory at one moment.", nb::is_final())
      .def_ro("used_bytes", &MemoryStats::used_bytes, "In live arrays, graphs and running work.")
      .def_ro("reserved_bytes", &MemoryStats::reserved_bytes, "Held from the driver: used and cached.")
      .def_ro("peak_bytes", &MemoryStats::peak_bytes, "The most that was reserved.")
      .def_ro("budget_bytes", &MemoryStats::budget_bytes, "0 when there is none.")
      .def_ro("spilled_bytes", &MemoryStats::spilled_bytes, "In live arrays that are on the host now.")
      .def_ro("device_free_bytes", &MemoryStats::device_free_bytes)
      .def_ro("device_total_bytes", &MemoryStats::device_total_bytes)
      .def_ro("allocations", &MemoryStats::allocations, "Requests served, from the cache or the driver.")
      .def_ro("oom_recoveries", &MemoryStats::oom_recoveries,
              "Times that a full device took a request after all.")
      .def("__repr__", fields_repr);
}

void bind_policies(nb::module_& module) {
  nb::class_<Fail>(module, "Fail", "When the device is full, raises OutOfMemory at once.", nb::is_final())
      .def(nb::init<>())
      .def("__repr__", fields_repr);
  nb::class_<WaitAndRetry>(module, "WaitAndRetry",
                           "When the device is full, tries again until so much time has passed.",
                           nb::is_final())
      .def(nb::init<double>(), "seconds"_a)
      .def_ro("seconds", &WaitAndRetry::seconds)
      .def("__repr__", fields_repr);
  nb::class_<Checkpoint>(module, "CheckpointAndFail",
                         "When the device is full, calls `callback()`, and then raises OutOfMemory.",
                         nb::is_final(), collected<Checkpoint>())
      .def(
          "__init__",
          [](Checkpoint* self, nb::handle callback) {
            check_callable(callback, "CheckpointAndFail");
            new (self) Checkpoint{nb::borrow(callback)};
          },
          "callback"_a.none())
      .def_ro("callback", &Checkpoint::callback)
      .def("__repr__", fields_repr);
}

}  // namespace

void bind_memory(nb::module_& module) {
  bind_stats(module);
  bind_policies(module);
  nb::class_<MemoryGuard> type(
      module, "MemoryGuard",
      "Controls the memory of one device. A callback runs in the thread that needed the memory, and may use "
      "the library. If it raises, that thread's call raises CallbackFailed.",
      nb::is_final());
  def_sized(type, "set_budget", &MemoryGuard::set_budget, "bytes", "no budget",
            "Bounds reserved_bytes; 0 is no bound.");
  def_sized(type, "reserve", &MemoryGuard::reserve, "bytes", "nothing beyond what is in use",
            "Takes so much beyond what is in use, and keeps that total for later arrays.");
  def_sized(type, "set_spill", &MemoryGuard::set_spill, "host_bytes", "no spilling",
            "Lets the least recently used arrays move to so much host memory, and back on use.");
  type.def("stats", &MemoryGuard::stats, nb::call_guard<ReleaseGil>())
      .def("reset_peak", &MemoryGuard::reset_peak, nb::call_guard<ReleaseGil>(),
           "Lowers peak_bytes to reserved_bytes.")
      .def("empty_cache", &MemoryGuard::empty_cache, nb::call_guard<ReleaseGil>(),
           "Gives all cached blocks back to the driver, and ends the reservation.")
      .def("add_hook", add_hook, "name"_a, "callback"_a.none(), "priority"_a = 0,
           "On a shortage, `callback(bytes_short)` may drop arrays: the lowest priority first, until the "
           "request fits.")
      .def(
          "remove_hook", [](const MemoryGuard& self, const std::string& name) { self.remove_hook(name); },
          "name"_a, nb::call_guard<ReleaseGil>())
      .def("set_oom_policy", set_oom_policy, "policy"_a.none(),
           "For when the device itself is full, after the cache, the hooks and spilling.")
      .def(
          "pressure", [](const MemoryGuard& self) { return to_string(self.pressure()); },
          nb::call_guard<ReleaseGil>(),
          R"("none", or "low", "medium", "high" and "critical" from 70, 90, 95 and 100% of the budget in use.)")
      .def("on_pressure", on_pressure, "callback"_a.none(),
           "Calls `callback(pressure)` at each rise, in place of the earlier one. None clears it.");
  module.def(
      "parse_size", [](const nb::str& text) { return parse_size(printable(text)); }, "text"_a,
      R"(The bytes in a text such as "1024", "512MiB" or "1.5 GB", as PHALANX_BUDGET reads it.)");
}

}  // namespace phalanx::python
