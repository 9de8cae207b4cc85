// The HIP runtime. Its statuses and flags are those of CUDA; its attributes and its current device are not.
#include "support/hip_on_cuda/runtime.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

namespace phalanx::testing::hip_on_cuda {
namespace {

thread_local int current_ordinal = 0;

void* context_of(int ordinal) {
  static std::mutex mutex;
  static auto& contexts = *new std::map<int, void*>;
  const std::scoped_lock lock(mutex);
  void*& context = contexts[ordinal];
  if (context == nullptr) cuda().call(cuda().context_retain, &context, cuda().device(ordinal));
  return context;
}

DriverApi translate() {
  DriverApi hip = cuda();
  hip.version.address = [](int* release) { return *release = 60'300'000, 0; };
  hip.clear_error.address = [] { return 0; };
  hip.current_device.address = [](int* ordinal) { return *ordinal = current_ordinal, 0; };
  hip.set_device.address = [](int ordinal) {
    (void)context_of(ordinal);
    current_ordinal = ordinal;
    return 0;
  };
  hip.device_attribute.address = [](int* value, int code, int device) {
    const auto found = std::ranges::find(kAmd.attributes, code);
    if (found == kAmd.attributes.end()) return kInvalidValue;
    return cuda().device_attribute(value, kNvidia.attributes[found - kAmd.attributes.begin()], device);
  };
  hip.device_properties.address = [](HipProperties* properties, int ordinal) {
    *properties = {};
    fmt::format_to(properties->architecture.data(), "sm_{}{}:xnack-", cuda().attribute(ordinal, kMajor),
                   cuda().attribute(ordinal, kMinor));
    return 0;
  };
  hip.launch.address = [](void* kernel, unsigned groups_x, unsigned groups_y, unsigned groups_z, unsigned x,
                          auto... rest) {
    if (std::uint64_t{groups_x} * x >> 32U != 0) return kInvalidValue;
    return cuda().launch(kernel, groups_x, groups_y, groups_z, x, rest...);
  };
  return hip;
}

const DriverApi& hip() {
  static const DriverApi api = translate();
  return api;
}

}  // namespace

const Driver& cuda() {
  static const Driver driver(kNvidia);
  return driver;
}

int on_device(const std::function<int()>& call) noexcept {
  int status = kNoDevice;
  bool pushed = false;
  try {
    // Not `Driver::call`. This library's own exit comes while the program still waits for its work.
    status = cuda().context_push(context_of(current_ordinal));
    pushed = status == 0;
    if (pushed) status = call();
  } catch (const DriverError& error) {
    status = error.code;
  } catch (const core::LibraryError& error) {
    fmt::print(stderr, "hip_on_cuda: {}\n", error.what());
  }
  if (void* popped = nullptr; pushed) cuda().context_pop(&popped);
  return status;
}

#define PHALANX_FORWARD(name, symbol, parameters) \
  PHALANX_EXPORT(symbol, parameters,              \
                 [](auto... given) { return on_device([&] { return hip().name(given...); }); })
#define PHALANX_FORWARD_AMD(name, nvidia, amd, parameters) PHALANX_FORWARD(name, amd, parameters)
PHALANX_DRIVER_FUNCTIONS(PHALANX_FORWARD_AMD)
PHALANX_HIP_FUNCTIONS(PHALANX_FORWARD)

}  // namespace phalanx::testing::hip_on_cuda
