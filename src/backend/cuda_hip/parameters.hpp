// What a user's kernel takes. A driver reads as many arguments as it has, whatever the launch was given.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backend/cuda_hip/compiler.hpp"
#include "backend/cuda_hip/queue.hpp"
#include "backend/kernels.hpp"

namespace phalanx::backend::cuda_hip {

struct Parameter {
  enum class Kind : std::uint8_t { Other, Pointer, Floating, Unknown };

  Kind kind;
  std::size_t bytes;

  friend bool operator==(const Parameter&, const Parameter&) = default;
};

/// What to compile for the kernel `name` of a user's C++. The first symbol is the kernel's. `name` becomes
/// source text, so the caller has checked it.
[[nodiscard]] Unit source_unit(const std::string& name, const std::string& source);
/// The parameters of that kernel.
[[nodiscard]] std::vector<Parameter> parameters_of(const Compiled& compiled);
/// Those of a loaded kernel, if the driver can tell.
[[nodiscard]] std::optional<std::vector<Parameter>> parameters_of(const Queue& queue, void* function);

/// Throws TypeError unless they fit.
void check_arguments(const std::string& name, std::span<const Parameter> parameters,
                     std::span<const SourceArgument> arguments);

}  // namespace phalanx::backend::cuda_hip
