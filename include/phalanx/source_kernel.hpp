// Kernels in a vendor's language, each of which runs on that vendor's accelerator.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <phalanx/array.hpp>
#include <phalanx/kernel_extent.hpp>

#pragma GCC visibility push(default)
namespace phalanx::kernels {

/// CUDA C++ and PTX run on CUDA, HIP on ROCm, and WGSL on Vulkan and Metal.
enum class Language : std::uint8_t { Cuda, Ptx, Hip, Wgsl };

/// The lower-case name, such as "ptx".
[[nodiscard]] std::string to_string(Language language);

/// Ignores case and surrounding space. Throws a ValueError that lists the valid names.
[[nodiscard]] Language parse_language(std::string_view text);

/// An array, or a number with the type that the kernel declares for it.
struct Argument {
  Argument(const Array& array) : value(array), dtype(array.dtype()) {}
  template <RealElement T>
  Argument(T number) : value(number), dtype(dtype_of<T>) {}
  Argument(Scalar number, DType dtype) : value(number), dtype(dtype) {}

  Operand value;
  DType dtype;
};

struct LaunchShape {
  Extent groups = 1;
  Extent threads = 1;            ///< Of a group. WGSL states its own, and takes none here.
  std::size_t shared_bytes = 0;  ///< Dynamic shared memory, which WGSL does not have.
};

/// Copies are the same kernel. It is compiled for a device at its first launch there. Thread-safe.
class SourceKernel {
 public:
  /// `name` is that of the entry point, and an identifier.
  SourceKernel(Language language, std::string_view name, std::string source);

  // A move is a copy, so that no SourceKernel is ever empty.
  SourceKernel(const SourceKernel&) = default;
  SourceKernel& operator=(const SourceKernel&) = default;
  ~SourceKernel() = default;

  /// Starts it on the device of the arrays, of which there is at least one, in order with other work. Each
  /// array is passed as a pointer to its elements in row-major order, and may be written unless it is a
  /// broadcast. In WGSL the arrays are storage buffers at `@group(0) @binding(0)` and on, and the numbers are
  /// the members of one uniform struct at the next binding. Throws CompileFailed, also for another
  /// accelerator; TypeError for arguments that are known not to fit the kernel; and ValueError if a view that
  /// is passed as a copy may overlap another array that may be written.
  template <std::convertible_to<Argument>... Arguments>
  void launch(const LaunchShape& shape, const Arguments&... arguments) const {
    launch(shape, std::vector<Argument>{Argument(arguments)...});
  }
  void launch(const LaunchShape& shape, const std::vector<Argument>& arguments) const;

 private:
  struct [[gnu::visibility("hidden")]] State;
  std::shared_ptr<State> state_;
};

}  // namespace phalanx::kernels
#pragma GCC visibility pop
