#include "io/file_array.hpp"

#include <algorithm>
#include <vector>

namespace phalanx::io {
namespace {

/// A call for each of many short runs would cost far more than reading the gaps between them, up to this
/// size.
constexpr std::int64_t kLongestGap = 1024;
constexpr std::int64_t kWindowBytes = 1 << 20;

/// Calls `visit` with the position of each element of the first `rank` axes.
template <class Visit>
void for_each_position(const core::Layout& layout, std::size_t rank, std::size_t axis, std::int64_t position,
                       const Visit& visit) {
  if (axis == rank) return visit(position);
  for (std::int64_t i = 0; i < layout.shape[axis]; ++i) {
    for_each_position(layout, rank, axis + 1, position + (i * layout.strides[axis]), visit);
  }
}

}  // namespace

void FileArray::operator()(const core::Layout& layout, std::span<std::byte> out) const {
  const auto size = static_cast<std::int64_t>(itemsize(dtype));
  const core::Layout simple = layout.coalesced();
  const bool has_runs = simple.rank() > 0 && simple.strides.back() == 1;
  const std::int64_t run = (has_runs ? simple.shape.back() : 1) * size;

  std::vector<std::int64_t> starts;  // Of runs that lie close together, in bytes.
  std::vector<std::byte> window;
  std::byte* next = out.data();
  const auto flush = [&] {
    if (starts.size() == 1) {
      file->read(starts[0], {next, static_cast<std::size_t>(run)});
      next += run;
    } else {
      window.resize(static_cast<std::size_t>(starts.back() + run - starts[0]));
      file->read(starts[0], window);
      for (const std::int64_t start : starts)
        next = std::copy_n(window.data() + (start - starts[0]), run, next);
    }
    starts.clear();
  };
  for_each_position(simple, simple.rank() - (has_runs ? 1 : 0), 0, simple.offset, [&](std::int64_t position) {
    const std::int64_t start = offset + (position * size);
    if (!starts.empty() &&
        (start - starts.back() - run > kLongestGap || start + run - starts[0] > kWindowBytes))
      flush();
    starts.push_back(start);
  });
  flush();

  file->check_unchanged();

  if (swapped) {
    for (std::byte* element = out.data(); element != next; element += size)
      std::reverse(element, element + size);
  }
  // Kernels count on a bool being 0 or 1.
  if (dtype == DType::Bool) {
    for (std::byte& truth : out) truth = std::min(truth, std::byte{1});
  }
}

}  // namespace phalanx::io
