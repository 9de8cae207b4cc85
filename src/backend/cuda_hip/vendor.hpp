// What differs between NVIDIA and AMD, apart from the names of their functions.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "backend/backend.hpp"
#include "core/library.hpp"
#include "kernel/cuda_source.hpp"

namespace phalanx::backend::cuda_hip {

class Compiler;
class Driver;
class Queue;
struct DriverApi;

/// Its functions throw core::LibraryError if their library is missing or is of the wrong release.
struct Vendor {
  const char* name;
  const char* driver_remedy;
  const char* compiler_remedy;
  kernel::Dialect dialect;
  Language language;                ///< The kind of C++ that users may give.
  std::span<const int> attributes;  ///< The code of each Attribute.
  std::uint64_t most_on_an_axis;    ///< The threads of all groups of a launch.

  DriverApi (*load_driver)();
  Compiler (*compiler)(const Driver& driver, int ordinal);
  /// Null if it has nothing for this device. Throws BlasError if it does not start.
  std::unique_ptr<Blas> (*blas)(const Queue& queue);
  std::unique_ptr<Solver> (*solver)(const Queue& queue);
  std::unique_ptr<Fft> (*fft)(const Queue& queue);
  const char* channel_name;  ///< Of the library that moves data between GPUs.
  core::LibrarySearch (*channel_search)(int release);
};

extern const Vendor kNvidia;
extern const Vendor kAmd;

}  // namespace phalanx::backend::cuda_hip
