// Compiled kernels, as a backend hands them out. Their device's lock guards them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/dtypes.hpp"

namespace phalanx::backend {

/// One allocation. Only its backend knows what it points to.
using Handle = void*;

/// A program in the kernel IR. It may be dropped while it runs.
class Kernel {
 public:
  virtual ~Kernel() = default;
  /// `groups` is from 1 to 2^31 - 1, and a GPU is passed no allocation twice.
  virtual void launch(std::int64_t groups, std::span<const Handle> buffers,
                      std::span<const core::Bits> parameters) = 0;
};

enum class Language : std::uint8_t { CudaCpp, Ptx, Hip, Wgsl };

/// A range of an allocation, or without `memory`, the scalar `bits`.
struct SourceArgument {
  DType dtype = DType::Bool;
  core::Bits bits = 0;
  Handle memory = nullptr;
  std::size_t offset = 0;  ///< In bytes.
  std::size_t bytes = 0;
};

struct SourceLaunch {
  std::array<std::uint32_t, 3> groups{1, 1, 1};
  std::array<std::uint32_t, 3> threads{1, 1, 1};  ///< WGSL states its own.
  std::size_t shared_bytes = 0;                   ///< Beyond what the source declares. WGSL has none.
  std::span<const SourceArgument> arguments;
};

/// A user's source in a vendor's language. It may be dropped while it runs.
class SourceKernel {
 public:
  virtual ~SourceKernel() = default;
  /// Throws TypeError if the arguments are known not to fit the kernel, and ValueError if the sizes are known
  /// not to fit the device.
  virtual void launch(const SourceLaunch& launch) = 0;
};

}  // namespace phalanx::backend
