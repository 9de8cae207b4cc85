#include "y4m.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <sstream>
#include <stdexcept>

namespace denoise {
namespace {

constexpr std::size_t kLongestLine = 4096;
constexpr std::int64_t kLongestSide = 16384;
/// A frame's memory grows by this much at a time, so that a header alone cannot claim much.
constexpr std::size_t kGrowth = 16 << 20;

File open_stream(const std::string& path, const std::string& name, const char* mode, std::FILE* standard) {
  File file = path == "-" ? File(standard, [](std::FILE*) { return 0; })
                          : File(std::fopen(path.c_str(), mode), std::fclose);
  if (!file) throw std::runtime_error(name + ": " + std::strerror(errno));
  if (isatty(fileno(file.get())) != 0)
    throw std::runtime_error(name + " is a terminal; name a file or use a pipe, or see --help");
  return file;
}

std::string in_quotes(std::string text) {
  text.resize(std::min<std::size_t>(text.size(), 40));
  std::ranges::replace_if(text, [](char c) { return c < ' ' || c > '~'; }, '?');
  return '"' + text + '"';
}

}  // namespace

std::size_t Format::frame_bytes() const {
  std::int64_t bytes = 0;
  for (const Plane& plane : planes) bytes += plane.width * plane.height;
  return static_cast<std::size_t>(bytes);
}

Reader::Reader(const std::string& path)
    : name_(path == "-" ? "the standard input" : path), file_(open_stream(path, name_, "rb", stdin)) {
  if (!read_line("YUV4MPEG2", "the header", format_.line)) fail("it is empty");
  parse_header();
}

void Reader::fail(const std::string& problem) const {
  throw std::runtime_error(name_ + ": " + (std::ferror(file_.get()) != 0 ? std::strerror(errno) : problem));
}

bool Reader::read_line(std::string_view tag, const std::string& what, std::string& line) {
  line.clear();
  while (true) {
    const int c = std::getc(file_.get());
    if (c == EOF && line.empty() && std::ferror(file_.get()) == 0) return false;
    if (c == EOF) fail("it is cut off in " + what);
    const std::size_t at = line.size();
    if (at < tag.size() ? c != tag[at] : at == tag.size() && c != ' ' && c != '\n') {
      fail(what + " does not start with " + std::string(tag) +
           (tag == "FRAME" ? "; the stream is damaged, or its header has the wrong size"
                           : "; convert the video with ffmpeg -i VIDEO -f yuv4mpegpipe -"));
    }
    if (c == '\n') return true;
    if (at == kLongestLine)
      fail(what + " has a line of more than " + std::to_string(kLongestLine) + " bytes");
    line.push_back(static_cast<char>(c));
  }
}

void Reader::parse_header() {
  if (format_.line.ends_with('\r')) fail("its header ends with a carriage return; was it copied as text?");
  Plane luma{0, 0};
  std::istringstream words(format_.line);
  for (std::string word; words >> word;) {
    if (word[0] == 'C') format_.colours = word.substr(1);
    if (word[0] != 'W' && word[0] != 'H') continue;
    std::int64_t& side = word[0] == 'W' ? luma.width : luma.height;
    const char* end = word.data() + word.size();
    const auto [stop, error] = std::from_chars(word.data() + 1, end, side);
    if (stop != end || error != std::errc() || side < 1 || side > kLongestSide)
      fail("the header has " + in_quotes(word) + ", and a side must be from 1 to " +
           std::to_string(kLongestSide));
  }
  if (luma.width == 0 || luma.height == 0) fail("the header lacks the width (W) or the height (H)");

  const std::string& colours = format_.colours;
  const bool quarter =
      colours == "420" || colours == "420jpeg" || colours == "420mpeg2" || colours == "420paldv";
  if (!quarter && colours != "422" && colours != "444" && colours != "mono") {
    fail("its colour format " + in_quotes(colours) +
         " is not 8-bit mono, 420, 422 or 444; convert it with ffmpeg's -pix_fmt yuv420p");
  }
  const Plane chroma{colours == "444" ? luma.width : (luma.width + 1) / 2,
                     quarter ? (luma.height + 1) / 2 : luma.height};
  format_.planes = colours == "mono" ? std::vector{luma} : std::vector{luma, chroma, chroma};
}

std::optional<std::int64_t> Reader::expected_frames() const {
  struct stat status{};
  if (fstat(fileno(file_.get()), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return (status.st_size - std::ssize(format_.line) - 1) /
         static_cast<std::int64_t>(format_.frame_bytes() + std::strlen("FRAME\n"));
}

bool Reader::reads(const std::string& path) const {
  struct stat own{};
  struct stat other{};
  return fstat(fileno(file_.get()), &own) == 0 && S_ISREG(own.st_mode) &&
         (path == "-" ? fstat(STDOUT_FILENO, &other) : stat(path.c_str(), &other)) == 0 &&
         own.st_dev == other.st_dev && own.st_ino == other.st_ino;
}

bool Reader::read(Frame& frame) {
  const std::string what = "frame " + std::to_string(frames_ + 1);
  if (!read_line("FRAME", what, frame.line)) return false;
  const std::size_t bytes = format_.frame_bytes();
  for (std::size_t done = 0; done < bytes;) {
    if (frame.samples.size() == done) frame.samples.resize(std::min(bytes, done + kGrowth));
    done += std::fread(frame.samples.data() + done, 1, frame.samples.size() - done, file_.get());
    if (done < frame.samples.size())
      fail("it is cut off in " + what + ", after " + std::to_string(done) + " of " + std::to_string(bytes) +
           " bytes");
  }
  ++frames_;
  return true;
}

Writer::Writer(const std::string& path, const Format& format)
    : name_(path == "-" ? "the standard output" : path), file_(open_stream(path, name_, "wb", stdout)) {
  write({format.line, {}});
}

void Writer::write(const Frame& frame) {
  const auto put = [&](const void* data, std::size_t bytes) {
    return bytes == 0 || std::fwrite(data, 1, bytes, file_.get()) == bytes;
  };
  if (put(frame.line.data(), frame.line.size()) && put("\n", 1) &&
      put(frame.samples.data(), frame.samples.size()) && std::fflush(file_.get()) == 0) {
    return;
  }
  throw std::runtime_error(name_ + ": " +
                           (errno == EPIPE ? "its reader has closed it" : std::strerror(errno)));
}

}  // namespace denoise
