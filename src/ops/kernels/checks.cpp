#include "ops/kernels/checks.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "exec/view.hpp"
#include "ops/operands.hpp"

namespace phalanx::ops {

std::string checked_name(std::string_view name) {
  constexpr std::size_t kLongest = 200;
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_allowed = [&](char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
  };
  if (!name.empty() && name.size() <= kLongest && !is_digit(name[0]) && std::ranges::all_of(name, is_allowed))
    return std::string(name);
  std::string shown(name.substr(0, kLongest));
  std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  throw ValueError(
      fmt::format("\"{}\" cannot name a kernel: use up to {} ASCII letters, digits and underscores, "
                  "and do not start with a digit",
                  shown, kLongest));
}

std::string to_text(const kernels::Extent& extent) {
  return fmt::format("({}, {}, {})", extent.x, extent.y, extent.z);
}

std::array<std::int64_t, 3> checked_lengths(const std::string& name, std::string_view what,
                                            const kernels::Extent& extent, std::int64_t least) {
  const std::array lengths{extent.x, extent.y, extent.z};
  if (std::ranges::min(lengths) < least || std::ranges::max(lengths) > kMostInGrid) {
    throw ValueError(fmt::format("kernel {}: {} cannot be {}; each length is from {} to {}", name, what,
                                 to_text(extent), least, kMostInGrid));
  }
  return lengths;
}

std::int64_t volume(const std::array<std::int64_t, 3>& lengths) {
  std::int64_t product = 1;
  for (const std::int64_t length : lengths) product = std::min(product * length, kMostInGrid + 1);
  return product;
}

exec::Context& common_context(const std::string& name, std::span<const exec::LaunchOperand> operands) {
  if (operands.empty())
    throw TypeError(
        fmt::format("kernel {}: at least one argument must be an array, to give the device", name));
  const Array& first = *operands[0].array;
  for (const exec::LaunchOperand& operand : operands) {
    if (operand.array->device() != first.device()) check_same_device("kernel " + name, first, *operand.array);
  }
  return exec::view_of(first).context();
}

core::Bits encode_argument(const std::string& name, std::size_t position, Scalar number, DType dtype) {
  const auto problem = [&] {
    return fmt::format("kernel {}: argument {} is {}, which cannot hold {}", name, position, to_string(dtype),
                       core::number_text(number));
  };
  if (core::kind_of(number) > core::kind_of(dtype)) throw TypeError(problem());
  if (!core::fits(number, dtype)) throw OverflowError(problem());
  return core::encode(number, dtype);
}

}  // namespace phalanx::ops
