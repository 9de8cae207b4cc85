// Taking other code's memory in, and giving ours out. Each function takes the device's lock.
#pragma once

#include <memory>
#include <optional>

#include <phalanx/array.hpp>

#include "backend/interop.hpp"
#include "core/layout.hpp"

namespace phalanx::exec {

/// Null for the CPU, whose memory is shared without one, and for a GPU that cannot share.
[[nodiscard]] backend::Interop* interop(Device device);
[[nodiscard]] bool can_share(Device device);

/// An array at the positions of `layout`, which has elements, counted from `data`, which is aligned for
/// `dtype`. It holds `owner` until its last view is gone and the device is done with the memory.
[[nodiscard]] Array adopt(Device device, DType dtype, void* data, core::Layout layout, bool read_only,
                          std::shared_ptr<const void> owner);

/// Gives the address of the element at index 0, where `x` lies with its own strides. It has elements, and is
/// shared while the result lives. Later work of the stream `consumer`, if one is given, finds the values.
[[nodiscard]] std::shared_ptr<void> expose(const Array& x, std::optional<backend::Stream> consumer);

/// While the result lives, `x` is neither moved nor spilled, if it is on the device now.
[[nodiscard]] std::shared_ptr<void> keep_in_place(const Array& x);

/// Whether `expose` would have to read more of a file than `x`.
[[nodiscard]] bool is_part_of_file(const Array& x);

/// Whether `x` lies in memory that may not be written to.
[[nodiscard]] bool is_read_only(const Array& x);

}  // namespace phalanx::exec
