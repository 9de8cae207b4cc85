// Small helpers for text that people type and read.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace phalanx::core {

/// Without surrounding space. That includes what comes unseen with pasted text, such as a no-break space or
/// a byte-order mark.
[[nodiscard]] std::string_view trimmed(std::string_view text);

/// Trimmed, and in lower case.
[[nodiscard]] std::string normalized(std::string_view text);

/// For a message: short, and with escapes for all but printable ASCII, so that nothing in it is unseen.
[[nodiscard]] std::string in_quotes(std::string_view text);

/// The parts between separators, empty ones included.
[[nodiscard]] std::vector<std::string> split(std::string_view text, char separator);

/// A whole decimal number, or nothing.
[[nodiscard]] std::optional<int> parse_int(std::string_view text);

/// Reads "1024", "2e9", "512MiB", "1.5 GiB", "2GB" or "2 gigabytes". KB, MB and so on are powers of 1000;
/// KiB, MiB and a bare K or M are powers of 1024. Throws a ValueError that starts with `what` and names the
/// cause.
[[nodiscard]] std::size_t parse_size(std::string_view text, std::string_view what);

/// Text such as "512 B" or "1.50 GiB".
[[nodiscard]] std::string format_size(std::size_t bytes);

}  // namespace phalanx::core
