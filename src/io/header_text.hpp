// What the readers of the two formats' headers have in common.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <phalanx/dtype.hpp>
#include <phalanx/shape.hpp>

#include "core/file.hpp"

namespace phalanx::io {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// These throw FormatError, and allocate nothing, if the file ends too soon.
[[nodiscard]] std::string read_text(const core::InputFile& file, std::int64_t offset, std::int64_t length);
[[nodiscard]] std::uint64_t read_little_endian(const core::InputFile& file, std::int64_t offset, int bytes);

/// The error for a file that does not start as `format` does. It names what the file seems to be instead.
[[noreturn]] void refuse_format(const core::InputFile& file, std::string_view format);

/// The bytes of a dense array. Throws FormatError, starting with `what`, for a shape past the limits.
[[nodiscard]] std::uint64_t checked_bytes(const core::InputFile& file, std::string_view what, DType dtype,
                                          const Shape& shape);

/// The start of some text from a file, fit for a message.
[[nodiscard]] std::string excerpt(std::string_view text);

}  // namespace phalanx::io
