// A fixture that runs a test on each device of PHALANX_TEST_DEVICES, and on simulated GPUs.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <phalanx/phalanx.hpp>

#include "support/simulated_gpu.hpp"

namespace phalanx::testing {

class OnEachDevice : public ::testing::TestWithParam<std::string> {
 protected:
  /// Skips a device that does not start, unless it was named.
  void SetUp() override;
  /// Gives the kernels that two of the simulations ran to NVRTC and hipRTC, where those are installed.
  void TearDown() override;

  [[nodiscard]] Array put(const Array& x) const;
  template <class T>
  [[nodiscard]] Array put(const std::vector<T>& values) const {
    return put(asarray(values));
  }
  /// Has every element `value`.
  [[nodiscard]] Array filled(const Shape& shape, Scalar value, DType dtype = DType::Int32) const {
    return put(full(shape, value, dtype));
  }
  [[nodiscard]] exec::Context& context() const;
  [[nodiscard]] bool on_cpu() const { return context().traits.host_memory; }

  /// Null on a real device. Kernels and arrays must die before it does.
  std::unique_ptr<Simulation> simulation;

 private:
  DeviceScope host_{"cpu"};
  std::optional<Device> device_;
};

/// For a suite that leaves the simulated GPUs out.
std::vector<std::string> real_device_names();
std::string name_of_test(const ::testing::TestParamInfo<std::string>& device);

/// `function(i)` for each i below `count`.
template <class Function>
auto tabulate(int count, const Function& function) {
  std::vector<decltype(function(0))> values;
  for (int i = 0; i < count; ++i) values.push_back(function(i));
  return values;
}

inline std::vector<int> ints(const Array& x) { return x.to_vector<int>(); }

template <class Error>
auto throws(const std::string& text) {
  return ::testing::ThrowsMessage<Error>(::testing::HasSubstr(text));
}

}  // namespace phalanx::testing
