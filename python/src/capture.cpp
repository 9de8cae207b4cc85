// `capture`, `Graph` and `CapturePool`.
#include <fmt/format.h>

#include <optional>
#include <utility>
#include <vector>

#include "bindings.hpp"
#include "callback.hpp"
#include "collector.hpp"
#include "sequences.hpp"
#include "structure.hpp"

namespace phalanx::python {
namespace {

/// A graph, and the form in which its function gave its results.
struct StructuredGraph {
  Graph graph;
  Structure result;

  int traverse(visitproc visit, void* arg) const { return result.traverse(visit, arg); }
};

std::optional<CapturePool> to_pool(nb::handle value) {
  if (value.is_none()) return std::nullopt;
  if (nb::isinstance<CapturePool>(value)) return nb::cast<CapturePool>(value);
  throw TypeError("capture: pool must be a CapturePool or None, got " + type_of(value));
}

StructuredGraph capture_of(nb::handle function, const nb::args& arguments, nb::handle pool_argument) {
  check_callable(function, "capture");
  const std::vector<Array> examples = to_arrays(arguments, "capture");
  const std::optional<CapturePool> pool = to_pool(pool_argument);
  Structure result;
  const CapturedFunction record = [&](const std::vector<Array>& placeholders) {
    const HoldGil held;
    if (!held) throw InvalidState("capture: the interpreter is shutting down");
    std::vector<Array> arrays;
    result = Structure(function(*to_tuple(placeholders)), arrays);
    return arrays;
  };
  Graph graph =
      without_gil([&] { return pool ? capture(*pool, record, examples) : capture(record, examples); });
  return {std::move(graph), std::move(result)};
}

nb::object replay(const StructuredGraph& self, const nb::args& arguments) {
  const std::vector<Array> arrays = to_arrays(arguments, "replay");
  return self.result.fill(without_gil([&] { return self.graph(arrays); }));
}

}  // namespace

void bind_capture(nb::module_& module) {
  nb::class_<CapturePool>(module, "CapturePool", "Lets graphs share the memory of their temporaries.",
                          nb::is_final())
      .def(
          "__init__",
          [](CapturePool* self, nb::handle device) {
            const std::optional<Device> chosen = to_optional_device(device, "CapturePool");
            without_gil([&] { new (self) CapturePool(chosen); });
          },
          "device"_a = nb::none())
      .def_prop_ro("device", &CapturePool::device)
      .def("seal", &CapturePool::seal, nb::call_guard<ReleaseGil>(),
           "From now on a capture on it raises InvalidState. Its graphs still replay.")
      .def_prop_ro("sealed",
                   [](const CapturePool& self) { return without_gil([&] { return self.sealed(); }); })
      .def("__repr__", [](nb::handle self) {
        return nb::str("CapturePool(device='{}', sealed={})")
            .format(self.attr("device"), self.attr("sealed"));
      });

  nb::class_<StructuredGraph>(
      module, "Graph", "Recorded work. It holds its memory, and the arrays that its function closed over.",
      nb::is_final(), nb::is_weak_referenceable(), collected<StructuredGraph>())
      .def("__call__", replay, "arrays"_a,
           "Starts the work, and gives new arrays in the form in which the function gave its own.")
      .def_prop_ro("device", [](const StructuredGraph& self) { return self.graph.device(); })
      .def("__repr__",
           [](nb::handle self) { return nb::str("Graph(device='{}')").format(self.attr("device")); });

  module.def(
      "capture", capture_of, "fn"_a.none(), "example_arrays"_a, "pool"_a = nb::none(),
      "Records what `fn` does with arrays like `example_arrays`, and runs none of it. It may give arrays in "
      "tuples, lists and dicts. Other values that it reads or gives are frozen, except that arrays "
      "and generators that it closes over are read and written at each replay.");
}

}  // namespace phalanx::python
