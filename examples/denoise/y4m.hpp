// Reading and writing YUV4MPEG2: a line of parameters, and for each frame a line and its planes. Each failure
// is a std::runtime_error that names the stream.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace denoise {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

struct Plane {
  std::int64_t width;
  std::int64_t height;
};

struct Format {
  std::string line;  ///< As it was read, without its newline.
  std::string colours = "420";
  std::vector<Plane> planes;

  [[nodiscard]] std::size_t frame_bytes() const;
};

struct Frame {
  std::string line;
  std::vector<std::byte> samples;
};

class Reader {
 public:
  /// Reads the header. "-" is the standard input.
  explicit Reader(const std::string& path);

  [[nodiscard]] const Format& format() const { return format_; }
  /// About how many frames there are, if it is a file.
  [[nodiscard]] std::optional<std::int64_t> expected_frames() const;
  /// Whether `path` is this same file.
  [[nodiscard]] bool reads(const std::string& path) const;

  /// False at the end of the stream.
  bool read(Frame& frame);

 private:
  [[noreturn]] void fail(const std::string& problem) const;
  /// Reads a line whose first word is `tag`. False if the stream ends before it.
  bool read_line(std::string_view tag, const std::string& what, std::string& line);
  void parse_header();

  std::string name_;
  File file_;
  Format format_;
  std::int64_t frames_ = 0;
};

class Writer {
 public:
  /// Writes the header. "-" is the standard output.
  Writer(const std::string& path, const Format& format);

  /// Passes the whole frame on at once.
  void write(const Frame& frame);

 private:
  std::string name_;
  File file_;
};

}  // namespace denoise
