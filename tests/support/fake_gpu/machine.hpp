// Runs a kernel that the host's compiler built.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace phalanx::testing::fake {

// A kernel's source repeats these three, in shim.cpp.
struct Index {
  unsigned x, y, z;
};

struct Machine {
  Index thread, group, threads, groups;
  int lanes;
  void* shared;
  void (*barrier)();
  std::uint64_t (*exchange)(std::uint64_t value, int lane);
};

struct HostKernel {
  void* address;  ///< Null at the end of a module's list.
  void (*run)(Machine* machine, void** arguments);
  const std::size_t* parameter_bytes;  ///< Up to a 0.
  bool cooperates;                     ///< It may wait for other threads.
};

/// What CUDA C++, or HIP with FAKE_HIP defined, needs before it to be C++ for the host.
[[nodiscard]] std::string_view shim();
/// What follows it before the kernels of a split product.
[[nodiscard]] std::string_view split_shim();

/// An image is the size of a shared library, then the library.
[[nodiscard]] void* load_image(const void* image);

[[nodiscard]] const HostKernel* kernels_of(void* module);
/// A new, empty file, which the caller removes.
[[nodiscard]] std::string temporary_file();

void run_kernel(const HostKernel& kernel, Index groups, Index threads, int lanes, std::size_t shared_bytes,
                void** arguments);

}  // namespace phalanx::testing::fake
