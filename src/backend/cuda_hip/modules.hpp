// The code that is loaded on one device.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backend/cuda_hip/queue.hpp"

namespace phalanx::backend::cuda_hip {

/// A kernel or a graph that the driver can launch. It stays loaded while a copy of this lives.
using Entry = std::shared_ptr<void>;

/// Dropping an Entry calls no driver, so it is safe while it runs, after fork and at exit. It is unloaded at
/// the next load or capture, when the device is idle.
class Modules {
 public:
  explicit Modules(const Queue& queue) : queue_(queue) {}

  /// The kernel `symbol` of a compiler's image. Throws CompileFailed, in which it is called `name`.
  [[nodiscard]] Entry load(const std::string& name, const std::string& image, const std::string& symbol);
  /// Likewise of PTX that the driver has yet to check.
  [[nodiscard]] Entry load_ptx(const std::string& text, const std::string& symbol);
  /// Takes over an instantiated graph.
  [[nodiscard]] Entry adopt_graph(void* executable);

  /// Waits until the device is idle, and unloads what was dropped. The device must be current.
  void prepare();

 private:
  struct Loaded {
    void* module;
    Entry entry;
  };

  [[nodiscard]] Entry adopt(void* module, const std::string& name, const std::string& symbol);
  [[noreturn]] void fail(const std::string& name, const std::string& log) const;

  const Queue& queue_;
  std::vector<Loaded> loaded_;
  std::vector<Entry> graphs_;
};

}  // namespace phalanx::backend::cuda_hip
