// NVRTC and hipRTC. Undefined behaviour in a kernel that they compiled stops the process.
#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <map>
#include <vector>

#include <fmt/format.h>

#include "support/fake_gpu/fake.hpp"
#include "support/fake_gpu/machine.hpp"

namespace phalanx::testing::fake {
namespace {

constexpr int kBadOption = 5;
constexpr int kDidNotCompile = 6;
constexpr std::array kNvidiaTargets{75, 90};
constexpr std::array kAmdTargets{"amdgcn-amd-amdhsa--gfx90a", "amdgcn-amd-amdhsa--gfx1100"};

// What no macro can say: conversions and waits in PTX, and shared memory whose size the launch gives.
// Without the overloads for maxima in PTX, their templates serve.
constexpr const char* kRewrite =
    R"sed(sed -E -e 's/asm\("cvt(\.rn)?\.(\w+)\.(\w+) .*"=."\((\w+)\) : "."\((\w+)\)\)/\4 = ptx::\2_\3(\5)/')sed"
    R"sed( -e '/asm( volatile)?\("(griddepcontrol|max\.NaN|min\.NaN)/d')sed"
    R"sed( -e 's/extern __shared__ (\w+) (\w+)\[\]/\1* \2 = (\1*)fake::machine->shared/')sed";
constexpr const char* kCompile =
    "c++ -x c++ - -std=c++17 -w -pipe -shared -fPIC -fno-gnu-unique -ffp-contract=off "
    "-fsanitize=undefined,float-cast-overflow -fsanitize-undefined-trap-on-error";

struct Program {
  std::string source;
  std::vector<std::string> names;
  std::map<std::string, std::string> symbols;
  std::string log;
  std::string image;
};

Program& program(void* handle) { return *static_cast<Program*>(handle); }

std::string take_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes(std::istreambuf_iterator<char>(file), {});
  std::remove(path.c_str());
  return bytes;
}

/// The source, and a list of its kernels: those that were named, or else the library's own.
std::string host_source(const Program& of) {
  const std::string body = of.source.substr(std::min(of.source.find("__global__"), of.source.size()));
  const bool cooperates = std::ranges::any_of(std::array{"__syncthreads", "shuffle", "__shfl"},
                                              [&](const char* word) { return body.find(word) != body.npos; });
  std::vector<std::string> names = of.names;
  if (const std::size_t at = body.find("phalanx_"); names.empty() && at != body.npos)
    names.push_back(body.substr(at, body.find('(', at) - at));
  const bool is_split = of.source.find("kPartBytes") != std::string::npos;
  std::string text = fmt::format("{}{}{}\nfake::Kernel fake_kernels[] = {{", shim(),
                                 is_split ? split_shim() : "", of.source);
  for (const std::string& name : names) text += fmt::format("fake::describe<&{}>({}), ", name, cooperates);
  return text + "{}};\n";
}

int build(Program& of, const std::string& definition) {
  const std::string source = temporary_file();
  const std::string library = temporary_file();
  const std::string log = temporary_file();
  std::ofstream(source) << host_source(of);
  const int status = std::system(
      fmt::format("{} '{}' | {} {} -o '{}' 2>'{}'", kRewrite, source, kCompile, definition, library, log)
          .c_str());
  std::remove(source.c_str());
  of.log = take_file(log);
  const std::string bytes = take_file(library);
  if (status != 0) return kDidNotCompile;
  const auto size = static_cast<std::streamsize>(bytes.size());
  of.image = std::string(reinterpret_cast<const char*>(&size), sizeof size) + bytes;
  if (of.names.empty()) return 0;
  void* module = load_image(of.image.data());
  for (std::size_t i = 0; i < of.names.size(); ++i) {
    Dl_info found{};
    if (dladdr(kernels_of(module)[i].address, &found) != 0 && found.dli_sname != nullptr)
      of.symbols[of.names[i]] = found.dli_sname;
  }
  dlclose(module);
  return 0;
}

int give(const std::string& bytes, std::size_t* size) { return *size = bytes.size(), 0; }
int give(const std::string& bytes, char* to) { return bytes.copy(to, bytes.size()), 0; }

struct Rtc {
  static int create(void** made, const char* source, const char* /*file*/, int /*headers*/,
                    const char* const* /*texts*/, const char* const* /*names*/) {
    *made = new Program{source, {}, {}, {}, {}};
    return 0;
  }
  static int destroy(void** handle) { return delete &program(*handle), 0; }
  static int add_name(void* handle, const char* name) { return program(handle).names.emplace_back(name), 0; }

  static int compile(void* handle, int /*count*/, const char* const* options) {
    const std::string_view option = options[0];
    const std::string target(option.substr(option.find_last_of("=_") + 1));
    if (is_amd) {
      // So does hipRTC.
      if (std::ranges::count(kAmdTargets, "amdgcn-amd-amdhsa--" + target) == 0) std::abort();
      return build(program(handle), "-DFAKE_HIP");
    }
    if (std::ranges::count(kNvidiaTargets, std::stoi(target)) != 0)
      return build(program(handle), fmt::format("-D__CUDA_ARCH__={}0", std::stoi(target)));
    program(handle).log = "invalid value for --gpu-architecture\n";
    return kBadOption;
  }

  static int symbol_of(void* handle, const char* name, const char** symbol) {
    if (!program(handle).symbols.contains(name)) return kInvalidValue;
    *symbol = program(handle).symbols[name].c_str();
    return 0;
  }
  static int log_size(void* handle, std::size_t* size) { return give(program(handle).log, size); }
  static int log(void* handle, char* to) { return give(program(handle).log, to); }
  static int image_size(void* handle, std::size_t* size) { return give(program(handle).image, size); }
  static int image(void* handle, char* to) { return give(program(handle).image, to); }
  static constexpr auto ptx_size = image_size;
  static constexpr auto ptx = image;

  // No real release has this number, so no cache can confuse the two.
  static int version(int* major, int* minor) { return *major = *minor = 0; }
  static int target_count(int* count) { return *count = kNvidiaTargets.size(), 0; }
  static int targets(int* to) { return std::ranges::copy(kNvidiaTargets, to), 0; }
};

struct Comgr {
  static int target_count(std::size_t* count) { return *count = kAmdTargets.size(), 0; }
  static int target(std::size_t i, const char** name) { return *name = kAmdTargets.at(i), 0; }
};

}  // namespace

namespace rtc {
using Served = Rtc;
PHALANX_COMPILER_FUNCTIONS(PHALANX_SERVE_BOTH)
PHALANX_NVRTC_FUNCTIONS(PHALANX_SERVE)
}  // namespace rtc

namespace comgr {
using Served = Comgr;
PHALANX_COMGR_FUNCTIONS(PHALANX_SERVE)
}  // namespace comgr

}  // namespace phalanx::testing::fake
