#include "core/text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

namespace phalanx::core {
namespace {

// After those of ASCII: the no-break, thin, narrow no-break and zero-width spaces, and the byte-order mark.
constexpr auto kSpaces = std::to_array<std::string_view>(
    {" ", "\t", "\r", "\n", "\xc2\xa0", "\xe2\x80\x89", "\xe2\x80\xaf", "\xe2\x80\x8b", "\xef\xbb\xbf"});

struct SizePrefix {
  std::string_view letter;
  std::string_view decimal;
  std::string_view binary;
};

constexpr auto kSizePrefixes = std::to_array<SizePrefix>({{"k", "kilo", "kibi"},
                                                          {"m", "mega", "mebi"},
                                                          {"g", "giga", "gibi"},
                                                          {"t", "tera", "tebi"},
                                                          {"p", "peta", "pebi"}});

std::optional<double> unit_bytes(std::string_view unit) {
  if (unit.ends_with("bytes")) unit.remove_suffix(1);
  if (unit.empty() || unit == "b" || unit == "byte") return 1;
  double decimal = 1;
  double binary = 1;
  const auto is = [&](std::string_view start, std::string_view end) {
    return unit.starts_with(start) && unit.substr(start.size()) == end;
  };
  for (const auto& [letter, decimal_name, binary_name] : kSizePrefixes) {
    decimal *= 1000;
    binary *= 1024;
    if (is(letter, "b") || is(letter, "byte") || is(decimal_name, "byte")) return decimal;
    if (is(letter, "") || is(letter, "i") || is(letter, "ib") || is(binary_name, "byte")) return binary;
  }
  return std::nullopt;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : kSpaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string normalized(std::string_view text) {
  std::string result(trimmed(text));
  // `tolower` follows the locale, and in a Turkish one it would miss the I of "GIB".
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  std::string shown = "'";
  for (const char c : text.substr(0, kLongest))
    shown +=
        c >= ' ' && c <= '~' ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  return shown + (text.size() > kLongest ? "...'" : "'");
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
  const auto refusal = [&](std::string_view cause) {
    return ValueError(
        fmt::format("{}: {} is not a size: {}; write bytes, or a number and a unit, such as 512MiB, "
                    "1.5GiB or 2GB",
                    what, in_quotes(text), cause));
  };
  std::string clean = normalized(text);
  std::erase(clean, '_');
  if (clean.starts_with('+')) clean.erase(0, 1);
  if (clean.empty()) throw refusal("it is empty");
  if (clean.starts_with('-')) throw refusal("it is negative");
  if (clean.find(',') != std::string::npos) throw refusal("a comma could mark decimals or thousands");

  double number = 0;
  const auto [end, error] = std::from_chars(clean.data(), clean.data() + clean.size(), number);
  if (error == std::errc::result_out_of_range) throw refusal("its number is out of range");
  if (error != std::errc() || !std::isfinite(number)) throw refusal("it does not start with a number");
  const std::string_view digits(clean.data(), end);
  const std::string_view name = trimmed(std::string_view(clean).substr(digits.size()));
  const std::optional<double> unit = unit_bytes(name);
  if (!unit) throw refusal(fmt::format("{} is not a unit", in_quotes(name)));
  // 0.5 is meant as a share of the device, 2.0 lacks its unit, and 1.000 may be a thousand.
  const bool has_point = digits.find('.') != digits.npos && digits.find('e') == digits.npos;
  if (*unit == 1 && number != 0 && (has_point || number != std::floor(number)))
    throw refusal("a number with decimals needs a unit larger than a byte");
  // To the nearest, since 1.1 times a billion is a little too much in binary. 0 would mean no limit.
  const double bytes = number == 0 ? 0 : std::max(1.0, std::round(number * *unit));
  if (bytes >= 0x1p63) throw refusal("it is too large");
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
