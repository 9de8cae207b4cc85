// The library's way into the private parts of the public classes.
#pragma once

#include <memory>
#include <utility>

#include <phalanx/array.hpp>
#include <phalanx/device.hpp>

namespace phalanx::detail {

struct Access {
  /// The caller knows that the device exists.
  static Device device(Accelerator accelerator, int ordinal) { return {accelerator, ordinal}; }
  static Array array(std::shared_ptr<const View> view) { return Array(std::move(view)); }
  static const View& view(const Array& array) { return *array.view_; }
};

}  // namespace phalanx::detail
