// A library that stands in for the drivers, compilers and BLAS libraries of both NVIDIA and AMD. Its memory
// is the host's, its compiler is the host's `c++`, and it runs kernels on the calling thread. It refuses
// calls that a real driver would, and reads these variables at each call:
//
//   FAKE_GPU_FAIL          "SYMBOL=STATUS": that function does nothing, and returns the status.
//                          "SYMBOL=STATUS@N": only its Nth call from now on does
//   FAKE_GPU_INTERRUPT     a function whose next call meets a Ctrl-C. After a launch, no stream is then idle
//   FAKE_GPU_DEVICES       how many there are
//   FAKE_GPU_CARD          a name that processes on one card share
//   FAKE_GPU_RELEASE       of the driver, in the vendor's numbering
//   FAKE_GPU_ARCHITECTURE  such as 90 or gfx90a
//   FAKE_GPU_MEMORY        in bytes
//   FAKE_GPU_PAGING        0 for a device without virtual memory management
//   FAKE_GPU_START_MS      how long the driver takes to start
//   FAKE_GPU_SHUTDOWN_MS   how long the driver takes to shut down at exit. Any call from then on aborts
//
// Calls also come from threads in the background, and `getenv` can crash while another thread adds a
// variable. So a test that switches one beside such a thread sets it from the start, if only to "".
#pragma once

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "backend/cuda_hip/blas_api.hpp"
#include "support/export.hpp"

namespace phalanx::testing::fake {

using namespace backend::cuda_hip;

constexpr int kNoContext = 201;
constexpr int kNotInCapture = 900;

inline std::recursive_mutex mutex;
/// Whether the present call came by one of AMD's names.
inline bool is_amd = false;
inline bool is_shut_down = false;

inline std::string setting(const char* name, const std::string& otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr && *text != '\0' ? text : otherwise;
}

inline std::int64_t setting(const char* name, std::int64_t otherwise) {
  return std::stoll(setting(name, std::to_string(otherwise)));
}

/// Points to the ordinal of the calling thread's device, if it has one.
const void* own_device();

/// Whether the stream is of the current device. For work that cannot be captured, so it spoils a capture.
bool is_current(void* stream);

/// The status with which this call is to fail, if it is.
inline std::optional<int> planned_failure(std::string_view symbol) {
  static auto& plan = *new std::string;
  static int calls = 0;
  const std::string failure = setting("FAKE_GPU_FAIL", "");
  if (std::exchange(plan, failure) != failure) calls = 0;
  if (!failure.starts_with(std::string(symbol) + "=")) return std::nullopt;
  const std::size_t at = failure.find('@');
  if (at != std::string::npos && ++calls != std::stoi(failure.substr(at + 1))) return std::nullopt;
  return std::stoi(failure.substr(symbol.size() + 1));
}

/// Raises the planned Ctrl-C. True if this call is to find a stream busy.
inline bool is_held_up(std::string_view symbol) {
  static bool has_raised = false;
  static bool has_launched = false;
  const std::string interrupted = setting("FAKE_GPU_INTERRUPT", "");
  if (interrupted.empty()) return false;
  if (symbol == interrupted && !std::exchange(has_raised, true)) (void)std::raise(SIGINT);
  has_launched |= symbol.find("Launch") != std::string_view::npos;
  return has_launched && symbol.ends_with("StreamQuery");
}

template <class Function, class... Arguments>
int serve(std::string_view symbol, Function function, Arguments... arguments) {
  const std::scoped_lock lock(mutex);
  if (is_shut_down) {
    (void)std::fputs((std::string(symbol) + " was called after the shutdown began\n").c_str(), stderr);
    std::abort();
  }
  if (const auto status = planned_failure(symbol)) return *status;
  if (is_held_up(symbol)) return kNotReady;
  is_amd = !symbol.starts_with("cu") && !symbol.starts_with("nv");
  return function(arguments...);
}

}  // namespace phalanx::testing::fake

/// Rows that export the static member `name` of the class `Served`: from a table of one vendor, and of both.
#define PHALANX_SERVE(name, symbol, parameters) \
  PHALANX_EXPORT(symbol, parameters, [](auto... given) { return serve(#symbol, Served::name, given...); })
#define PHALANX_SERVE_BOTH(name, nvidia, amd, parameters) \
  PHALANX_SERVE(name, nvidia, parameters) PHALANX_SERVE(name, amd, parameters)
