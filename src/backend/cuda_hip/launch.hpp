// Loaded kernels, and how they are launched.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backend/cuda_hip/modules.hpp"
#include "backend/cuda_hip/parameters.hpp"
#include "backend/kernels.hpp"

namespace phalanx::backend::cuda_hip {

/// Whether a kernel can start while the one before it runs.
[[nodiscard]] bool can_start_early(const Queue& queue);

/// Code that is made when it is wanted.
class Code {
 public:
  virtual ~Code() = default;
  /// Begins to compile it, unless that has been done.
  virtual void begin() = 0;
  /// Waits for that, and loads it. Throws CompileFailed, and may then be called again.
  [[nodiscard]] virtual Entry load() = 0;
};

/// A kernel of kernel::cuda_source. Its first launch waits for the compiler.
class GeneratedKernel final : public Kernel {
 public:
  /// One of the forms may be null. Where there are both, the one that starts early serves a small launch in a
  /// graph, most of whose time would be the gap between two kernels.
  GeneratedKernel(const Queue& queue, int group_size, std::unique_ptr<Code> plain,
                  std::unique_ptr<Code> early);

  void launch(std::int64_t groups, std::span<const Handle> buffers,
              std::span<const core::Bits> parameters) override;

 private:
  struct Form {
    std::unique_ptr<Code> code;  ///< Null once it is loaded.
    Entry entry;

    [[nodiscard]] void* function();
  };

  const Queue& queue_;
  unsigned group_size_;
  std::uint64_t most_groups_;
  bool is_always_early_;
  int most_early_;
  Form plain_;
  Form early_;
  std::vector<void*> arguments_;
};

[[nodiscard]] std::unique_ptr<SourceKernel> source_kernel(const Queue& queue, Entry entry, std::string name,
                                                          std::optional<std::vector<Parameter>> parameters);

/// The address so many bytes into an allocation.
[[nodiscard]] inline Address address_in(Handle memory, std::size_t offset) {
  return Address{reinterpret_cast<std::uintptr_t>(memory) + offset};
}

}  // namespace phalanx::backend::cuda_hip
