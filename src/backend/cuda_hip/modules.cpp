#include "backend/cuda_hip/modules.hpp"

#include <chrono>
#include <thread>

#include <fmt/format.h>

#include "backend/cuda_hip/compiler.hpp"
#include "core/cancellation.hpp"

namespace phalanx::backend::cuda_hip {

Entry Modules::load(const std::string& name, const std::string& image, const std::string& symbol) {
  const Current current = queue_.enter();
  prepare();
  void* module = nullptr;
  const int status = queue_.driver().module_load(&module, image.data());
  if (status != 0) fail(name, queue_.driver().describe(status));
  return adopt(module, name, symbol);
}

Entry Modules::load_ptx(const std::string& text, const std::string& symbol) {
  const Current current = queue_.enter();
  prepare();
  // The driver goes by the first bytes, and would trust the lengths in what looked like a binary.
  const std::string image = " " + text;
  std::string log(8192, '\0');
  std::array options{kLog, kLogSize};
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size())};
  void* module = nullptr;
  const int status =
      queue_.driver().module_load_with(&module, image.c_str(), 2, options.data(), values.data());
  if (status != 0) fail(symbol, fmt::format("{}\n{}", queue_.driver().describe(status), log.c_str()));
  return adopt(module, symbol, symbol);
}

Entry Modules::adopt_graph(void* executable) {
  return graphs_.emplace_back(executable, [](void* /*executable*/) {});
}

// Loading a module would wait for running kernels too, but could not be interrupted, and would make a lost
// device look like a bad kernel.
void Modules::prepare() {
  // Unloading would spoil a capture, which has just done all this.
  if (queue_.is_diverted()) return;
  core::LateWatch::begin();
  const core::SignalWatch watch(!queue_.is_idle());
  // Some work cannot be begun again, so none is abandoned for a short wait.
  const auto patience = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
  while (!queue_.is_idle()) {
    if (std::chrono::steady_clock::now() > patience) watch.check();
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  std::erase_if(graphs_, [&](const Entry& graph) {
    return graph.use_count() == 1 && queue_.driver().graph_unload(graph.get()) == 0;
  });
  std::erase_if(loaded_, [&](const Loaded& loaded) {
    return loaded.entry.use_count() == 1 && queue_.driver().module_unload(loaded.module) == 0;
  });
}

Entry Modules::adopt(void* module, const std::string& name, const std::string& symbol) {
  const Driver& driver = queue_.driver();
  void* function = nullptr;
  if (const int status = driver.module_function(&function, module, symbol.c_str()); status != 0) {
    driver.module_unload(module);
    fail(name, fmt::format("looking up {}: {}", symbol, driver.describe(status)));
  }
  return loaded_.emplace_back(Loaded{module, Entry(function, [](void* /*function*/) {})}).entry;
}

void Modules::fail(const std::string& name, const std::string& log) const {
  queue_.driver().forget_failure();
  fail_compile(queue_.driver().vendor().dialect, name, log);
}

}  // namespace phalanx::backend::cuda_hip
