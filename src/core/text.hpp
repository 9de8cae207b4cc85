// Small helpers for text that people type and read.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace phalanx::core {

/// Lower case, without surrounding space.
[[nodiscard]] std::string normalized(std::string_view text);

/// The parts between separators, empty ones included.
[[nodiscard]] std::vector<std::string> split(std::string_view text, char separator);

/// A whole decimal number, or nothing.
[[nodiscard]] std::optional<int> parse_int(std::string_view text);

/// Reads "1024", "512MiB", "1.5 GiB" or "2GB". KB, MB and so on are powers of 1000; KiB, MiB and a bare K or
/// M are powers of 1024. Throws a ValueError that starts with `what`.
[[nodiscard]] std::size_t parse_size(std::string_view text, std::string_view what);

/// Text such as "512 B" or "1.50 GiB".
[[nodiscard]] std::string format_size(std::size_t bytes);

}  // namespace phalanx::core
