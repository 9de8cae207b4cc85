#include "backend/cuda_hip/builds.hpp"

#include <string>
#include <utility>

#include "core/background.hpp"
#include "core/settings.hpp"
#include "core/trace.hpp"
#include "kernel/disk_cache.hpp"

namespace phalanx::backend::cuda_hip {
namespace {

/// It is run by a thread in the background, or by the first that waits for it.
template <class Work>
std::shared_future<Compiled> begin_in_background(Work work) {
  std::shared_future<Compiled> result = std::async(std::launch::deferred, std::move(work));
  core::offer_to_background([result] { result.wait(); });
  return result;
}

}  // namespace

struct Builds::Tools {
  explicit Tools(Compiler compiler) : compiler(std::move(compiler)) {}

  const Compiler compiler;
  kernel::DiskCache cache{core::cache_directory()};
};

Builds::Builds(Compiler compiler, std::function<void()> count)
    : tools_(std::make_shared<Tools>(std::move(compiler))), count_(std::move(count)) {
  if (!tools_->compiler.is_slow_to_start()) return;
  begin_in_background([tools = tools_] {
    return tools->compiler.compile(
        {"warm-up", "extern \"C\" __global__ void k(float* x) { *x = exp(*x); }", {}});
  });
}

std::shared_future<Compiled> Builds::begin(const Unit& unit) {
  // An included file may change, and the key would not show it.
  const bool cached = unit.source.find("include") == std::string::npos;
  std::string key = tools_->compiler.key(unit);
  if (const auto found = cached ? tools_->cache.find(key) : std::nullopt) {
    std::promise<Compiled> ready;
    ready.set_value(Compiled::unpack(*found));
    return ready.get_future();
  }
  count_();
  return begin_in_background([tools = tools_, unit, cached, key = std::move(key)] {
    const core::trace::Span span(core::trace::Kind::Compile, unit.name);
    Compiled compiled = tools->compiler.compile(unit);
    if (cached) tools->cache.insert(key, compiled.pack());
    return compiled;
  });
}

}  // namespace phalanx::backend::cuda_hip
