#include "dist/stretch.hpp"

#include <algorithm>
#include <cstdint>

#include <phalanx/manipulation.hpp>

#include "exec/view.hpp"

namespace phalanx::dist {
namespace {

using Visit = core::FunctionRef<void(const Array&, std::size_t)>;

void cover(const Array& x, Stretch stretch, Visit visit, std::size_t done) {
  auto [offset, bytes] = stretch;
  if (bytes == 0) return;
  if (bytes == x.nbytes()) return visit(x, done);
  if (exec::view_of(x).layout().is_contiguous()) {
    const auto index = [&](std::size_t byte) {
      return static_cast<std::int64_t>(byte / itemsize(x.dtype()));
    };
    return visit(reshape(x, {x.size()})[Slice{index(offset), index(offset + bytes)}], done);
  }
  const std::size_t row_bytes = x.nbytes() / static_cast<std::size_t>(x.shape()[0]);
  // NOLINTNEXTLINE(bugprone-infinite-loop): clang-tidy 19 does not see a structured binding change.
  for (const std::size_t end = offset + bytes; offset < end;) {
    const auto row = static_cast<std::int64_t>(offset / row_bytes);
    const std::size_t into_row = offset % row_bytes;
    const std::size_t rows = into_row == 0 ? (end - offset) / row_bytes : 0;
    const std::size_t taken = rows > 0 ? rows * row_bytes : std::min(end - offset, row_bytes - into_row);
    if (rows > 0) {
      visit(x[Slice{row, row + static_cast<std::int64_t>(rows)}], done);
    } else {
      cover(x[row], {into_row, taken}, visit, done);
    }
    offset += taken;
    done += taken;
  }
}

}  // namespace

Stretch Stretch::part(std::size_t skipped, std::size_t most) const {
  skipped = std::min(skipped, bytes);
  return {offset + skipped, std::min(bytes - skipped, most)};
}

void for_each_block(const Array& x, Stretch stretch, Visit visit) { cover(x, stretch, visit, 0); }

}  // namespace phalanx::dist
