#include "io/npy_header.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <set>
#include <string_view>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "core/dtypes.hpp"
#include "core/shapes.hpp"

namespace phalanx::io {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::int64_t kLongestHeader = 1 << 16;
constexpr char kNativeOrder = std::endian::native == std::endian::little ? '<' : '>';
constexpr std::array kStored{DType::Bool,   DType::Int8,    DType::Int16,   DType::Int32,
                             DType::Int64,  DType::UInt8,   DType::UInt16,  DType::UInt32,
                             DType::UInt64, DType::Float16, DType::Float32, DType::Float64};

/// Such as "f4".
std::string type_code(DType dtype) {
  const char kind = core::is_unsigned(dtype)
                        ? 'u'
                        : std::string_view("bif")[static_cast<std::size_t>(core::kind_of(dtype))];
  return fmt::format("{}{}", kind, itemsize(dtype));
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
    const auto* found = std::ranges::find(kStored, code, type_code);
    if (found != kStored.end()) {
      header.dtype = *found;
      return;
    }
    std::string shown(code.substr(0, 16));
    std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
    fail(fmt::format(
        "its dtype '{}' is not supported; save it as bool, or as integers or floats of up to 64 bits",
        shown));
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
    try {
      core::check_shape("its header", result);
    } catch (const ValueError& error) {
      fail(error.what());
    }
    return result;
  }

  const std::string& path_;
  std::string_view rest_;
};

std::string read_text(const core::InputFile& file, std::int64_t offset, std::int64_t length) {
  if (file.size() < offset + length) throw FormatError(file.path(), "it is truncated inside its header");
  std::string text(static_cast<std::size_t>(length), '\0');
  file.read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

}  // namespace

NpyHeader read_npy_header(const core::InputFile& file) {
  const auto fail = [&](std::string cause) { return FormatError(file.path(), std::move(cause)); };
  if (file.size() == 0) throw fail("it is empty");
  const std::string start = read_text(file, 0, std::min<std::int64_t>(file.size(), std::ssize(kMagic)));
  if (start.starts_with("PK")) throw fail("it is a zip archive, such as .npz; only .npy files are supported");
  if (!kMagic.starts_with(start)) throw fail("it is not an .npy file");
  const int version = static_cast<unsigned char>(read_text(file, 6, 2)[0]);
  if (version < 1 || version > 3)
    throw fail(fmt::format("it has version {} of the format, not 1, 2 or 3", version));

  const std::string length_bytes = read_text(file, 8, version == 1 ? 2 : 4);
  std::int64_t length = 0;
  for (std::size_t i = length_bytes.size(); i-- > 0;)
    length = (length * 256) + static_cast<unsigned char>(length_bytes[i]);
  if (length > kLongestHeader) {
    throw fail(fmt::format("its header of {} bytes is past the limit of {}", length, kLongestHeader));
  }
  const std::int64_t text_offset = 8 + std::ssize(length_bytes);
  NpyHeader header = Parser(file.path(), read_text(file, text_offset, length)).parse();
  header.data_offset = text_offset + length;

  const std::int64_t bytes =
      core::element_count(header.shape) * static_cast<std::int64_t>(itemsize(header.dtype));
  if (file.size() - header.data_offset < bytes) {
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
                  itemsize(dtype) == 1 ? '|' : kNativeOrder, type_code(dtype), to_string(shape));
  text.append(kAlignment - 1 - ((kBeforeText + text.size()) % kAlignment), ' ').append("\n");
  const std::array<char, 4> version_and_length{1, 0, static_cast<char>(text.size() % 256),
                                               static_cast<char>(text.size() / 256)};
  return std::string(kMagic).append(version_and_length.begin(), version_and_length.end()).append(text);
}

}  // namespace phalanx::io
