#include "core/shapes.hpp"

#include <algorithm>
#include <string>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

namespace phalanx {

std::string to_string(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(shape.begin(), shape.end(), ", "), shape.size() == 1 ? "," : "");
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  core::check_shape("broadcast_shapes", a);
  core::check_shape("broadcast_shapes", b);
  return core::broadcast("broadcast_shapes", a, b);
}

namespace core {
namespace {

[[noreturn]] void mismatch(std::string_view op, const char* problem, const Shape& a, const Shape& b) {
  if (a.size() == 1 && b.size() == 1) throw LengthMismatch(std::string(op), a[0], b[0]);
  throw ShapeMismatch(std::string(op), problem, a, b);
}

}  // namespace

Shape filled(std::size_t rank, std::int64_t value) {
  Shape shape;
  for (std::size_t axis = 0; axis < rank; ++axis) shape.push_back(value);
  return shape;
}

Shape part(const Shape& shape, std::size_t first, std::size_t last) {
  return {shape.begin() + first, shape.begin() + last};
}

Shape joined(Shape front, const Shape& back) {
  for (const std::int64_t extent : back) front.push_back(extent);
  return front;
}

void check_shape(std::string_view op, const Shape& shape) {
  if (shape.size() > kMaxRank) {
    throw ValueError(fmt::format("{}: {} axes are more than the limit of {}", op, shape.size(), kMaxRank));
  }
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0) throw ValueError(fmt::format("{}: shape {} has a negative extent", op, to_string(shape)));
    if (__builtin_mul_overflow(count, std::max<std::int64_t>(extent, 1), &count) || count > kMaxElements) {
      throw ValueError(
          fmt::format("{}: shape {} has more than the limit of 2^59 elements", op, to_string(shape)));
    }
  }
}

Shape broadcast(std::string_view op, const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape result = a.size() < b.size() ? b : a;
  const std::size_t lead = result.size() - shorter.size();
  for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
    std::int64_t& extent = result[lead + axis];
    if (extent == 1) extent = shorter[axis];
    if (shorter[axis] != 1 && shorter[axis] != extent) mismatch(op, "shapes do not broadcast", a, b);
  }
  check_shape(op, result);
  return result;
}

void check_broadcasts_to(std::string_view op, const Shape& from, const Shape& to) {
  bool fits = from.size() <= to.size();
  for (std::size_t axis = 0; fits && axis < from.size(); ++axis) {
    fits = from[axis] == 1 || from[axis] == to[to.size() - from.size() + axis];
  }
  if (!fits) mismatch(op, "the second shape does not broadcast to the first", to, from);
}

std::size_t normalize_axis(std::string_view op, int axis, std::size_t rank) {
  const int count = static_cast<int>(rank);
  if (axis < -count || axis >= count) {
    throw AxisError(fmt::format("{}: axis {} is out of range for an array with {} axes", op, axis, rank));
  }
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

std::vector<bool> axis_mask(std::string_view op, const Axes& axes, std::size_t rank) {
  const auto& list = axes.list();
  std::vector<bool> mask(rank, !list);
  if (!list) return mask;
  for (const int axis : *list) {
    const std::size_t index = normalize_axis(op, axis, rank);
    if (mask[index]) throw ValueError(fmt::format("{}: axis {} is given twice", op, axis));
    mask[index] = true;
  }
  return mask;
}

}  // namespace core
}  // namespace phalanx
