// Compiles CUDA C++ with NVRTC, or HIP with hipRTC. It needs no GPU.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "backend/cuda_hip/api.hpp"
#include "kernel/cuda_source.hpp"

namespace phalanx::backend::cuda_hip {

/// A vendor's compiler, set up for one architecture.
struct Toolchain {
  CompilerApi api;
  kernel::Dialect dialect;
  std::string version;
  std::vector<std::string> options;
  std::string no_contraction;  ///< The option that keeps a multiply and an add apart.
  std::string refusal;         ///< If not empty, why it must not be called.
  /// Options that save time, and leave out what only users' source may need.
  std::vector<std::string> lean_options = {};
  bool is_slow_to_start = false;  ///< Its first compile in a process takes much longer than the others.
};

struct Unit {
  std::string name;  ///< For errors.
  std::string source;
  /// C++ names of kernels whose symbols are wanted. Only users' source has any. That gets the vendor's own
  /// arithmetic, and may include the vendor's headers.
  std::vector<std::string> expressions;
};

struct Compiled {
  std::vector<std::string> symbols;  ///< One for each expression.
  std::string image;                 ///< The driver can load it.

  /// As one string, for the disk cache.
  [[nodiscard]] std::string pack() const;
  [[nodiscard]] static Compiled unpack(std::string_view packed);
};

/// Thread-safe.
class Compiler {
 public:
  explicit Compiler(Toolchain toolchain) : toolchain_(std::move(toolchain)) {}

  [[nodiscard]] bool is_slow_to_start() const { return toolchain_.is_slow_to_start; }
  /// All that decides the code, apart from included files.
  [[nodiscard]] std::string key(const Unit& unit) const;
  /// Throws CompileFailed.
  [[nodiscard]] Compiled compile(const Unit& unit) const;

 private:
  [[nodiscard]] std::vector<std::string> options(const Unit& unit) const;

  Toolchain toolchain_;
};

/// Throws CompileFailed, which on CUDA is PtxCompileFailed.
[[noreturn]] void fail_compile(kernel::Dialect dialect, const std::string& name, const std::string& log);

}  // namespace phalanx::backend::cuda_hip
