#include "backend/cuda_hip/api.hpp"

#include <dlfcn.h>

#include <algorithm>

#include <fmt/format.h>

#include "core/library.hpp"
#include "core/settings.hpp"

namespace phalanx::backend::cuda {
namespace {

/// The releases whose interfaces match our declarations.
constexpr int kOldest = 12;
constexpr int kNewest = 13;

core::LibrarySearch toolkit_search(const char* variable, const char* stem, const char* package, int major) {
  core::LibrarySearch search{variable, {}, {}, {}};
  for (int version = std::clamp(major, kOldest, kNewest); version >= kOldest; --version) {
    search.names.push_back(fmt::format("lib{}.so.{}", stem, version));
    search.pip_folders.push_back(fmt::format("nvidia/cu{}/lib", version));
  }
  search.pip_folders.push_back(fmt::format("nvidia/{}/lib", package));
  if (const auto home = core::environment("CUDA_HOME")) search.extra_folders.push_back(*home + "/lib64");
  search.extra_folders.emplace_back("/usr/local/cuda/lib64");
  return search;
}

}  // namespace

#define PHALANX_ROW(function, ...) library.bind(api.function.address, api.function.name);

DriverApi load_driver() {
  const core::Library library({"PHALANX_CUDA_LIBRARY", {"libcuda.so.1"}, {}, {}});
  DriverApi api;
  PHALANX_DRIVER_FUNCTIONS(PHALANX_ROW)
  return api;
}

CompilerApi load_compiler(int major) {
  const core::Library library(toolkit_search("PHALANX_NVRTC_LIBRARY", "nvrtc", "cuda_nvrtc", major));
  CompilerApi api;
  PHALANX_COMPILER_FUNCTIONS(PHALANX_ROW)
  // NVRTC opens its companion by name alone, which fails outside the system's search path unless it is
  // loaded.
  int minor = 0;
  const auto file = core::Library::file_of(reinterpret_cast<const void*>(api.version.address));
  if (file && api.version(&major, &minor) == 0) {
    dlopen((file->parent_path() / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor)).c_str(), RTLD_NOW);
  }
  return api;
}

BlasApi load_blas(int major) {
  const core::Library library(toolkit_search("PHALANX_CUBLASLT_LIBRARY", "cublasLt", "cublas", major));
  BlasApi api;
  PHALANX_BLAS_FUNCTIONS(PHALANX_ROW)
  return api;
}

#undef PHALANX_ROW

}  // namespace phalanx::backend::cuda
