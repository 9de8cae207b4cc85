#include <nanobind/stl/string.h>

#include <cerrno>
#include <string>

#include "bindings.hpp"
#include "errors.hpp"

namespace phalanx::python {
namespace {

nb::object path_text(const std::string& path) {
  return nb::module_::import_("os").attr("fsdecode")(nb::bytes(path.data(), path.size()));
}

void bind_argument_errors(nb::module_& module, nb::handle error) {
  const nb::handle value_error =
      bind_error<ValueError>(module, "ValueError", "An argument has a bad value.", {error, PyExc_ValueError});
  bind_error<AxisError>(module, "AxisError", "The array has no such axis.", {value_error, PyExc_IndexError});
  bind_error<BufferError>(module, "BufferError", "Memory cannot be shared as was asked.",
                          {value_error, PyExc_BufferError});
  bind_error<TypeError>(module, "TypeError", "An argument has a bad type or dtype.",
                        {error, PyExc_TypeError});
  bind_error<IndexError>(module, "IndexError", "An index is out of range.", {error, PyExc_IndexError});
  bind_error<OverflowError>(module, "OverflowError", "An integer does not fit the dtype that it meets.",
                            {error, PyExc_OverflowError});
}

void bind_file_errors(nb::module_& module, nb::handle error) {
  const nb::handle format_error =
      bind_error<FormatError>(module, "FormatError", "A file cannot be read as its format.",
                              {error, PyExc_ValueError}, [](const FormatError& e, nb::dict& fields) {
                                fields["path"] = path_text(e.path);
                                fields["cause"] = lossy_text(e.cause);
                              });
  bind_error<FileNotFound>(module, "FileNotFound", "There is no such file.",
                           {PyExc_FileNotFoundError, format_error},
                           [](const FileNotFound& /*e*/, nb::dict& fields) { fields["errno"] = ENOENT; });
  bind_error<IoError>(module, "IoError", "The operating system refused to write a file.",
                      {PyExc_OSError, error}, [](const IoError& e, nb::dict& fields) {
                        fields["path"] = path_text(e.path);
                        fields["code"] = e.code;
                        fields["errno"] = e.code;
                      });
}

void bind_device_errors(nb::module_& module, nb::handle gpu_error) {
  bind_error<InvalidDevice>(module, "InvalidDevice", "An ordinal is out of range.", {gpu_error},
                            [](const InvalidDevice& e, nb::dict& fields) {
                              fields["ordinal"] = e.ordinal;
                              fields["count"] = e.count;
                            });
  bind_error<NoAccelerator>(module, "NoAccelerator", "Nothing that was asked for could start.", {gpu_error},
                            [](const NoAccelerator& e, nb::dict& fields) {
                              const nb::dict reasons;
                              for (const auto& [key, reason] : e.reasons)
                                reasons[nb::cast(key)] = lossy_text(reason);
                              fields["reasons"] = reasons;
                            });
  bind_error<DeviceMismatch>(module, "DeviceMismatch", "Operands are on different devices.", {gpu_error},
                             [](const DeviceMismatch& e, nb::dict& fields) {
                               fields["expected"] = e.expected;
                               fields["got"] = e.got;
                             });
  bind_error<InvalidState>(
      module, "InvalidState", "The call is not possible in this state.", {gpu_error},
      [](const InvalidState& e, nb::dict& fields) { fields["message"] = lossy_text(e.message); });
  bind_error<Unsupported>(module, "Unsupported", "This device cannot do the operation on this dtype.",
                          {gpu_error, PyExc_TypeError}, [](const Unsupported& e, nb::dict& fields) {
                            fields["op"] = e.op;
                            fields["dtype"] = e.dtype;
                            fields["device"] = e.device;
                          });
}

void bind_size_errors(nb::module_& module, nb::handle gpu_error) {
  bind_error<OutOfMemory>(module, "OutOfMemory", "The device is full.", {gpu_error, PyExc_MemoryError},
                          [](const OutOfMemory& e, nb::dict& fields) {
                            fields["requested_bytes"] = e.requested_bytes;
                            fields["free_bytes"] = e.free_bytes;
                          });
  bind_error<BudgetExceeded>(module, "BudgetExceeded", "The budget refused a request.",
                             {gpu_error, PyExc_MemoryError}, [](const BudgetExceeded& e, nb::dict& fields) {
                               fields["requested_bytes"] = e.requested_bytes;
                               fields["budget_bytes"] = e.budget_bytes;
                               fields["used_bytes"] = e.used_bytes;
                               nb::list largest;
                               for (const LiveArray& x : e.largest_arrays)
                                 largest.append(nb::make_tuple(x.shape, x.dtype, x.bytes));
                               fields["largest_arrays"] = largest;
                             });
  bind_error<CallbackFailed>(
      module, "CallbackFailed", "A callback of a MemoryGuard raised the error that is the cause of this one.",
      {gpu_error},
      [](const CallbackFailed& e, nb::dict& fields) { fields["callback"] = lossy_text(e.callback); });
  const nb::handle shape_mismatch =
      bind_error<ShapeMismatch>(module, "ShapeMismatch", "Shapes do not fit.", {gpu_error, PyExc_ValueError},
                                [](const ShapeMismatch& e, nb::dict& fields) {
                                  fields["op"] = e.op;
                                  fields["expected"] = e.expected;
                                  fields["got"] = e.got;
                                });
  bind_error<LengthMismatch>(module, "LengthMismatch", "Two vectors have different lengths.",
                             {shape_mismatch}, [](const LengthMismatch& e, nb::dict& fields) {
                               fields["a"] = e.a;
                               fields["b"] = e.b;
                             });
}

void bind_vendor_errors(nb::module_& module, nb::handle gpu_error) {
  bind_error<DriverError>(module, "DriverError", "The driver failed.", {gpu_error},
                          [](const DriverError& e, nb::dict& fields) {
                            fields["code"] = e.code;
                            fields["call"] = e.call;
                          });
  bind_error<BlasError>(module, "BlasError", "The BLAS library failed.", {gpu_error},
                        [](const BlasError& e, nb::dict& fields) {
                          fields["status"] = e.status;
                          fields["call"] = e.call;
                        });
  const nb::handle compile_failed =
      bind_error<CompileFailed>(module, "CompileFailed", "A kernel did not compile or load.", {gpu_error},
                                [](const CompileFailed& e, nb::dict& fields) {
                                  fields["kernel"] = e.kernel;
                                  fields["log"] = lossy_text(e.log);
                                });
  bind_error<PtxCompileFailed>(module, "PtxCompileFailed", "CompileFailed on CUDA.", {compile_failed});
}

}  // namespace

void bind_errors(nb::module_& module) {
  const nb::handle error = bind_error<Error>(module, "Error", "The base of every error.", {PyExc_Exception});
  bind_argument_errors(module, error);
  bind_file_errors(module, error);
  const nb::handle gpu_error = bind_error<GpuError>(
      module, "GpuError", "The base of the errors about devices, their memory and their work.", {error});
  bind_device_errors(module, gpu_error);
  bind_size_errors(module, gpu_error);
  bind_vendor_errors(module, gpu_error);
  translate_errors();
}

}  // namespace phalanx::python
