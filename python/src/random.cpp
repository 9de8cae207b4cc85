// `phalanx.random`.
#include <fmt/format.h>

#include <cstdint>
#include <limits>
#include <string>

#include "bindings.hpp"

namespace phalanx::python {
namespace {

using random::Generator;
using random::State;

std::uint64_t to_uint64(nb::handle value, const char* what) {
  const std::uint64_t number = PyLong_AsUnsignedLongLong(to_integer(value, what, "Generator").ptr());
  if (PyErr_Occurred() == nullptr) return number;
  PyErr_Clear();
  throw ValueError(fmt::format("Generator: {} must be from 0 to 2**64 - 1", what));
}

nb::dict get_state(const Generator& self) {
  const State state = self.state();
  nb::dict fields;
  fields["seed"] = state.seed;
  fields["stream"] = state.stream;
  fields["counter"] = state.counter;
  return fields;
}

State to_state(nb::handle value) {
  if (!nb::isinstance<nb::dict>(value))
    throw TypeError(fmt::format("Generator: the state must be a dict, got {}", type_of(value)));
  const auto fields = nb::borrow<nb::dict>(value);
  if (fields.size() != 3 || !fields.contains("seed") || !fields.contains("stream") ||
      !fields.contains("counter")) {
    throw ValueError("Generator: a state has exactly the keys 'seed', 'stream' and 'counter'");
  }
  return {to_uint64(fields["seed"], "the seed"), to_uint64(fields["stream"], "the stream"),
          to_uint64(fields["counter"], "the counter")};
}

Array draw_integers(Generator& self, nb::handle low, nb::handle high, nb::handle shape, nb::handle dtype,
                    bool endpoint) {
  const char* op = "integers";
  const Scalar first = to_scalar(to_integer(low, "low", op), std::nullopt, op);
  const nb::int_ end = to_integer(high, "high", op);
  // The end of uint64 is the one bound that no Scalar holds.
  constexpr std::uint64_t kLargest = std::numeric_limits<std::uint64_t>::max();
  const bool to_the_end = !endpoint && end.equal(nb::int_(kLargest) + nb::int_(1));
  return self.integers(first, to_the_end ? Scalar(kLargest) : to_scalar(end, std::nullopt, op),
                       to_shape(shape, op), to_optional_dtype(dtype, op).value_or(DType::Int64),
                       endpoint || to_the_end);
}

void def_floats(nb::class_<Generator>& type, const char* name, Array (Generator::*draw)(const Shape&, DType),
                const char* description) {
  type.def(
      name,
      [name, draw](Generator& self, nb::handle shape, nb::handle dtype) {
        return (self.*draw)(to_shape(shape, name), to_optional_dtype(dtype, name).value_or(DType::Float32));
      },
      "shape"_a.none(), "dtype"_a = nb::none(), description);
}

}  // namespace

void bind_random(nb::module_& module) {
  nb::class_<Generator> type(
      module, "Generator", "Random arrays from one stream of Philox4x32-10, on one device.", nb::is_final());
  type.def(
      "__init__",
      [](Generator* self, nb::handle seed, nb::handle stream, nb::handle device) {
        const State state{to_uint64(seed, "the seed"), to_uint64(stream, "the stream")};
        const std::optional<Device> chosen = to_optional_device(device, "Generator");
        without_gil([&] { new (self) Generator(state.seed, state.stream, chosen); });
      },
      "seed"_a.none(), "stream"_a.none() = 0, "device"_a = nb::none());
  def_floats(type, "uniform", &Generator::uniform, "Floats in [0, 1), with the same bits on every device.");
  def_floats(type, "normal", &Generator::normal, "Floats with mean 0 and variance 1.");
  type.def("integers", draw_integers, "low"_a.none(), "high"_a.none(), "shape"_a.none(),
           "dtype"_a = nb::none(), nb::kw_only(), "endpoint"_a = false,
           "Integers in [low, high), or [low, high] with `endpoint`, the same on every device.")
      .def_prop_ro("device", &Generator::device)
      .def_prop_rw(
          "state", get_state, [](Generator& self, nb::handle state) { self.set_state(to_state(state)); },
          nb::for_setter("state"_a.none()), "A dict of the seed, the stream and the counter.")
      .def("__repr__",
           [](const Generator& self) {
             return nb::str("Generator(seed={seed}, stream={stream}, device='{}') at counter {counter}")
                 .format(self.device(), **get_state(self));
           })
      .def("__getstate__",
           [](const Generator& self) { return nb::make_tuple(get_state(self), self.device()); })
      .def("__setstate__", [](Generator* self, const nb::tuple& saved) {
        Generator restored(0, 0, to_device(saved[1], "Generator"));
        restored.set_state(to_state(saved[0]));
        new (self) Generator(restored);
      });
}

}  // namespace phalanx::python
