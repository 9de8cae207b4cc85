#include "backend/cuda_hip/amd.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <limits>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/settings.hpp"

namespace phalanx::backend::cuda_hip {
namespace {

#define PHALANX_ROW(name, nvidia_name, nvidia, amd_name, amd) amd,
constexpr std::array kHipAttributes{PHALANX_DEVICE_ATTRIBUTES(PHALANX_ROW)};
#undef PHALANX_ROW

DriverApi load_hip() {
  const core::Library library(rocm_search("PHALANX_HIP_LIBRARY", {"libamdhip64.so.7", "libamdhip64.so.6"}));
  DriverApi api;
  // AMD changes constants and structures between major releases, so only those that were compared will do.
  api.version.bind(library, "hipRuntimeGetVersion");
  if (int release = 0; api.version(&release) == 0 && hip_major(release) != 6 && hip_major(release) != 7) {
    throw core::LibraryError(
        fmt::format("HIP {}.{} is not supported", hip_major(release), release / 100'000 % 100));
  }
  PHALANX_DRIVER_FUNCTIONS(PHALANX_BIND_AMD)
  PHALANX_HIP_FUNCTIONS(PHALANX_BIND)
  return api;
}

Compiler hiprtc_for(const Driver& driver, int ordinal) {
  return hiprtc(driver.release(), architecture_of(driver, ordinal));
}

/// hipRTC crashes on an architecture that it does not know, and aborts without the library that it compiles
/// with. So that library is asked first.
std::vector<std::string> known_architectures(const std::filesystem::path& hiprtc, int release) {
  const std::string name = release < 60'400'000 ? "libamd_comgr.so.2" : "libamd_comgr.so.3";
  const std::filesystem::path folder = hiprtc.parent_path();
  for (const std::filesystem::path& path : {hiprtc, folder / name, folder / "libamd_comgr.so", {name}}) {
    void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) continue;
#define PHALANX_ROW(name, symbol, parameters) \
  const auto name = reinterpret_cast<int(*) parameters>(dlsym(library, #symbol));
    PHALANX_COMGR_FUNCTIONS(PHALANX_ROW)
#undef PHALANX_ROW
    std::size_t count = 0;
    if (target_count == nullptr || target == nullptr || target_count(&count) != 0) continue;
    std::vector<std::string> known;
    for (std::size_t i = 0; i < count; ++i) {
      constexpr std::string_view kPrefix = "amdgcn-amd-amdhsa--";
      const char* full = nullptr;
      if (target(i, &full) == 0 && std::string_view(full).starts_with(kPrefix))
        known.emplace_back(full + kPrefix.size());
    }
    return known;
  }
  throw core::LibraryError(fmt::format("{}, which {} needs, was not found", name, hiprtc.string()));
}

core::LibrarySearch rccl_search(int /*release*/) {
  return rocm_search("PHALANX_RCCL_LIBRARY", {"librccl.so.1"});
}

}  // namespace

constinit const Vendor kAmd{
    .name = "ROCm",
    .driver_remedy = "install ROCm with HIP 6 or 7",
    .compiler_remedy = "install ROCm's hipRTC and comgr",
    .dialect = kernel::Dialect::Hip,
    .language = Language::Hip,
    .attributes = kHipAttributes,
    .most_on_an_axis = std::numeric_limits<std::uint32_t>::max(),
    .load_driver = load_hip,
    .compiler = hiprtc_for,
    .blas = load_hipblas,
    .solver = load_hipsolver,
    .fft = nullptr,
    .channel_name = "RCCL",
    .channel_search = rccl_search,
};

core::LibrarySearch rocm_search(const char* variable, std::vector<std::string> names) {
  core::LibrarySearch search{variable, std::move(names), {}, {}};
  if (const auto home = core::environment("ROCM_PATH")) search.extra_folders.push_back(*home + "/lib");
  search.extra_folders.emplace_back("/opt/rocm/lib");
  return search;
}

std::string architecture_of(const Driver& driver, int ordinal) {
  HipProperties properties{};
  driver.call(driver.device_properties, &properties, ordinal);
  const auto& name = properties.architecture;
  return {name.begin(), std::ranges::find_if(name, [](char c) { return c == ':' || c == '\0'; })};
}

Compiler hiprtc(int release, const std::string& architecture) {
  const core::Library library(
      rocm_search("PHALANX_HIPRTC_LIBRARY", {fmt::format("libhiprtc.so.{}", hip_major(release))}));
  CompilerApi api;
  PHALANX_COMPILER_FUNCTIONS(PHALANX_BIND_AMD)
  const std::filesystem::path file = api.create.file();
  const std::vector<std::string> known = known_architectures(file, release);
  std::string refusal;
  if (std::ranges::find(known, architecture) == known.end()) {
    refusal = fmt::format("{} cannot compile for the architecture {}; install a newer ROCm. It knows {}",
                          file.string(), architecture, fmt::join(known, " "));
  }
  std::error_code ignored;
  return Compiler({
      .api = api,
      .dialect = kernel::Dialect::Hip,
      // hiprtcVersion gives the same number in every release.
      .version = fmt::format("{} of HIP {}", std::filesystem::canonical(file, ignored).string(), release),
      .options = {"--offload-arch=" + architecture, "-std=c++17", "-w"},
      .no_contraction = "-ffp-contract=off",
      .refusal = refusal,
  });
}

}  // namespace phalanx::backend::cuda_hip
