// Takes the noise out of a Y4M video, from a file or in a pipe.
#include <algorithm>
#include <cinttypes>
#include <csignal>
#include <cstdio>
#include <exception>
#include <optional>
#include <stdexcept>
#include <string>

#include <CLI/CLI.hpp>
#include <phalanx/phalanx.hpp>

#include "filter.hpp"
#include "progress.hpp"
#include "y4m.hpp"

namespace denoise {
namespace {

struct Options {
  std::string input = "-";
  std::string output = "-";
  std::optional<std::string> device;
  double sigma = 10;
  int patch = 7;
  int search = 15;
};

/// Starts the work on a frame, and does not wait for it.
px::Array start(const Filter& filter, const std::vector<Plane>& planes, const Frame& frame) {
  const px::Array noisy = px::asarray(frame.samples, px::DType::UInt8, {std::ssize(frame.samples)});
  const px::Array clean = px::empty_like(noisy);
  std::int64_t first = 0;
  for (const auto [width, height] : planes) {
    const px::Slice part{first, first + (width * height)};
    filter.apply(px::reshape(noisy[part], {height, width}), px::reshape(clean[part], {height, width}));
    first += width * height;
  }
  return clean;
}

/// The device works on one frame while the one before it is written and the one after it is read.
void filter_stream(const Filter& filter, Reader& reader, Writer& writer) {
  Progress progress(reader.expected_frames());
  const std::vector<Plane>& planes = reader.format().planes;
  Frame next;
  Frame finished;
  if (!reader.read(next)) return;
  px::Array working = start(filter, planes, next);
  std::exception_ptr failure;
  for (bool more = true; more;) {
    finished.line = next.line;
    try {
      more = reader.read(next);
    } catch (const std::runtime_error&) {
      // The frame before a bad one is still written.
      failure = std::current_exception();
      more = false;
    }
    finished.samples.resize(working.nbytes());
    working.copy_to(finished.samples);
    if (more) working = start(filter, planes, next);
    writer.write(finished);
    progress.count_frame();
  }
  if (failure) std::rethrow_exception(failure);
}

void run(const Options& options) {
  if (options.patch % 2 == 0 || options.search % 2 == 0)
    throw std::runtime_error("--patch and --search must be odd");
  if (!(options.sigma >= 0.1 && options.sigma <= 255))
    throw std::runtime_error("--sigma must be from 0.1 to 255");
  Reader reader(options.input);
  if (reader.reads(options.output))
    throw std::runtime_error("the output would overwrite the input; name another file");

  const px::Device device = options.device ? px::Device(*options.device) : px::default_device();
  px::set_default_device(device);
  const Filter filter(options.sigma, options.patch, options.search);
  // One pixel compiles the kernel, before an old output is lost and before the clock starts.
  start(filter, {{1, 1}}, {"", {std::byte{0}}});
  px::synchronize(device);

  const Format& format = reader.format();
  Writer writer(options.output, format);
  std::fprintf(stderr, "%" PRId64 "x%" PRId64 " %s on %s (%s)\n", format.planes[0].width,
               format.planes[0].height, format.colours.c_str(), px::to_string(device).c_str(),
               device.name().c_str());
  filter_stream(filter, reader, writer);
}

}  // namespace
}  // namespace denoise

int main(int argc, char** argv) try {
  denoise::Options options;
  // The parser would take a leading zero for octal.
  const auto decimal = [](std::string text) {
    if (text.empty() || text.find_first_not_of("0123456789") != std::string::npos)
      throw CLI::ValidationError("'" + text + "' is not a count; write it in digits alone");
    return text.erase(0, std::min(text.find_first_not_of('0'), text.size() - 1));
  };
  CLI::App app("Takes the noise out of an 8-bit Y4M video with non-local means.", "denoise");
  app.option_defaults()->take_last()->always_capture_default();
  app.add_option("input", options.input, "A Y4M file, or - for the standard input");
  app.add_option("output", options.output, "Where to write, or - for the standard output");
  app.add_option("-s,--sigma", options.sigma, "The standard deviation of the noise, in levels of 255");
  app.add_option("--patch", options.patch, "The odd side of the squares that are compared")
      ->transform(decimal)
      ->check(CLI::Range(1, denoise::kLargestPatch));
  app.add_option("--search", options.search, "The odd side of the square that is searched")
      ->transform(decimal)
      ->check(CLI::Range(1, denoise::kLargestSearch));
  app.add_option("--device", options.device, "Such as cuda, vulkan or cpu [PHALANX_DEVICE, or the best one]");
  CLI11_PARSE(app, argc, argv);

  // A closed pipe then fails a write, which says so.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  denoise::run(options);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "denoise: %s\n", error.what());
  return 1;
}
