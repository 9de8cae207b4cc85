// Checks and launches a kernel in a vendor's language.
#include <phalanx/source_kernel.hpp>

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "core/text.hpp"
#include "exec/graph.hpp"
#include "ops/kernels/checks.hpp"
#include "ops/kernels/compiled.hpp"

namespace phalanx::kernels {
namespace {

struct LanguageInfo {
  std::string_view name;
  backend::Language language;
  std::string_view devices;
  exec::LaunchRules rules = {};
};

constexpr std::array<LanguageInfo, 4> kLanguages{{
    {"cuda", backend::Language::CudaCpp, "cuda"},
    {"ptx", backend::Language::Ptx, "cuda"},
    {"hip", backend::Language::Hip, "rocm"},
    // No device asks more of a binding's offset, and none binds one buffer both to read and to write.
    // A binding is whole words.
    {"wgsl", backend::Language::Wgsl, "vulkan or metal", {.alignment = 256, .word = 4, .apart = true}},
}};

const LanguageInfo& info(Language language) {
  const auto index = static_cast<std::size_t>(language);
  if (index >= kLanguages.size()) throw ValueError(fmt::format("{} is not a language", index));
  return kLanguages[index];
}

std::array<std::uint32_t, 3> narrowed(const std::array<std::int64_t, 3>& lengths) {
  return {static_cast<std::uint32_t>(lengths[0]), static_cast<std::uint32_t>(lengths[1]),
          static_cast<std::uint32_t>(lengths[2])};
}

}  // namespace

std::string to_string(Language language) { return std::string(info(language).name); }

Language parse_language(std::string_view text) {
  const auto* found = std::ranges::find(kLanguages, core::normalized(text), &LanguageInfo::name);
  if (found == kLanguages.end())
    throw ValueError(
        fmt::format("unknown language \"{}\"; the valid names are cuda, ptx, hip and wgsl", text));
  return static_cast<Language>(found - kLanguages.begin());
}

struct SourceKernel::State {
  State(const LanguageInfo& language, std::string name, std::string source)
      : language(language), name(std::move(name)), source(std::move(source)) {}

  backend::SourceKernel& on(exec::Context& context) {
    return compiled.get(context, {}, [&] {
      if (auto kernel = context.backend->compile_source(language.language, name, source)) return kernel;
      throw CompileFailed(name, fmt::format("{} does not run {} source; move the arrays to a {} device",
                                            to_string(context.device), language.name, language.devices));
    });
  }

  const LanguageInfo& language;
  const std::string name;
  const std::string source;
  ops::Compiled<backend::SourceKernel> compiled;
};

SourceKernel::SourceKernel(Language language, std::string_view name, std::string source)
    : state_(std::make_shared<State>(info(language), ops::checked_name(name), std::move(source))) {
  // Compilers would silently stop there.
  if (const std::size_t at = state_->source.find('\0'); at != std::string::npos)
    throw ValueError(
        fmt::format("kernel {}: its source has a null character at byte {}; it must be text", name, at));
}

void SourceKernel::launch(const LaunchShape& shape, const std::vector<Argument>& arguments) const {
  const std::string& name = state_->name;
  const std::array<std::int64_t, 3> groups = ops::checked_lengths(name, "the groups", shape.groups, 0);
  const std::array<std::int64_t, 3> threads = ops::checked_lengths(name, "the threads", shape.threads, 1);
  if (state_->language.language == backend::Language::Wgsl &&
      (ops::volume(threads) != 1 || shape.shared_bytes != 0))
    throw ValueError(fmt::format(
        "kernel {}: WGSL states its threads and shared memory in the source; pass neither", name));

  std::vector<exec::LaunchOperand> operands;
  std::vector<backend::SourceArgument> passed;
  for (const auto& [value, dtype] : arguments) {
    if (const Array* array = value.array()) {
      const bool is_broadcast = exec::is_broadcast(*array);
      operands.push_back({.array = array, .written = !is_broadcast, .shielded = is_broadcast});
      passed.push_back({.dtype = array->dtype()});
    } else {
      passed.push_back(
          {.dtype = dtype, .bits = ops::encode_argument(name, passed.size(), *value.scalar(), dtype)});
    }
  }
  exec::Context& context = ops::common_context(name, operands);
  if (ops::volume(groups) == 0) {
    const exec::Lock lock(context.mutex);
    state_->on(context);
    return;
  }
  exec::launch(
      context, name, operands, state_->language.rules, [&](std::span<const exec::Stretch> stretches, auto&) {
        auto stretch = stretches.begin();
        for (std::size_t i = 0; i < passed.size(); ++i) {
          if (arguments[i].value.array() == nullptr) continue;
          passed[i].memory = stretch->memory;
          passed[i].offset = static_cast<std::size_t>(stretch->first) * itemsize(passed[i].dtype);
          passed[i].bytes = static_cast<std::size_t>(stretch->count) * itemsize(passed[i].dtype);
          ++stretch;
        }
        return [&compiled = state_->on(context), owner = state_, groups, threads, shared = shape.shared_bytes,
                passed] { compiled.launch({narrowed(groups), narrowed(threads), shared, passed}); };
      });
}

}  // namespace phalanx::kernels
