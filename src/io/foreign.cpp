// Arrays in other code's memory, and the memory of our own.
#include "io/foreign.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <phalanx/creation.hpp>

#include "core/dtypes.hpp"
#include "core/shapes.hpp"
#include "exec/context.hpp"
#include "exec/graph.hpp"
#include "exec/sharing.hpp"

namespace phalanx {
namespace {

/// Far more than any machine can address.
constexpr double kMostPositions = 0x1p55;

/// Whether each axis steps over all that the finer ones reach, as in every slice or transpose of a dense
/// array. Otherwise two indices may share a position. Broadcast axes are left to the checks of each view.
bool is_nested(const core::Layout& layout) {
  std::vector<std::pair<std::int64_t, std::int64_t>> axes;
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
    if (layout.strides[axis] != 0) axes.emplace_back(std::abs(layout.strides[axis]), layout.shape[axis]);
  }
  std::ranges::sort(axes);
  std::int64_t reach = 0;
  for (const auto& [stride, extent] : axes) {
    if (stride <= reach) return false;
    reach += stride * (extent - 1);
  }
  return true;
}

void check_memory(const void* data, DType dtype, const core::Layout& layout, Device device) {
  if (data == nullptr) throw BufferError("wrap: the address is null");
  if (!io::is_aligned(data, dtype, device))
    throw BufferError(fmt::format("wrap: the address {} is not aligned for {}", data, to_string(dtype)));
  const backend::Interop* interop = exec::interop(device);
  if (interop == nullptr) return;
  // A kernel that reached other memory would lose the device for the whole process.
  const core::Range range = layout.range();
  for (const std::int64_t position : {range.first, range.last}) {
    const void* element =
        static_cast<const std::byte*>(data) + (position * static_cast<std::int64_t>(itemsize(dtype)));
    if (!interop->holds(element))
      throw BufferError(
          fmt::format("wrap: the address {} is not in the memory of {}", element, to_string(device)));
  }
}

void require_sharing(std::string_view op, Device device) {
  if (!exec::can_share(device))
    throw BufferError(fmt::format("{}: {} cannot share its memory; make a copy", op, to_string(device)));
}

std::shared_ptr<const void> calling(std::function<void()> deleter) {
  return {nullptr, [deleter = std::move(deleter)](const void* /*nothing*/) {
            if (deleter) deleter();
          }};
}

}  // namespace

core::Layout io::foreign_layout(std::string_view op, const Shape& shape,
                                const std::optional<Shape>& strides) {
  core::check_shape(op, shape);
  core::Layout layout = core::Layout::dense(shape);
  if (strides && strides->size() != shape.size())
    throw ValueError(
        fmt::format("{}: strides {} do not fit shape {}", op, to_string(*strides), to_string(shape)));
  if (strides) layout.strides = *strides;
  double positions = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    // A stride that is never taken may be anything.
    if (shape[axis] == 1 || core::element_count(shape) == 0) layout.strides[axis] = 0;
    positions += std::abs(static_cast<double>(layout.strides[axis])) * static_cast<double>(shape[axis] - 1);
  }
  if (positions > kMostPositions) {
    throw ValueError(fmt::format("{}: shape {} with strides {} reaches past all memory", op, to_string(shape),
                                 to_string(layout.strides)));
  }
  return layout;
}

// The host aligns a complex number like its parts, and a GPU like the whole.
bool io::is_aligned(const void* data, DType dtype, Device device) {
  const DType unit = exec::context(device).traits.host_memory ? core::real_dtype(dtype) : dtype;
  return reinterpret_cast<std::uintptr_t>(data) % itemsize(unit) == 0;
}

bool io::is_read_only(const Array& x) {
  return x.size() > 0 && (exec::is_broadcast(x) || exec::is_read_only(x));
}

NativeMemory io::expose(const Array& x, std::optional<backend::Stream> consumer) {
  const core::Layout& layout = exec::layout_of(x);
  const Shape strides = layout.is_contiguous() ? core::Layout::dense(x.shape()).strides : layout.strides;
  if (x.size() == 0) return {nullptr, strides, false};
  return {exec::expose(x, consumer), strides, is_read_only(x)};
}

Array wrap(void* data, DType dtype, const Shape& shape, Device device, WrapOptions options) {
  const std::shared_ptr<const void> owner = calling(std::move(options.deleter));
  require_sharing("wrap", device);
  const core::Layout layout = io::foreign_layout("wrap", shape, options.strides);
  if (core::element_count(shape) == 0) return empty(shape, dtype, device);
  check_memory(data, dtype, layout, device);
  return exec::adopt(device, dtype, data, layout, options.read_only || !is_nested(layout), owner);
}

Array detail::wrap_host(const void* data, std::size_t count, DType dtype, const Shape& shape,
                        WrapOptions options) {
  // If the length is wrong, dropping this calls the deleter.
  Array result = wrap(const_cast<void*>(data), dtype, shape, Device("cpu"), std::move(options));
  if (std::cmp_not_equal(count, result.size()))
    throw LengthMismatch("wrap", result.size(), static_cast<std::int64_t>(count));
  return result;
}

NativeMemory native_memory(const Array& x) {
  require_sharing("native_memory", x.device());
  return io::expose(x, backend::Stream{nullptr});
}

void* native_stream(Device device) {
  const backend::Interop* interop = exec::interop(device);
  return interop != nullptr ? interop->stream() : nullptr;
}

}  // namespace phalanx
