#include "core/text.hpp"

#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

namespace phalanx::core {
namespace {

std::optional<double> unit_bytes(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const std::size_t prefix = std::string_view("kmgt").find(unit[0]);
  if (prefix == std::string_view::npos) return std::nullopt;
  const auto power = static_cast<double>(prefix + 1);
  unit.remove_prefix(1);
  if (unit == "b") return std::pow(1000.0, power);
  if (unit.empty() || unit == "i" || unit == "ib") return std::pow(1024.0, power);
  return std::nullopt;
}

}  // namespace

std::string normalized(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  std::string result(text.substr(first, text.find_last_not_of(kSpace) - first + 1));
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  for (const char c : text) {
    if (c == separator) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  return parts;
}

std::optional<int> parse_int(std::string_view text) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::size_t parse_size(std::string_view text, std::string_view what) {
  const std::string clean = normalized(text);
  double number = -1;
  const auto [end, error] = std::from_chars(clean.data(), clean.data() + clean.size(), number);
  const auto unit = unit_bytes(normalized({end, clean.data() + clean.size()}));
  const double bytes = unit && error == std::errc() ? std::ceil(number * *unit) : -1;
  if (!(number >= 0 && bytes >= 0 && bytes < 0x1p63)) {
    throw ValueError(
        fmt::format("{}: '{}' is not a size; write bytes, or a number and a unit, such as 512MiB, "
                    "1.5GiB or 2GB",
                    what, text));
  }
  return static_cast<std::size_t>(bytes);
}

std::string format_size(std::size_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double value = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; value >= 1024; ++unit) value /= 1024;
  return fmt::format("{:.2f} {}", value, kUnits.at(unit));
}

}  // namespace phalanx::core
