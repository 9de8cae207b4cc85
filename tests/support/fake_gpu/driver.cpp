// The CUDA driver and the HIP runtime: their devices, modules and launches.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <map>
#include <thread>
#include <vector>

#include "support/fake_gpu/fake.hpp"
#include "support/fake_gpu/machine.hpp"
#include "support/fake_gpu/memory.hpp"
#include "support/fake_gpu/streams.hpp"

namespace phalanx::testing::fake {
namespace {

constexpr int kBadPtx = 218;
constexpr int kNotFound = 500;

/// The address of a device's ordinal serves as its context.
std::array devices{0, 1, 2, 3};
/// It has no destructor, since the thread that exits still makes calls after its own objects are destroyed.
thread_local std::array<void*, 64> contexts;
thread_local std::size_t context_depth = 0;
thread_local int hip_device = 0;

std::map<void*, int> allowed_shared;
int loaded_modules = 0;
std::map<void*, void*> module_of;

std::string architecture() { return setting("FAKE_GPU_ARCHITECTURE", is_amd ? "gfx90a" : "90"); }

int attribute(Attribute which) {
  switch (which) {
    case Attribute::Lanes: return is_amd && architecture().starts_with("gfx9") ? 64 : 32;
    case Attribute::Processors: return 4;
    case Attribute::Integrated: return 0;
    case Attribute::ThreadsZ: return is_amd ? 1024 : 64;
    case Attribute::GroupsX: return 0x7fffffff;
    case Attribute::GroupsY:
    case Attribute::GroupsZ: return 65535;
    case Attribute::FixedShared: return (is_amd ? 64 : 48) << 10;
    case Attribute::AllShared: return (architecture() == "90" ? 227 : 64) << 10;
    default: return 1024;
  }
}

template <class T, class Value>
int give(T* to, Value value) {
  *to = static_cast<T>(value);
  return 0;
}

std::chrono::milliseconds shutdown_time() {
  return std::chrono::milliseconds(setting("FAKE_GPU_SHUTDOWN_MS", 0));
}

void shut_down() {
  {
    const std::scoped_lock lock(mutex);
    is_shut_down = true;
  }
  std::this_thread::sleep_for(shutdown_time());
}

struct Served : MemoryFunctions, StreamFunctions {
  static int init(unsigned /*flags*/) {
    if (shutdown_time().count() > 0) std::atexit(shut_down);
    // The shutdown does not wait for the start.
    mutex.unlock();
    std::this_thread::sleep_for(std::chrono::milliseconds(setting("FAKE_GPU_START_MS", 0)));
    mutex.lock();
    return setting("FAKE_GPU_DEVICES", 1) == 0 ? kNoDevice : 0;
  }
  static int version(int* to) { return give(to, setting("FAKE_GPU_RELEASE", is_amd ? 60'300'000 : 13'000)); }
  static int error_string(int /*status*/, const char** to) { return give(to, "a fake failure"); }
  static int clear_error() { return 0; }

  static int device_count(int* to) { return give(to, setting("FAKE_GPU_DEVICES", 1)); }
  static int device_get(int* to, int ordinal) { return give(to, ordinal); }
  static int device_name(char* to, int size, int /*device*/) {
    return std::snprintf(to, size, "Fake GPU") < 0;
  }
  static int device_uuid(Uuid* to, int /*device*/) {
    *to = {};
    setting("FAKE_GPU_CARD", "").copy(to->bytes.data(), to->bytes.size());
    return 0;
  }
  static int device_bus(char* to, int size, int device) {
    return std::snprintf(to, size, "0000:%02x:00.0", device) < 0;
  }
  static int device_attribute(int* to, int code, int /*device*/) {
#define PHALANX_ROW(name, nvidia_name, nvidia, amd_name, amd) \
  if (code == (is_amd ? (amd) : (nvidia))) return give(to, attribute(Attribute::name));
    PHALANX_DEVICE_ATTRIBUTES(PHALANX_ROW)
#undef PHALANX_ROW
    if (!is_amd && code == kHasPaging) return give(to, setting("FAKE_GPU_PAGING", 1));
    if (is_amd || (code != kMajor && code != kMinor)) return kInvalidValue;
    return give(to, code == kMajor ? std::stoi(architecture()) / 10 : std::stoi(architecture()) % 10);
  }
  static int device_properties(HipProperties* to, int /*device*/) {
    *to = {};
    (architecture() + ":sramecc+:xnack-").copy(to->architecture.data(), to->architecture.size() - 1);
    return 0;
  }

  static int context_retain(void** to, int device) {
    return give(to, &devices.at(static_cast<std::size_t>(device)));
  }
  static int context_push(void* context) { return contexts.at(context_depth++) = context, 0; }
  static int context_pop(void** to) {
    if (context_depth == 0) return kNoContext;
    *to = contexts.at(--context_depth);
    return 0;
  }
  static int current_device(int* to) { return give(to, hip_device); }
  static int set_device(int ordinal) { return give(&hip_device, ordinal); }

  static int module_load(void** to, const void* image) {
    if (own_device() == nullptr) return kNoContext;
    ++loaded_modules;
    return give(to, load_image(image));
  }
  static int module_load_with(void** /*to*/, const void* /*image*/, unsigned count, int* options,
                              void** values) {
    const auto value = [&](int option) {
      return values[std::find(options, options + count, option) - options];
    };
    std::snprintf(static_cast<char*>(value(kLog)), reinterpret_cast<std::size_t>(value(kLogSize)),
                  "PTX is not faked");
    return kBadPtx;
  }
  static int module_unload(void* module) {
    if (own_device() == nullptr) std::abort();
    if (spoil_captures()) return kNotInCapture;
    access_from_host({module, 1, true});
    --loaded_modules;
    return dlclose(module);
  }
  static int module_function(void** to, void* module, const char* symbol) {
    for (const HostKernel* kernel = kernels_of(module); kernel->address != nullptr; ++kernel) {
      if (kernel->address != dlsym(module, symbol)) continue;
      *to = const_cast<HostKernel*>(kernel);
      module_of[*to] = module;
      return give(&allowed_shared[*to], attribute(Attribute::FixedShared));
    }
    return kNotFound;
  }
  static int function_attribute(int* to, int which, void* /*kernel*/) {
    return give(to, which == kOwnThreads ? 512 : 0);
  }
  static int function_set(void* kernel, int which, int value) {
    return which == kAllowedShared ? give(&allowed_shared[kernel], value) : kInvalidValue;
  }
  static int parameter_info(void* kernel, std::size_t i, std::size_t* /*offset*/, std::size_t* bytes) {
    *bytes = static_cast<HostKernel*>(kernel)->parameter_bytes[i];
    return *bytes == 0 ? kInvalidValue : 0;
  }

  static int launch(void* kernel, unsigned groups_x, unsigned groups_y, unsigned groups_z, unsigned x,
                    unsigned y, unsigned z, unsigned shared_bytes, void* stream, void** arguments,
                    void** /*extra*/) {
    if (groups_x == 0 || x * y * z > 1024 || static_cast<int>(shared_bytes) > allowed_shared[kernel])
      return kInvalidValue;
    const HostKernel& code = *static_cast<HostKernel*>(kernel);
    std::vector<std::string> values;
    std::vector<Access> accesses{{module_of[kernel], 1, false}};
    for (std::size_t i = 0; code.parameter_bytes[i] != 0; ++i) {
      values.emplace_back(static_cast<const char*>(arguments[i]), code.parameter_bytes[i]);
      // Nothing tells what a kernel touches, so it counts as writing where its arguments point.
      void* address = nullptr;
      if (code.parameter_bytes[i] == sizeof address) std::memcpy(&address, arguments[i], sizeof address);
      if (is_on_device(address, 1)) accesses.push_back({address, 1, true});
    }
    return enqueue(stream, accesses, [=, &code, lanes = attribute(Attribute::Lanes)]() mutable {
      std::vector<void*> pointers;
      for (std::string& value : values) pointers.push_back(value.data());
      run_kernel(code, {groups_x, groups_y, groups_z}, {x, y, z}, lanes, shared_bytes, pointers.data());
    });
  }

  static int launch_with(const LaunchConfig* config, void* kernel, void** arguments, void** extra) {
    const auto [groups, threads, shared_bytes, stream, options, count] = *config;
    if (count != 1 || options->which != kMayStartEarly) return kInvalidValue;
    return launch(kernel, groups[0], groups[1], groups[2], threads[0], threads[1], threads[2], shared_bytes,
                  stream, arguments, extra);
  }
};

}  // namespace

const void* own_device() {
  if (is_amd) return &devices.at(static_cast<std::size_t>(hip_device));
  return context_depth == 0 ? nullptr : contexts.at(context_depth - 1);
}

PHALANX_DRIVER_FUNCTIONS(PHALANX_SERVE_BOTH)
PHALANX_CUDA_FUNCTIONS(PHALANX_SERVE)
PHALANX_NEWER_CUDA_FUNCTIONS(PHALANX_SERVE)
PHALANX_HIP_FUNCTIONS(PHALANX_SERVE)
PHALANX_EXPORT(fake_loaded_modules, (), [] { return loaded_modules; })

}  // namespace phalanx::testing::fake
