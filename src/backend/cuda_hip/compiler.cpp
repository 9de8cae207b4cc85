#include "backend/cuda_hip/compiler.hpp"

#include <algorithm>
#include <memory>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <phalanx/errors.hpp>

namespace phalanx::backend::cuda {

Compiler::Compiler(const CompilerApi& api, int architecture) : api_(api) {
  int count = 0;
  api.target_count(&count);
  std::vector<int> targets(static_cast<std::size_t>(count));
  api.targets(targets.data());
  std::erase_if(targets, [&](int target) { return target > architecture; });
  // With no target at all, NVRTC's own refusal is the clearest message.
  const int target = targets.empty() ? architecture : std::ranges::max(targets);
  gives_ptx_ = target != architecture;
  // A fused multiply-add would round differently from the two operations that the user wrote.
  options_ = {fmt::format("--gpu-architecture={}_{}", gives_ptx_ ? "compute" : "sm", target), "--std=c++17",
              "--fmad=false", "--disable-warnings"};
  int major = 0;
  int minor = 0;
  api.version(&major, &minor);
  identity_ = fmt::format("nvrtc {}.{} {}\n", major, minor, fmt::join(options_, " "));
}

std::string Compiler::compile(const std::string& name, const std::string& source) const {
  const auto check = [&](int status, const char* call) {
    if (status != 0) throw PtxCompileFailed(name, fmt::format("{} failed with status {}", call, status));
  };
  void* program = nullptr;
  check(api_.create(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr), api_.create.name);
  const auto destroy = [this](void* made) { api_.destroy(&made); };
  const std::unique_ptr<void, decltype(destroy)> owner(program, destroy);
  const auto fetch = [&](const auto& get_size, const auto& get) {
    std::size_t size = 0;
    check(get_size(program, &size), get_size.name);
    std::string bytes(size, '\0');
    check(get(program, bytes.data()), get.name);
    return bytes;
  };

  std::vector<const char*> options;
  options.reserve(options_.size());
  for (const std::string& option : options_) options.push_back(option.c_str());
  if (api_.compile(program, static_cast<int>(options.size()), options.data()) != 0) {
    const std::string log = fetch(api_.log_size, api_.log);
    throw PtxCompileFailed(name, log.substr(0, log.find('\0')) + identity_);
  }
  return gives_ptx_ ? fetch(api_.ptx_size, api_.ptx) : fetch(api_.binary_size, api_.binary);
}

}  // namespace phalanx::backend::cuda
