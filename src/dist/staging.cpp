#include "dist/staging.hpp"

#include <algorithm>
#include <cstdint>

#include <phalanx/creation.hpp>

#include "core/shapes.hpp"
#include "exec/graph.hpp"

namespace phalanx::dist {
namespace {

/// Covers `bytes`, which stand for those of `x` from `offset` on, with at most two views for each axis.
/// Flattening `x` instead would copy all of it unless it is contiguous.
template <class Byte, class Visit>
void for_each_block(const Array& x, std::size_t offset, std::span<Byte> bytes, const Visit& visit) {
  if (bytes.empty()) return;
  if (bytes.size() == x.nbytes()) return visit(x, bytes);
  const std::size_t row_bytes = x.nbytes() / static_cast<std::size_t>(x.shape()[0]);
  while (!bytes.empty()) {
    const auto row = static_cast<std::int64_t>(offset / row_bytes);
    const std::size_t into_row = offset % row_bytes;
    const std::size_t whole_rows = into_row == 0 ? bytes.size() / row_bytes : 0;
    const std::size_t taken =
        whole_rows > 0 ? whole_rows * row_bytes : std::min(bytes.size(), row_bytes - into_row);
    if (whole_rows > 0) {
      visit(x[Slice{row, row + static_cast<std::int64_t>(whole_rows)}], bytes.first(taken));
    } else {
      for_each_block(x[row], into_row, bytes.first(taken), visit);
    }
    offset += taken;
    bytes = bytes.subspan(taken);
  }
}

}  // namespace

Array reserve(const Shape& shape, DType dtype, Device device) {
  core::check_shape("the result", shape);
  return exec::allocate(device, dtype, shape);
}

void read_bytes(const Array& x, std::size_t offset, std::span<std::byte> out) {
  for_each_block(x, offset, out, [](const Array& block, std::span<std::byte> part) { block.copy_to(part); });
}

void write_bytes(const Array& x, std::size_t offset, std::span<const std::byte> bytes) {
  for_each_block(x, offset, bytes, [](const Array& block, std::span<const std::byte> part) {
    block.assign(asarray(part, block.dtype(), block.shape(), block.device()));
  });
}

}  // namespace phalanx::dist
