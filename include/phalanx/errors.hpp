// Every error that the library throws, but for those of `dist` and `linalg`. It stays usable after each.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include <phalanx/device.hpp>
#include <phalanx/dtype.hpp>
#include <phalanx/shape.hpp>

#pragma GCC visibility push(default)
namespace phalanx {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// An argument has a value that the operation cannot take.
struct ValueError : Error {
  using Error::Error;
};

/// An axis that the array does not have. In Python it is also an IndexError, as in NumPy.
struct AxisError : ValueError {
  using ValueError::ValueError;
};

/// Memory cannot be shared as was asked.
struct BufferError : ValueError {
  using ValueError::ValueError;
};

/// An operation is not defined for a dtype.
struct TypeError : Error {
  using Error::Error;
};

/// An index is out of range.
struct IndexError : Error {
  using Error::Error;
};

/// A plain integer does not fit the dtype that it meets.
struct OverflowError : Error {
  using Error::Error;
};

/// A file cannot be read as its format.
struct FormatError : Error {
  FormatError(std::string path, std::string cause);
  std::string path;
  std::string cause;
};

struct FileNotFound : FormatError {
  explicit FileNotFound(std::string path);
};

/// The operating system refused to write a file.
struct IoError : Error {
  IoError(std::string path, int code);
  std::string path;
  int code;  ///< The value of `errno`.
};

/// The base of the errors about devices, their memory and their work.
struct GpuError : Error {
  using Error::Error;
};

struct DriverError : GpuError {
  DriverError(int code, std::string call, const std::string& description);
  int code;
  std::string call;
};

struct InvalidDevice : GpuError {
  InvalidDevice(const std::string& name, int ordinal, int count);
  int ordinal;
  int count;
};

/// Nothing that was asked for could start.
struct NoAccelerator : GpuError {
  explicit NoAccelerator(std::map<Accelerator, std::string> reasons);
  std::map<Accelerator, std::string> reasons;
};

struct DeviceMismatch : GpuError {
  DeviceMismatch(const std::string& op, Device expected, Device got);
  Device expected;
  Device got;
};

/// The device is full.
struct OutOfMemory : GpuError {
  OutOfMemory(Device device, std::size_t requested_bytes, std::size_t free_bytes);
  std::size_t requested_bytes;
  std::size_t free_bytes;
};

/// An array that holds memory, with the shape in which it was made. A complex one counts as its parts.
struct LiveArray {
  Shape shape;
  DType dtype;
  std::size_t bytes;
};

/// The budget refused a request before the driver was asked. `note` is added to the message.
struct BudgetExceeded : GpuError {
  BudgetExceeded(Device device, std::size_t requested_bytes, std::size_t budget_bytes, std::size_t used_bytes,
                 std::vector<LiveArray> largest_arrays = {}, const std::string& note = {});
  std::size_t requested_bytes;
  std::size_t budget_bytes;
  std::size_t used_bytes;
  std::vector<LiveArray> largest_arrays;  ///< At most five, the largest first.
};

/// A hook or another callback of a MemoryGuard threw `cause`.
struct CallbackFailed : GpuError {
  CallbackFailed(std::string callback, std::exception_ptr cause);
  std::string callback;  ///< The hook's name, "on_pressure" or "CheckpointAndFail".
  std::exception_ptr cause;
};

struct ShapeMismatch : GpuError {
  /// The message reads "`op`: `problem`: `expected` and `got`".
  ShapeMismatch(std::string op, const std::string& problem, Shape expected, Shape got);
  std::string op;
  Shape expected;
  Shape got;
};

/// Two vectors of different lengths in a binary operation, or a copy of the wrong length.
struct LengthMismatch : ShapeMismatch {
  LengthMismatch(std::string op, std::int64_t a, std::int64_t b);
  std::int64_t a;
  std::int64_t b;
};

struct BlasError : GpuError {
  BlasError(int status, std::string call);
  int status;
  std::string call;
};

/// A kernel did not compile or load.
struct CompileFailed : GpuError {
  CompileFailed(std::string kernel, std::string log);
  std::string kernel;
  std::string log;
};

/// CompileFailed on CUDA.
struct PtxCompileFailed : CompileFailed {
  using CompileFailed::CompileFailed;
};

struct InvalidState : GpuError {
  explicit InvalidState(std::string message);
  std::string message;
};

/// This device cannot do the operation on this dtype.
struct Unsupported : GpuError {
  Unsupported(std::string op, DType dtype, Device device);
  /// For what is not a matter of the dtype, which is then uint8.
  Unsupported(std::string op, Device device, const std::string& reason);
  std::string op;
  DType dtype;
  Device device;
};

}  // namespace phalanx
#pragma GCC visibility pop
