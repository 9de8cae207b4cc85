#include "backend/cuda_hip/compiler.hpp"

#include <memory>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <phalanx/errors.hpp>

#include "core/text.hpp"

namespace phalanx::backend::cuda_hip {

void fail_compile(kernel::Dialect dialect, const std::string& name, const std::string& log) {
  if (dialect == kernel::Dialect::Cuda) throw PtxCompileFailed(name, log);
  throw CompileFailed(name, log);
}

std::string Compiled::pack() const { return fmt::format("{}\n{}", fmt::join(symbols, " "), image); }

Compiled Compiled::unpack(std::string_view packed) {
  const std::size_t end = packed.find('\n');
  return {end == 0 ? std::vector<std::string>{} : core::split(packed.substr(0, end), ' '),
          std::string(packed.substr(end + 1))};
}

std::vector<std::string> Compiler::options(const Unit& unit) const {
  std::vector<std::string> options = toolchain_.options;
  if (unit.expressions.empty())
    options.insert(options.end(), toolchain_.lean_options.begin(), toolchain_.lean_options.end());
  // In our own source, a fused multiply-add would round differently from the two operations that it joins.
  options.push_back(unit.expressions.empty()
                        ? toolchain_.no_contraction
                        : "-I" + (toolchain_.api.create.file().parent_path() / "../include").string());
  return options;
}

std::string Compiler::key(const Unit& unit) const {
  return fmt::format("{} {}\n{}\n{}", toolchain_.version, fmt::join(options(unit), " "),
                     fmt::join(unit.expressions, ";"), unit.source);
}

Compiled Compiler::compile(const Unit& unit) const {
  const CompilerApi& api = toolchain_.api;
  if (!toolchain_.refusal.empty()) fail_compile(toolchain_.dialect, unit.name, toolchain_.refusal);
  const auto call = [&](const auto& function, auto... arguments) {
    if (const int status = function(arguments...); status != 0)
      fail_compile(toolchain_.dialect, unit.name,
                   fmt::format("{} failed with status {}", function.name, status));
  };
  void* program = nullptr;
  call(api.create, &program, unit.source.c_str(), "kernel.cu", 0, nullptr, nullptr);
  const auto destroy = [&](void* made) { api.destroy(&made); };
  const std::unique_ptr<void, decltype(destroy)> owner(program, destroy);
  const auto fetch = [&](const auto& get_size, const auto& get) {
    std::size_t size = 0;
    call(get_size, program, &size);
    std::string bytes(size, '\0');
    call(get, program, bytes.data());
    return bytes;
  };

  for (const std::string& expression : unit.expressions) call(api.add_name, program, expression.c_str());
  const std::vector<std::string> chosen = options(unit);
  std::vector<const char*> words;
  words.reserve(chosen.size());
  for (const std::string& option : chosen) words.push_back(option.c_str());
  if (api.compile(program, static_cast<int>(words.size()), words.data()) != 0) {
    const std::string log = fetch(api.log_size, api.log);
    fail_compile(toolchain_.dialect, unit.name,
                 fmt::format("{}({} {})", log.c_str(), toolchain_.version, fmt::join(chosen, " ")));
  }
  Compiled compiled{{}, fetch(api.image_size, api.image)};
  for (const std::string& expression : unit.expressions) {
    const char* symbol = nullptr;
    if (api.symbol_of(program, expression.c_str(), &symbol) != 0)
      fail_compile(toolchain_.dialect, unit.name, expression + " is not a __global__ function");
    compiled.symbols.emplace_back(symbol);
  }
  return compiled;
}

}  // namespace phalanx::backend::cuda_hip
