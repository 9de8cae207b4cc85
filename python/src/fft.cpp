// `phalanx.fft`.
#include <nanobind/stl/optional.h>

#include <cstdint>
#include <optional>

#include "bindings.hpp"
#include "choices.hpp"

namespace phalanx::python {
namespace {

using fft::Norm;

// NumPy and SciPy pass None for the default.
Norm to_norm(nb::handle value, const char* op) {
  if (value.is_none()) return Norm::Backward;
  return to_choice<Norm>(value, "norm", op,
                         {{"backward", Norm::Backward}, {"ortho", Norm::Ortho}, {"forward", Norm::Forward}});
}

void def_along_axis(nb::module_& module, const char* name,
                    Array (*transform)(const Array&, std::optional<std::int64_t>, int, Norm)) {
  module.def(
      name,
      [name, transform](const Array& x, std::optional<std::int64_t> n, int axis, nb::handle norm) {
        const Norm scaling = to_norm(norm, name);
        return without_gil([&] { return transform(x, n, axis, scaling); });
      },
      nb::arg(), nb::kw_only(), "n"_a = nb::none(), "axis"_a = -1, "norm"_a.none() = "backward");
}

void def_over_axes(nb::module_& module, const char* name,
                   Array (*transform)(const Array&, const std::optional<Shape>&, const Axes&, Norm)) {
  module.def(
      name,
      [name, transform](const Array& x, nb::handle s, nb::handle axes, nb::handle norm) {
        const auto lengths = s.is_none() ? std::nullopt : std::optional(to_shape(s, name));
        const Axes list = to_axes(axes, name);
        const Norm scaling = to_norm(norm, name);
        return without_gil([&] { return transform(x, lengths, list, scaling); });
      },
      nb::arg(), nb::kw_only(), "s"_a = nb::none(), "axes"_a = nb::none(), "norm"_a.none() = "backward");
}

void def_frequencies(nb::module_& module, const char* name,
                     Array (*frequencies)(std::int64_t, double, DType, std::optional<Device>)) {
  module.def(
      name,
      [name, frequencies](std::int64_t n, double d, nb::handle dtype, nb::handle device) {
        return frequencies(n, d, to_optional_dtype(dtype, name).value_or(DType::Float32),
                           to_optional_device(device, name));
      },
      nb::arg(), nb::kw_only(), "d"_a = 1.0, "dtype"_a = nb::none(), "device"_a = nb::none());
}

void def_shift(nb::module_& module, const char* name, Array (*shift)(const Array&, const Axes&)) {
  module.def(
      name,
      [name, shift](const Array& x, nb::handle axes) {
        const Axes list = to_axes(axes, name);
        return without_gil([&] { return shift(x, list); });
      },
      nb::arg(), nb::kw_only(), "axes"_a = nb::none());
}

}  // namespace

void bind_fft(nb::module_& module) {
  def_along_axis(module, "fft", fft::fft);
  def_along_axis(module, "ifft", fft::ifft);
  def_along_axis(module, "rfft", fft::rfft);
  def_along_axis(module, "irfft", fft::irfft);
  def_along_axis(module, "hfft", fft::hfft);
  def_along_axis(module, "ihfft", fft::ihfft);
  def_over_axes(module, "fftn", fft::fftn);
  def_over_axes(module, "ifftn", fft::ifftn);
  def_over_axes(module, "rfftn", fft::rfftn);
  def_over_axes(module, "irfftn", fft::irfftn);
  def_frequencies(module, "fftfreq", fft::fftfreq);
  def_frequencies(module, "rfftfreq", fft::rfftfreq);
  def_shift(module, "fftshift", fft::fftshift);
  def_shift(module, "ifftshift", fft::ifftshift);
}

}  // namespace phalanx::python
