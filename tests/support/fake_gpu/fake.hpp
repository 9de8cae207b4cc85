// A library that stands in for the drivers, compilers and BLAS libraries of both NVIDIA and AMD. Its memory
// is the host's, its compiler is the host's `c++`, and it runs kernels on the calling thread. It refuses
// calls that a real driver would, and reads these variables at each call:
//
//   FAKE_GPU_FAIL          "SYMBOL=STATUS": that function does nothing, and returns the status
//   FAKE_GPU_DEVICES       how many there are
//   FAKE_GPU_RELEASE       of the driver, in the vendor's numbering
//   FAKE_GPU_ARCHITECTURE  such as 90 or gfx90a
//   FAKE_GPU_MEMORY        in bytes
#pragma once

#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <string>
#include <string_view>

#include "backend/cuda_hip/blas_api.hpp"
#include "support/export.hpp"

namespace phalanx::testing::fake {

using namespace backend::cuda_hip;

inline std::recursive_mutex mutex;
/// Whether the present call came by one of AMD's names.
inline bool is_amd = false;

inline std::string setting(const char* name, const std::string& otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr && *text != '\0' ? text : otherwise;
}

inline std::int64_t setting(const char* name, std::int64_t otherwise) {
  return std::stoll(setting(name, std::to_string(otherwise)));
}

/// Whether the calling thread has made the device of this stream current.
bool is_current(void* stream);

template <class Function, class... Arguments>
int serve(std::string_view symbol, Function function, Arguments... arguments) {
  const std::scoped_lock lock(mutex);
  const std::string failure = setting("FAKE_GPU_FAIL", "");
  if (failure.starts_with(std::string(symbol) + "=")) return std::stoi(failure.substr(symbol.size() + 1));
  is_amd = !symbol.starts_with("cu") && !symbol.starts_with("nv");
  return function(arguments...);
}

}  // namespace phalanx::testing::fake

/// Rows that export the static member `name` of the class `Served`: from a table of one vendor, and of both.
#define PHALANX_SERVE(name, symbol, parameters) \
  PHALANX_EXPORT(symbol, parameters, [](auto... given) { return serve(#symbol, Served::name, given...); })
#define PHALANX_SERVE_BOTH(name, nvidia, amd, parameters) \
  PHALANX_SERVE(name, nvidia, parameters) PHALANX_SERVE(name, amd, parameters)
