// Devices of the CUDA and ROCm backend that need no GPU.
#pragma once

#include <cstdlib>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backend/cuda_hip/cuda_backend.hpp"
#include "backend/interop.hpp"
#include "core/settings.hpp"

namespace phalanx::testing {

/// Environment variables, which are put back at the end.
class Variables {
 public:
  Variables() = default;
  Variables(const Variables&) = delete;
  Variables& operator=(const Variables&) = delete;
  ~Variables() {
    for (const auto& [name, value] : before_) value ? setenv(name, value->c_str(), 1) : unsetenv(name);
  }

  void set(const char* name, const std::string& value) {
    before_.emplace_front(name, core::environment(name));
    setenv(name, value.c_str(), 1);
  }

 private:
  std::deque<std::pair<const char*, std::optional<std::string>>> before_;
};

/// The first device of support/fake_gpu, under one vendor's names.
class FakeDevice {
 public:
  explicit FakeDevice(const backend::cuda_hip::Vendor& chosen, const char* release = "") : vendor(chosen) {
    for (const char* name : {"PHALANX_CUDA_LIBRARY", "PHALANX_NVRTC_LIBRARY", "PHALANX_HIP_LIBRARY",
                             "PHALANX_HIPRTC_LIBRARY", "PHALANX_CUBLASLT_LIBRARY", "PHALANX_HIPBLAS_LIBRARY"})
      variables.set(name, PHALANX_FAKE_GPU);
    variables.set("PHALANX_CACHE_DIR", "off");
    variables.set("FAKE_GPU_RELEASE", release);
    driver.emplace(vendor);
    reopen();
  }
  ~FakeDevice() {
    for (const backend::Handle memory : allocations_) backend->free(memory);
  }

  void reopen() {
    if (backend) backend->interop()->finish();
    backend = backend::cuda_hip::open_on(*driver, 0);
  }

  template <class T>
  backend::Handle copy_in(const std::vector<T>& values) {
    const backend::Handle memory = allocations_.emplace_back(backend->allocate(values.size() * sizeof(T)));
    backend->upload(memory, 0, std::as_bytes(std::span(values)));
    return memory;
  }

  template <class T>
  std::vector<T> copy_out(backend::Handle memory, std::size_t count) {
    std::vector<T> values(count);
    backend->download(std::as_writable_bytes(std::span(values)), memory, 0);
    return values;
  }

  /// Calls one of the functions by which the fake tells its state.
  template <class... Arguments>
  static int ask(const char* symbol, Arguments... arguments) {
    int (*function)(Arguments...) = nullptr;
    core::Library({"PHALANX_CUDA_LIBRARY", {}, {}, {}}).bind(function, symbol);
    return function(arguments...);
  }

  /// From now on only the `nth` call of a function of the driver gives `status`, or with 0, every call.
  void fail(const char* symbol, int status, int nth = 0) {
    heal();
    variables.set("FAKE_GPU_FAIL",
                  symbol + ("=" + std::to_string(status)) + (nth == 0 ? "" : "@" + std::to_string(nth)));
  }
  void heal() {
    variables.set("FAKE_GPU_FAIL", "");
    (void)driver->device(0);  // Only in a call does the fake notice.
  }

  Variables variables;
  backend::cuda_hip::Vendor vendor;
  std::optional<backend::cuda_hip::Driver> driver;
  std::unique_ptr<backend::Backend> backend;

 private:
  std::vector<backend::Handle> allocations_;
};

}  // namespace phalanx::testing
