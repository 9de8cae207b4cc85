#include <phalanx/errors.hpp>

#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "core/text.hpp"

namespace phalanx {
namespace {

using core::format_size;

std::string list_reasons(const std::map<Accelerator, std::string>& reasons) {
  std::string text = "no accelerator could start";
  for (const auto& [accelerator, reason] : reasons)
    text += fmt::format("; {}: {}", to_string(accelerator), reason);
  return text;
}

std::string list_arrays(const std::vector<LiveArray>& arrays) {
  std::string text;
  for (const LiveArray& array : arrays) {
    text += fmt::format("{}{} {}, {}", text.empty() ? ". The largest live arrays: " : "; ",
                        to_string(array.dtype), to_string(array.shape), format_size(array.bytes));
  }
  return text;
}

std::string describe(const std::exception_ptr& cause) {
  try {
    if (cause) std::rethrow_exception(cause);
  } catch (const std::exception& error) {
    return std::string(": ") + error.what();
  } catch (...) {
    return {};
  }
  return {};
}

}  // namespace

FormatError::FormatError(std::string path, std::string cause)
    : Error(fmt::format("cannot read '{}': {}", path, cause)),
      path(std::move(path)),
      cause(std::move(cause)) {}

FileNotFound::FileNotFound(std::string path) : FormatError(std::move(path), "no such file") {}

IoError::IoError(std::string path, int code)
    : Error(fmt::format("cannot write '{}': {}", path, std::generic_category().message(code))),
      path(std::move(path)),
      code(code) {}

DriverError::DriverError(int code, std::string call, const std::string& description)
    : GpuError(fmt::format("{} failed with code {}: {}", call, code, description)),
      code(code),
      call(std::move(call)) {}

InvalidDevice::InvalidDevice(const std::string& name, int ordinal, int count)
    : GpuError(fmt::format("there is no device {}:{}; {} has {} device{}, numbered from 0", name, ordinal,
                           name, count, count == 1 ? "" : "s")),
      ordinal(ordinal),
      count(count) {}

NoAccelerator::NoAccelerator(std::map<Accelerator, std::string> reasons)
    : GpuError(list_reasons(reasons)), reasons(std::move(reasons)) {}

DeviceMismatch::DeviceMismatch(const std::string& op, Device expected, Device got)
    : GpuError(fmt::format("{}: the operands are on {} and {}; move one with to_device", op,
                           to_string(expected), to_string(got))),
      expected(expected),
      got(got) {}

OutOfMemory::OutOfMemory(Device device, std::size_t requested_bytes, std::size_t free_bytes)
    : GpuError(fmt::format("{} is out of memory: {} requested, {} free", to_string(device),
                           format_size(requested_bytes), format_size(free_bytes))),
      requested_bytes(requested_bytes),
      free_bytes(free_bytes) {}

BudgetExceeded::BudgetExceeded(Device device, std::size_t requested_bytes, std::size_t budget_bytes,
                               std::size_t used_bytes, std::vector<LiveArray> largest_arrays,
                               const std::string& note)
    : GpuError(fmt::format("{}: {} more would pass the memory budget of {}, with {} in use; free arrays or "
                           "raise the budget{}{}",
                           to_string(device), format_size(requested_bytes), format_size(budget_bytes),
                           format_size(used_bytes), note.empty() ? "" : ". " + note,
                           list_arrays(largest_arrays))),
      requested_bytes(requested_bytes),
      budget_bytes(budget_bytes),
      used_bytes(used_bytes),
      largest_arrays(std::move(largest_arrays)) {}

CallbackFailed::CallbackFailed(std::string callback, std::exception_ptr cause)
    : GpuError(fmt::format("the memory callback \"{}\" failed{}", callback, describe(cause))),
      callback(std::move(callback)),
      cause(std::move(cause)) {}

ShapeMismatch::ShapeMismatch(std::string op, const std::string& problem, Shape expected, Shape got)
    : GpuError(fmt::format("{}: {}: {} and {}", op, problem, to_string(expected), to_string(got))),
      op(std::move(op)),
      expected(std::move(expected)),
      got(std::move(got)) {}

LengthMismatch::LengthMismatch(std::string op, std::int64_t a, std::int64_t b)
    : ShapeMismatch(std::move(op), "lengths differ", {a}, {b}), a(a), b(b) {}

BlasError::BlasError(int status, std::string call)
    : GpuError(fmt::format("{} failed with status {}", call, status)),
      status(status),
      call(std::move(call)) {}

CompileFailed::CompileFailed(std::string kernel, std::string log)
    : GpuError(fmt::format("kernel {} did not compile or load: {}", kernel, log)),
      kernel(std::move(kernel)),
      log(std::move(log)) {}

InvalidState::InvalidState(std::string message) : GpuError(message), message(std::move(message)) {}

Unsupported::Unsupported(std::string op, DType dtype, Device device)
    : GpuError(fmt::format("{}: {} cannot do this on {}", op, to_string(device), to_string(dtype))),
      op(std::move(op)),
      dtype(dtype),
      device(device) {}

Unsupported::Unsupported(std::string op, Device device, const std::string& reason)
    : GpuError(fmt::format("{}: {} cannot do this: {}", op, to_string(device), reason)),
      op(std::move(op)),
      dtype(DType::UInt8),
      device(device) {}

}  // namespace phalanx
