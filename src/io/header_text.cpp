#include "io/header_text.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "core/shapes.hpp"

namespace phalanx::io {

std::string read_text(const core::InputFile& file, std::int64_t offset, std::int64_t length) {
  if (file.size() < offset + length) throw FormatError(file.path(), "it is truncated inside its header");
  std::string text(static_cast<std::size_t>(length), '\0');
  file.read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

std::uint64_t read_little_endian(const core::InputFile& file, std::int64_t offset, int bytes) {
  const std::string digits = read_text(file, offset, bytes);
  std::uint64_t number = 0;
  for (std::size_t i = digits.size(); i-- > 0;)
    number = (number * 256) + static_cast<unsigned char>(digits[i]);
  return number;
}

void refuse_format(const core::InputFile& file, std::string_view format) {
  const std::string start = read_text(file, 0, std::min<std::int64_t>(file.size(), 32));
  const auto refusal = [&](std::string_view instead) {
    return FormatError(file.path(), fmt::format("it is not in the {} format{}", format, instead));
  };
  if (start.empty()) throw FormatError(file.path(), "it is empty");
  if (start.starts_with(kNpyMagic)) throw refusal(", but in .npy; give it that suffix");
  if (start.starts_with("PK\3\4")) throw refusal(", but a zip archive, such as .npz or .pt");
  if (start.starts_with("version https://git-lfs"))
    throw refusal(", but a Git LFS pointer; run git lfs pull");
  if (start.size() > 8 && start[7] == '\0' && start[8] == '{')
    throw refusal(", but in .safetensors; give it that suffix, or in C++ call load_safetensors");
  throw refusal("");
}

std::uint64_t checked_bytes(const core::InputFile& file, std::string_view what, DType dtype,
                            const Shape& shape) {
  try {
    core::check_shape(what, shape);
  } catch (const ValueError& error) {
    throw FormatError(file.path(), error.what());
  }
  return static_cast<std::uint64_t>(core::element_count(shape)) * itemsize(dtype);
}

std::string excerpt(std::string_view text) {
  std::string shown(text.substr(0, 120));
  std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return shown;
}

}  // namespace phalanx::io
