// The CUDA driver and the HIP runtime. Work is done at once, but a stream says so only when asked twice.
#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <deque>
#include <map>
#include <utility>
#include <vector>

#include "support/fake_gpu/fake.hpp"
#include "support/fake_gpu/machine.hpp"

namespace phalanx::testing::fake {
namespace {

constexpr int kNoContext = 201;
constexpr int kBadPtx = 218;
constexpr int kNotFound = 500;

struct Device {
  int ordinal = 0;
  bool busy = false;
  void* recorded = nullptr;  ///< The stream in which its event was last recorded.
};

/// A device serves as its own context, stream and events.
std::array<Device, 4> devices{{{0}, {1}, {2}, {3}}};
thread_local std::vector<void*> contexts;
thread_local int hip_device = 0;

std::map<Address, std::size_t> allocations;
std::size_t used_bytes = 0;
std::map<void*, int> allowed_shared;
int loaded_modules = 0;
/// Which stream was made to wait for which, oldest first. -1 stands for the host, or for all streams.
std::deque<std::array<std::intptr_t, 2>> waits;

Device* current() {
  if (is_amd) return &devices.at(static_cast<std::size_t>(hip_device));
  return contexts.empty() ? nullptr : static_cast<Device*>(contexts.back());
}

std::string architecture() { return setting("FAKE_GPU_ARCHITECTURE", is_amd ? "gfx90a" : "90"); }
std::size_t total_bytes() {
  return static_cast<std::size_t>(setting("FAKE_GPU_MEMORY", std::int64_t{4} << 30));
}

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
    case Attribute::AllShared: return 100 << 10;
    default: return 1024;
  }
}

template <class T, class Value>
int give(T* to, Value value) {
  *to = static_cast<T>(value);
  return 0;
}

bool is_allocated(Address first, std::size_t bytes) {
  const auto after = allocations.upper_bound(first);
  if (after == allocations.begin()) return false;
  const auto [start, size] = *std::prev(after);
  return static_cast<std::size_t>(first) + bytes <= static_cast<std::size_t>(start) + size;
}

int note_wait(std::intptr_t waiting, std::intptr_t awaited) {
  if (current() == nullptr) return kNoContext;
  waits.push_back({waiting, awaited});
  return 0;
}

int transfer(void* to, const void* from, Address on_device, std::size_t bytes, void* stream) {
  if (!is_current(stream)) return kNoContext;
  if (!is_allocated(on_device, bytes)) return kInvalidValue;
  std::memcpy(to, from, bytes);
  return 0;
}

struct Served {
  static int init(unsigned /*flags*/) { return setting("FAKE_GPU_DEVICES", 1) == 0 ? kNoDevice : 0; }
  static int version(int* to) { return give(to, setting("FAKE_GPU_RELEASE", is_amd ? 60'300'000 : 13'000)); }
  static int error_string(int /*status*/, const char** to) { return give(to, "a fake failure"); }
  static int clear_error() { return 0; }

  static int device_count(int* to) { return give(to, setting("FAKE_GPU_DEVICES", 1)); }
  static int device_get(int* to, int ordinal) { return give(to, ordinal); }
  static int device_name(char* to, int size, int /*device*/) {
    return std::snprintf(to, size, "Fake GPU") < 0;
  }
  static int device_memory(std::size_t* to, int /*device*/) { return give(to, total_bytes()); }
  static int device_attribute(int* to, int code, int /*device*/) {
#define PHALANX_ROW(name, nvidia_name, nvidia, amd_name, amd) \
  if (code == (is_amd ? (amd) : (nvidia))) return give(to, attribute(Attribute::name));
    PHALANX_DEVICE_ATTRIBUTES(PHALANX_ROW)
#undef PHALANX_ROW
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
  static int context_push(void* context) { return contexts.push_back(context), 0; }
  static int context_pop(void** to) {
    if (contexts.empty()) return kNoContext;
    *to = contexts.back();
    contexts.pop_back();
    return 0;
  }
  static int current_device(int* to) { return give(to, hip_device); }
  static int set_device(int ordinal) { return give(&hip_device, ordinal); }

  static int memory_info(std::size_t* free, std::size_t* total) {
    return current() == nullptr ? kNoContext
                                : give(free, total_bytes() - used_bytes) + give(total, total_bytes());
  }
  static int allocate(Address* to, std::size_t bytes) {
    if (current() == nullptr) return kNoContext;
    void* memory = nullptr;
    if (bytes > total_bytes() - used_bytes || posix_memalign(&memory, 256, bytes) != 0) return kOutOfMemory;
    std::memset(memory, 0xcd, std::min<std::size_t>(bytes, 4096));
    used_bytes += bytes;
    *to = Address{reinterpret_cast<std::uintptr_t>(memory)};
    allocations[*to] = bytes;
    return 0;
  }
  static int free(Address memory) {
    const auto found = allocations.extract(memory);
    if (found.empty()) return kInvalidValue;
    used_bytes -= found.mapped();
    std::free(reinterpret_cast<void*>(memory));
    return 0;
  }
  static int pointer_attribute(void* to, int which, Address address) {
    return which == kHomeDevice && is_allocated(address, 1) ? give(static_cast<int*>(to), 0) : kInvalidValue;
  }
  static int upload(Address to, const void* from, std::size_t bytes, void* stream) {
    return transfer(reinterpret_cast<void*>(to), from, to, bytes, stream);
  }
  static int download(void* to, Address from, std::size_t bytes, void* stream) {
    return transfer(to, reinterpret_cast<void*>(from), from, bytes, stream);
  }
  static int copy(Address to, Address from, std::size_t bytes, void* stream) {
    return is_allocated(from, bytes) ? upload(to, reinterpret_cast<void*>(from), bytes, stream) : kInvalidValue;
  }

  static int stream_create(void** to, unsigned /*flags*/) {
    return current() == nullptr ? kNoContext : give(to, current());
  }
  static int stream_query(void* stream) {
    return std::exchange(static_cast<Device*>(stream)->busy, false) ? kNotReady : 0;
  }
  static int stream_synchronize(void* stream) { return give(&static_cast<Device*>(stream)->busy, false); }
  static int stream_wait(void* stream, void* event, unsigned /*flags*/) {
    return note_wait(reinterpret_cast<std::intptr_t>(stream),
                     reinterpret_cast<std::intptr_t>(static_cast<Device*>(event)->recorded));
  }
  static int synchronize() { return note_wait(-1, -1); }
  static constexpr auto event_create = stream_create;
  static int event_record(void* event, void* stream) {
    return event == current() ? give(&current()->recorded, stream) : kInvalidValue;
  }
  static constexpr auto event_query = stream_query;
  static int event_destroy(void* /*event*/) { return 0; }

  static int module_load(void** to, const void* image) {
    if (current() == nullptr) return kNoContext;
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
    if (current() == nullptr || current()->busy) std::abort();
    --loaded_modules;
    return dlclose(module);
  }
  static int module_function(void** to, void* module, const char* symbol) {
    for (const HostKernel* kernel = kernels_of(module); kernel->address != nullptr; ++kernel) {
      if (kernel->address != dlsym(module, symbol)) continue;
      *to = const_cast<HostKernel*>(kernel);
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
    if (!is_current(stream)) return kNoContext;
    if (groups_x == 0 || x * y * z > 1024 || static_cast<int>(shared_bytes) > allowed_shared[kernel])
      return kInvalidValue;
    run_kernel(*static_cast<HostKernel*>(kernel), {groups_x, groups_y, groups_z}, {x, y, z},
               attribute(Attribute::Lanes), shared_bytes, arguments);
    return give(&current()->busy, true);
  }
};

}  // namespace

bool is_current(void* stream) { return stream != nullptr && stream == current(); }

PHALANX_DRIVER_FUNCTIONS(PHALANX_SERVE_BOTH)
PHALANX_CUDA_FUNCTIONS(PHALANX_SERVE)
PHALANX_NEWER_CUDA_FUNCTIONS(PHALANX_SERVE)
PHALANX_HIP_FUNCTIONS(PHALANX_SERVE)
PHALANX_EXPORT(fake_loaded_modules, (), [] { return loaded_modules; })
PHALANX_EXPORT(fake_take_wait, (std::intptr_t*), [](std::intptr_t* streams) {
  if (waits.empty()) return 0;
  std::ranges::copy(waits.front(), streams);
  waits.pop_front();
  return 1;
})

}  // namespace phalanx::testing::fake
