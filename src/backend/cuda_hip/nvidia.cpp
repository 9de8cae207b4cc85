#include "backend/cuda_hip/nvidia.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include "core/settings.hpp"

namespace phalanx::backend::cuda_hip {
namespace {

/// The major releases whose toolkits match our declarations. Newer drivers run them too.
constexpr int kOldest = 12;
constexpr int kNewest = 13;

#define PHALANX_ROW(name, nvidia_name, nvidia, amd_name, amd) nvidia,
constexpr std::array kAttributes{PHALANX_DEVICE_ATTRIBUTES(PHALANX_ROW)};
#undef PHALANX_ROW

DriverApi load_driver() {
  const core::Library library({"PHALANX_CUDA_LIBRARY", {"libcuda.so.1"}, {}, {}});
  DriverApi api;
  PHALANX_DRIVER_FUNCTIONS(PHALANX_BIND_NVIDIA)
  PHALANX_CUDA_FUNCTIONS(PHALANX_BIND)
  if (int release = 0; api.version(&release) == 0) {
    if (release / 1000 < kOldest) {
      throw core::LibraryError(fmt::format("the driver is for CUDA {}.{}, which is older than CUDA {}",
                                           release / 1000, release % 1000 / 10, kOldest));
    }
    if (release >= 12040) {
      PHALANX_NEWER_CUDA_FUNCTIONS(PHALANX_BIND)
    }
  }
  return api;
}

Compiler compiler_for(const Driver& driver, int ordinal) {
  return nvrtc(load_nvrtc(driver.release()),
               (driver.attribute(ordinal, kMajor) * 10) + driver.attribute(ordinal, kMinor));
}

core::LibrarySearch nccl_search(int release) {
  core::LibrarySearch search = toolkit_search("PHALANX_NCCL_LIBRARY", "nccl", "nccl", release);
  search.names = {"libnccl.so.2"};
  return search;
}

/// The library's major number is `lag` below the toolkit's.
core::LibrarySearch search_toolkits(const char* variable, const char* stem, const char* package, int release,
                                    int lag) {
  core::LibrarySearch search{variable, {}, {}, {}};
  for (int major = std::clamp(release / 1000, kOldest, kNewest); major >= kOldest; --major) {
    search.names.push_back(fmt::format("lib{}.so.{}", stem, major - lag));
    search.pip_folders.push_back(fmt::format("nvidia/cu{}/lib", major));
  }
  search.pip_folders.push_back(fmt::format("nvidia/{}/lib", package));
  if (const auto home = core::environment("CUDA_HOME")) search.extra_folders.push_back(*home + "/lib64");
  search.extra_folders.emplace_back("/usr/local/cuda/lib64");
  return search;
}

}  // namespace

constinit const Vendor kNvidia{
    .name = "CUDA",
    .driver_remedy = "install or update the NVIDIA driver",
    .compiler_remedy =
        "install phalanx[cuda] with pip (phalanx[cuda12] for a driver before 580), or the CUDA toolkit",
    .dialect = kernel::Dialect::Cuda,
    .language = Language::CudaCpp,
    .attributes = kAttributes,
    .most_on_an_axis = std::numeric_limits<std::uint64_t>::max(),
    .load_driver = load_driver,
    .compiler = compiler_for,
    .blas = load_cublas,
    .solver = load_cusolver,
    .fft = load_cufft,
    .channel_name = "NCCL",
    .channel_search = nccl_search,
};

core::LibrarySearch toolkit_search(const char* variable, const char* stem, const char* package, int release) {
  return search_toolkits(variable, stem, package, release, 0);
}

core::LibrarySearch lagging_search(const char* variable, const char* stem, int release) {
  return search_toolkits(variable, stem, stem, release, 1);
}

CompilerApi load_nvrtc(int release) {
  const core::Library library(toolkit_search("PHALANX_NVRTC_LIBRARY", "nvrtc", "cuda_nvrtc", release));
  CompilerApi api;
  PHALANX_COMPILER_FUNCTIONS(PHALANX_BIND_NVIDIA)
  PHALANX_NVRTC_FUNCTIONS(PHALANX_BIND)
  // NVRTC opens its companion by name alone, which fails outside the system's search path unless it is
  // loaded.
  int major = 0;
  int minor = 0;
  if (api.version(&major, &minor) == 0) {
    const auto name = fmt::format("libnvrtc-builtins.so.{}.{}", major, minor);
    dlopen(api.create.file().replace_filename(name).c_str(), RTLD_NOW);
  }
  return api;
}

Compiler nvrtc(CompilerApi api, int architecture) {
  int count = 0;
  api.target_count(&count);
  std::vector<int> targets(static_cast<std::size_t>(count));
  api.targets(targets.data());
  std::erase_if(targets, [&](int target) { return target > architecture; });
  // With no target at all, NVRTC's own refusal is the clearest message.
  const int target = targets.empty() ? architecture : std::ranges::max(targets);
  const bool gives_ptx = target != architecture;
  if (gives_ptx) {
    api.image_size = api.ptx_size;
    api.image = api.ptx;
  }
  // Hopper's instructions for its tensor cores need a target that no other architecture runs.
  const char* suffix = architecture == 90 && !gives_ptx ? "a" : "";
  int major = 0;
  int minor = 0;
  api.version(&major, &minor);
  return Compiler({
      .api = api,
      .dialect = kernel::Dialect::Cuda,
      .version = fmt::format("nvrtc {}.{}", major, minor),
      .options = {fmt::format("--gpu-architecture={}_{}{}", gives_ptx ? "compute" : "sm", target, suffix),
                  "--std=c++17", "--disable-warnings"},
      .no_contraction = "--fmad=false",
      .refusal = {},
      .lean_options = std::pair(major, minor) >= std::pair(12, 4) ? std::vector<std::string>{"--minimal"}
                                                                  : std::vector<std::string>{},
      .is_slow_to_start = major >= kOldest,
  });
}

}  // namespace phalanx::backend::cuda_hip
