// The Python protocol of DLPack.
#include "exchange.hpp"

#include <fmt/format.h>
#include <nanobind/stl/optional.h>

#include <array>
#include <cstdint>

#include "bindings.hpp"
#include "host.hpp"
#include "io/dlpack_abi.hpp"
#include "io/foreign.hpp"

namespace phalanx::python {
namespace {

namespace dlpack = io::dlpack;

// A consumer renames the capsule when it takes the tensor over.
template <class Managed>
struct Capsule;

template <>
struct Capsule<dlpack::Versioned> {
  static constexpr const char* kName = "dltensor_versioned";
  static constexpr const char* kUsed = "used_dltensor_versioned";
};

template <>
struct Capsule<dlpack::Legacy> {
  static constexpr const char* kName = "dltensor";
  static constexpr const char* kUsed = "used_dltensor";
};

/// Null unless `capsule` is an unused one of this kind.
template <class Managed>
Managed* tensor_in(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, Capsule<Managed>::kName) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule, Capsule<Managed>::kName));
}

template <class Managed>
nb::object make_capsule(void* tensor) {
  PyObject* capsule = PyCapsule_New(tensor, Capsule<Managed>::kName, [](PyObject* self) {
    const nb::error_scope keep_error;
    if (auto* unused = tensor_in<Managed>(self)) unused->deleter(unused);
  });
  if (capsule != nullptr) return nb::steal(capsule);
  const nb::python_error error;
  static_cast<Managed*>(tensor)->deleter(static_cast<Managed*>(tensor));
  throw nb::python_error(error);
}

template <class Managed>
void* take_tensor(nb::handle capsule) {
  Managed* tensor = tensor_in<Managed>(capsule.ptr());
  if (tensor != nullptr) PyCapsule_SetName(capsule.ptr(), Capsule<Managed>::kUsed);
  return tensor;
}

/// A tuple of two integers, of which one may be a member of an enumeration.
std::array<std::int32_t, 2> to_pair(nb::handle value, const char* what) {
  std::array<std::int32_t, 2> pair{};
  bool valid = nb::isinstance<nb::tuple>(value) && nb::len(value) == pair.size();
  for (std::size_t i = 0; valid && i < pair.size(); ++i) {
    const nb::object entry = value[i];
    valid = nb::try_cast(nb::getattr(entry, "value", entry), pair[i]);
  }
  if (!valid)
    throw TypeError(fmt::format("{} must be a tuple of two integers, got {}", what, nb::repr(value).c_str()));
  return pair;
}

DLPackDevice to_dlpack_device(nb::handle value, const char* what) {
  const auto [type, id] = to_pair(value, what);
  return {type, id};
}

DLPackDevice device_of(nb::handle producer) {
  return to_dlpack_device(producer.attr("__dlpack_device__")(), "the result of __dlpack_device__");
}

nb::object export_of(const Array& x, nb::handle stream, nb::handle max_version, nb::handle dl_device,
                     std::optional<bool> copy) {
  DLPackRequest request{.copy = copy};
  if (!stream.is_none() && !nb::try_cast(stream, request.stream.emplace()))
    throw TypeError(fmt::format("__dlpack__: stream must be None or an integer, got {}", type_of(stream)));
  if (!dl_device.is_none()) request.device = to_dlpack_device(dl_device, "__dlpack__: dl_device");
  if (max_version.is_none() || to_pair(max_version, "__dlpack__: max_version")[0] < 1)
    return make_capsule<dlpack::Legacy>(without_gil([&] { return to_legacy_dlpack(x, request); }));
  return make_capsule<dlpack::Versioned>(without_gil([&] { return to_dlpack(x, request); }));
}

nb::object ask_for_capsule(nb::handle producer, bool may_move, std::optional<bool> copy) {
  const nb::object exporter = producer.attr("__dlpack__");
  const DLPackDevice device = device_of(producer);
  nb::dict original;  // What producers have always taken.
  nb::dict newer;
  newer["max_version"] = nb::make_tuple(dlpack::kMajor, dlpack::kMinor);
  if (copy == false) newer["copy"] = false;
  if (const std::optional<Device> home = io::home_of(device)) {
    if (void* stream = native_stream(*home)) original["stream"] = reinterpret_cast<std::uintptr_t>(stream);
  } else if (may_move) {
    newer["dl_device"] = nb::make_tuple(dlpack::kHost.type, dlpack::kHost.id);
  } else {
    throw BufferError(fmt::format(
        "from_dlpack: memory of the device type {} cannot be shared; name a device, and allow a copy",
        device.type));
  }
  newer.update(original);
  try {
    return exporter(**newer);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return exporter(**original);
}

Array import_from(nb::handle producer, std::optional<Device> device, std::optional<bool> copy) {
  // Our own arrays stay lazy, and can be shared on every device.
  if (const Array* x = as_array(producer))
    return without_gil([&] { return io::as_requested(*x, device, copy); });
  const nb::object capsule = PyCapsule_CheckExact(producer.ptr())
                                 ? nb::borrow(producer)
                                 : ask_for_capsule(producer, device && copy != false, copy);
  if (void* tensor = take_tensor<dlpack::Versioned>(capsule))
    return without_gil(
        [&] { return from_dlpack(static_cast<DLManagedTensorVersioned*>(tensor), device, copy); });
  if (void* tensor = take_tensor<dlpack::Legacy>(capsule))
    return without_gil([&] { return from_dlpack(static_cast<DLManagedTensor*>(tensor), device, copy); });
  throw BufferError(fmt::format("from_dlpack: expected a DLPack capsule that has not been used, got {}",
                                nb::repr(capsule).c_str()));
}

bool is_on_our_gpu(nb::handle producer) {
  try {
    const std::optional<Device> home = io::home_of(device_of(producer));
    return home && native_stream(*home) != nullptr;
  } catch (const NoAccelerator&) {
    return false;
  }
}

Array share_memory(nb::handle value, bool has_dlpack) {
  try {
    if (has_dlpack) return import_from(value, std::nullopt, false);
    // NumPy's scalars count as Python's.
    if (PyObject_CheckBuffer(value.ptr()) != 0 && !is_numpy(value, "generic")) return from_buffer(value);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_BufferError) && !error.matches(PyExc_ValueError)) throw;
    throw BufferError(fmt::format("asarray: copy=False cannot be met: {}", nb::str(error.value()).c_str()));
  }
  throw BufferError(
      fmt::format("asarray: copy=False cannot be met, since {} has no memory to share", type_of(value)));
}

}  // namespace

std::optional<Array> from_foreign(nb::handle value, std::optional<DType> dtype, std::optional<Device> device,
                                  std::optional<bool> copy) {
  // The buffer protocol reaches more of NumPy's arrays than DLPack does.
  const bool has_dlpack = !is_host_array(value) && nb::hasattr(value, "__dlpack_device__");
  if (copy == false) {
    const Array shared = share_memory(value, has_dlpack);
    if (dtype && *dtype != shared.dtype()) {
      throw BufferError(
          fmt::format("asarray: copy=False cannot be met, since the memory holds {}, and {} was asked for",
                      to_string(shared.dtype()), to_string(*dtype)));
    }
    return io::as_requested(shared, device, false);
  }
  if (!has_dlpack || !is_on_our_gpu(value)) return std::nullopt;
  const Array shared = import_from(value, std::nullopt, std::nullopt);
  return without_gil([&] {
    return astype(shared, dtype.value_or(shared.dtype())).to_device(device.value_or(shared.device()));
  });
}

void bind_exchange(nb::module_& module) {
  nb::borrow<nb::class_<Array>>(nb::type<Array>())
      .def("__dlpack__", export_of, nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(),
           "dl_device"_a = nb::none(), "copy"_a = nb::none(),
           "A capsule that shares this array's memory, or from Vulkan and Metal holds a copy on the host.")
      .def("__dlpack_device__", [](const Array& x) {
        const DLPackDevice device = dlpack_device(x.device());
        return nb::make_tuple(device.type, device.id);
      });
  module.def(
      "from_dlpack",
      [](nb::handle x, nb::handle device, std::optional<bool> copy) {
        return import_from(x, to_optional_device(device, "from_dlpack"), copy);
      },
      nb::arg().none(), nb::kw_only(), "device"_a = nb::none(), "copy"_a = nb::none(),
      "An array in the memory of another library's, unless a copy is needed or asked for.");
}

}  // namespace phalanx::python
