// hipRTC, which needs no GPU. Its architectures are NVRTC's, such as sm_90.
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "backend/cuda_hip/nvidia.hpp"
#include "support/hip_on_cuda/runtime.hpp"

namespace phalanx::testing::hip_on_cuda {
namespace {

constexpr int kBadOption = 5;

/// What HIP has and CUDA C++ lacks.
constexpr std::string_view kDialect = R"ptx(#define __shfl(...) __shfl_sync(~0u, __VA_ARGS__)
#define __shfl_xor(...) __shfl_xor_sync(~0u, __VA_ARGS__)
#define _Float16 ForwardedHalf
struct _Float16 {
  unsigned short stored;
  _Float16() = default;
  __device__ explicit _Float16(float a) {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(stored) : "f"(a));
  }
  __device__ explicit operator float() const {
    float r;
    asm("cvt.f32.f16 %0, %1;" : "=f"(r) : "h"(stored));
    return r;
  }
};
#line 1
)ptx";

const CompilerApi& nvidia() {
  static const CompilerApi api = [] {
    int release = 13'000;
    try {
      release = cuda().release();
    } catch (const std::runtime_error&) {
      // Without a driver, any NVRTC will do.
    }
    return load_nvrtc(release);
  }();
  return api;
}

/// Empty for one that the backend is not known to pass.
std::string translate(const std::string& option) {
  constexpr std::string_view kTarget = "--offload-arch=";
  if (option.starts_with(kTarget)) return "--gpu-architecture=" + option.substr(kTarget.size());
  if (option == "-ffp-contract=off") return "--fmad=false";
  return option == "-std=c++17" || option == "-w" || option.starts_with("-I") ? option : "";
}

const CompilerApi& hiprtc() {
  static const CompilerApi api = [] {
    CompilerApi made = nvidia();
    made.create.address = [](void** program, const char* source, auto... rest) {
      return nvidia().create(program, (std::string(kDialect) + source).c_str(), rest...);
    };
    made.compile.address = [](void* program, int count, const char* const* options) {
      std::vector<std::string> texts(options, options + count);
      std::vector<const char*> words;
      for (std::string& text : texts) {
        text = translate(text);
        if (text.empty()) return kBadOption;
        words.push_back(text.c_str());
      }
      return nvidia().compile(program, count, words.data());
    };
    return made;
  }();
  return api;
}

/// The backend asks for these first, so a missing NVRTC throws core::LibraryError from here.
const std::vector<std::string>& architectures() {
  static const std::vector<std::string> names = [] {
    int count = 0;
    nvidia().target_count(&count);
    std::vector<int> targets(static_cast<std::size_t>(count));
    nvidia().targets(targets.data());
    std::vector<std::string> made;
    made.reserve(targets.size());
    for (const int target : targets) made.push_back(fmt::format("amdgcn-amd-amdhsa--sm_{}", target));
    return made;
  }();
  return names;
}

}  // namespace

#define PHALANX_ROW(name, nvidia, amd, parameters) \
  PHALANX_EXPORT(amd, parameters, [](auto... given) { return hiprtc().name(given...); })
PHALANX_COMPILER_FUNCTIONS(PHALANX_ROW)
#undef PHALANX_ROW

PHALANX_EXPORT(amd_comgr_get_isa_count, (std::size_t*),
               [](std::size_t* count) { return *count = architectures().size(), 0; })
PHALANX_EXPORT(amd_comgr_get_isa_name, (std::size_t, const char**),
               [](std::size_t i, const char** name) { return *name = architectures().at(i).c_str(), 0; })

}  // namespace phalanx::testing::hip_on_cuda
