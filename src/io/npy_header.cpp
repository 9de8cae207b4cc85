#include "io/npy_header.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "io/header_text.hpp"
#include "io/type_codes.hpp"

namespace phalanx::io {
namespace {

constexpr std::uint64_t kLongestNpyHeader = 1 << 16;
constexpr char kNativeOrder = std::endian::native == std::endian::little ? '<' : '>';

/// Such as "f4".
std::optional<std::string> npy_type_code(DType dtype) {
  if (dtype == DType::BFloat16) return std::nullopt;
  return fmt::format("{}{}", kind_letter(dtype), itemsize(dtype));
}

/// Reads the Python dict literal that describes the array. It is never evaluated.
class Parser {
 public:
  Parser(const std::string& path, std::string_view text) : path_(path), rest_(text) {}

  NpyHeader parse() {
    NpyHeader header;
    std::set<std::string_view> keys;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (!keys.insert(key).second) fail("its header repeats a key");
      if (key == "descr") {
        describe(header);
      } else if (key == "fortran_order") {
        header.fortran_order = accept("True");
        if (!header.fortran_order) expect("False");
      } else if (key == "shape") {
        header.shape = shape();
      } else {
        fail("its header has an unknown key");
      }
      if (!accept(",") && !rest_.starts_with('}')) malformed();
    }
    skip_space();
    if (!rest_.empty()) malformed();
    if (keys.size() != 3) fail("its header lacks one of descr, fortran_order and shape");
    return header;
  }

 private:
  [[noreturn]] void fail(std::string cause) const { throw FormatError(path_, std::move(cause)); }
  [[noreturn]] void malformed() const { fail("its header is malformed"); }

  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) malformed();
  }

  std::string_view quoted() {
    const char quote = accept("\"") ? '"' : '\'';
    if (quote == '\'') expect("'");
    const std::size_t end = rest_.find(quote);
    if (end == std::string_view::npos) malformed();
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void describe(NpyHeader& header) {
    if (accept("[")) fail("it holds records, and only plain numbers are supported");
    std::string_view code = quoted();
    if (!code.empty() && std::string_view("<>|=").find(code[0]) != std::string_view::npos) {
      header.swapped = (code[0] == '<' || code[0] == '>') && code[0] != kNativeOrder;
      code.remove_prefix(1);
    }
    if (code.starts_with('O')) fail("it holds Python objects, which are never loaded");
    const std::optional<DType> dtype = dtype_with(code, npy_type_code);
    if (!dtype) {
      fail(fmt::format(
          "its dtype '{}' is not supported; save it as bool, or as numbers with parts of up to 64 bits",
          excerpt(code)));
    }
    header.dtype = *dtype;
  }

  Shape shape() {
    Shape result;
    expect("(");
    while (!accept(")")) {
      std::int64_t extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error != std::errc()) fail("its shape is malformed");
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      accept("L");  // Python 2 wrote this.
      result.push_back(extent);
      if (!accept(",") && !rest_.starts_with(')')) fail("its shape is malformed");
    }
    return result;
  }

  const std::string& path_;
  std::string_view rest_;
};

}  // namespace

NpyHeader read_npy_header(const core::InputFile& file) {
  const auto fail = [&](std::string cause) { return FormatError(file.path(), std::move(cause)); };
  const std::string start = read_text(file, 0, std::min<std::int64_t>(file.size(), std::ssize(kNpyMagic)));
  if (start.empty() || !kNpyMagic.starts_with(start)) refuse_format(file, ".npy");
  const int version = static_cast<unsigned char>(read_text(file, 6, 2)[0]);
  if (version < 1 || version > 3)
    throw fail(fmt::format("it has version {} of the format, not 1, 2 or 3", version));

  const int length_bytes = version == 1 ? 2 : 4;
  const std::uint64_t length = read_little_endian(file, 8, length_bytes);
  if (length > kLongestNpyHeader) {
    throw fail(fmt::format("its header of {} bytes is past the limit of {}", length, kLongestNpyHeader));
  }
  const std::string text = read_text(file, 8 + length_bytes, static_cast<std::int64_t>(length));
  NpyHeader header = Parser(file.path(), text).parse();
  header.data_offset = 8 + length_bytes + std::ssize(text);

  const std::uint64_t bytes = checked_bytes(file, "its header", header.dtype, header.shape);
  if (std::cmp_less(file.size() - header.data_offset, bytes)) {
    throw fail(fmt::format("it is truncated: {} {} needs {} bytes of data, and it has {}",
                           to_string(header.dtype), to_string(header.shape), bytes,
                           file.size() - header.data_offset));
  }
  return header;
}

std::string npy_header(DType dtype, const Shape& shape) {
  constexpr std::size_t kBeforeText = 10;
  constexpr std::size_t kAlignment = 64;
  std::string text =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}",
                  itemsize(dtype) == 1 ? '|' : kNativeOrder, npy_type_code(dtype).value(), to_string(shape));
  text.append(kAlignment - 1 - ((kBeforeText + text.size()) % kAlignment), ' ').append("\n");
  const std::array<char, 4> version_and_length{1, 0, static_cast<char>(text.size() % 256),
                                               static_cast<char>(text.size() / 256)};
  return std::string(kNpyMagic).append(version_and_length.begin(), version_and_length.end()).append(text);
}

}  // namespace phalanx::io
