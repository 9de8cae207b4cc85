#include "backend/wgpu/api.hpp"

#include <fmt/format.h>

#include "core/library.hpp"

namespace phalanx::backend::wgpu {
namespace {

#ifdef __APPLE__
constexpr const char* kSuffix = ".dylib";
#else
constexpr const char* kSuffix = ".so";
#endif

Api load() {
  const std::string stem = "libwgpu_native";
  const core::Library library(
      {"PHALANX_WGPU_LIBRARY", {stem + "-release" + kSuffix, stem + kSuffix}, {"wgpu/resources"}, {}});
  std::uint32_t (*version)() = nullptr;
  library.bind(version, "wgpuGetVersion");
  if (const unsigned major = version() >> 24U; major != kMajorVersion)
    throw core::LibraryError(fmt::format("wgpu-native is version {}, not {}", major, kMajorVersion));
  Api functions;
#define PHALANX_ROW(name, symbol, ...) library.bind(functions.name, #symbol);
  PHALANX_WGPU_FUNCTIONS(PHALANX_ROW)
#undef PHALANX_ROW
  return functions;
}

}  // namespace

const Api& api() {
  static const Api functions = load();
  return functions;
}

}  // namespace phalanx::backend::wgpu
