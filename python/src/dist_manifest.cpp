// Manifests, and the groups and routes that they make.
#include <fmt/format.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>

#include <functional>
#include <new>
#include <string>

#include "dist.hpp"
#include "text.hpp"

namespace phalanx::python {
namespace {

using dist::Group;
using dist::Layout;
using dist::Manifest;
using dist::Route;

Manifest from_json(nb::handle text) {
  if (nb::isinstance<nb::str>(text)) return Manifest::from_json(unchecked_text(text));
  if (!nb::isinstance<nb::bytes>(text))
    throw TypeError(fmt::format("from_json: expected the text of a manifest, got {}", type_of(text)));
  const auto bytes = nb::borrow<nb::bytes>(text);
  return Manifest::from_json({bytes.c_str(), bytes.size()});
}

Layout apply_manifest(const Group& group, nb::handle value) {
  const Manifest manifest = converted(group, dist::Verb::Apply, [&](auto op) {
    if (nb::isinstance<Manifest>(value)) return nb::cast<Manifest>(value);
    throw TypeError(
        fmt::format("{}: expected a Manifest, got {}; Manifest.from_json reads one", op, type_of(value)));
  });
  return without_gil([&] { return group.apply(manifest); });
}

void send_on_route(const Route& route, nb::handle x) {
  const Array array = converted([&] { return array_argument(x, "send"); },
                                [&](const std::string& reason) { dist::refuse_send(route, reason); });
  without_gil([&] { route.send(array); });
}

void bind_manifest(nb::module_& module) {
  nb::class_<Manifest>(module, "Manifest", "Who talks to whom, and what they may say.", nb::is_final())
      .def_static("from_json", from_json, "text"_a,
                  "Raises a FormatError that names the place and the cause.")
      .def("to_json", &Manifest::to_json, "The same text for all manifests that declare the same.")
      .def_prop_ro("world_size", &Manifest::world_size)
      .def(
          "__eq__", [](const Manifest& a, const Manifest& b) { return a == b; }, nb::is_operator())
      .def("__hash__", [](const Manifest& self) { return std::hash<std::string>()(self.to_json()); })
      .def("__getstate__", &Manifest::to_json)
      .def("__setstate__", [](Manifest* self, nb::handle text) { new (self) Manifest(from_json(text)); })
      .def("__repr__",
           [](const Manifest& self) { return nb::str("Manifest.from_json({!r})").format(self.to_json()); });
}

void bind_route(nb::module_& module) {
  nb::class_<Route> route(module, "Route", "Carries arrays one way between two ranks.", nb::is_final());
  route.def_prop_ro("source", &Route::source)
      .def_prop_ro("destination", &Route::destination)
      .def("send", send_on_route, "x"_a.none(),
           "At the source: returns once the destination has received the array.")
      .def("receive", &Route::receive, nb::call_guard<ReleaseGil>(),
           "At the destination: what the source sends, on this rank's default device.")
      .def("__repr__", [](const Route& self) {
        return fmt::format("Route(source={}, destination={})", self.source(), self.destination());
      });
  bind_timeout(route);
}

}  // namespace

void bind_manifests(nb::module_& module, nb::class_<Group>& group) {
  bind_manifest(module);
  bind_route(module);
  nb::class_<Layout>(module, "Layout", "The groups and routes of a manifest that this rank belongs to.",
                     nb::is_final())
      .def_prop_ro(
          "groups", [](const Layout& self) { return self.groups; }, nb::rv_policy::move)
      .def_prop_ro(
          "routes", [](const Layout& self) { return self.routes; }, nb::rv_policy::move)
      .def("__repr__", [](const Layout& self) {
        return nb::str("Layout(groups={}, routes={})")
            .format(nb::cast(self.groups, nb::rv_policy::copy), nb::cast(self.routes, nb::rv_policy::copy));
      });
  group.def("apply", apply_manifest, "manifest"_a.none(),
            "Checks that all ranks hold the same manifest, and makes its groups and routes.");
}

}  // namespace phalanx::python
