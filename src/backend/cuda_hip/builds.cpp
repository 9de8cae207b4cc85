#include "backend/cuda_hip/builds.hpp"

#include <string>
#include <utility>

#include "core/background.hpp"
#include "core/cancellation.hpp"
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

kernel::DiskCache configured_cache() {
  const auto directory = core::cache_directory();
  return {directory, directory ? core::cache_size_setting() : 0};
}

/// An included file may change, and the key would not show it.
bool is_cacheable(const Unit& unit) { return unit.source.find("include") == std::string::npos; }

}  // namespace

struct Builds::Tools {
  explicit Tools(Compiler compiler) : compiler(std::move(compiler)) {}

  const Compiler compiler;
  const kernel::DiskCache cache = configured_cache();
};

Builds::Builds(Compiler compiler, std::function<void()> count)
    : tools_(std::make_shared<Tools>(std::move(compiler))), count_(std::move(count)) {
  if (!tools_->compiler.is_slow_to_start()) return;
  begin_in_background([tools = tools_] {
    return tools->compiler.compile(
        {"warm-up", "extern \"C\" __global__ void k(float* x) { *x = exp(*x); }", {}});
  });
}

Build Builds::begin(Unit unit) {
  core::LateWatch::begin();
  if (const auto found = is_cacheable(unit) ? tools_->cache.find(tools_->compiler.key(unit)) : std::nullopt) {
    if (Compiled compiled = Compiled::unpack(*found); compiled.symbols.size() == unit.expressions.size()) {
      std::promise<Compiled> ready;
      ready.set_value(std::move(compiled));
      return {ready.get_future(), std::move(unit)};
    }
  }
  return {compile(std::move(unit)), std::nullopt};
}

// It only notes a Ctrl-C, for a later wait for this very kernel. Work that waits no more does better to
// finish.
const Compiled& Builds::awaited(const std::shared_future<Compiled>& result) {
  core::LateWatch::begin();
  return result.get();
}

std::shared_future<Compiled> Builds::compile(Unit unit) {
  count_();
  return begin_in_background([tools = tools_, unit = std::move(unit)] {
    const core::trace::Span span(core::trace::Kind::Compile, unit.name);
    Compiled compiled = tools->compiler.compile(unit);
    if (is_cacheable(unit)) tools->cache.insert(tools->compiler.key(unit), compiled.pack());
    return compiled;
  });
}

}  // namespace phalanx::backend::cuda_hip
