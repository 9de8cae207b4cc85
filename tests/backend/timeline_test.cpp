// How a device's own times reach the trace, with a device whose clock the test sets.
#include "backend/timeline.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <regex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <gmock/gmock.h>

#include "core/exit.hpp"

namespace phalanx::backend {
namespace {

using core::trace::Kind;
using Lane = Timeline::Lane;

struct Clockwork {
  double seconds = 0;      ///< What the next stamp will read.
  double done_until = -1;  ///< The stamps up to this are done.
  bool lost = false;
  int stamps = 0;  ///< Those alive.
};

class SetStamp final : public Stamp {
 public:
  explicit SetStamp(Clockwork& device) : device_(device), seconds_(device.seconds) { ++device.stamps; }
  ~SetStamp() override { --device_.stamps; }
  SetStamp(const SetStamp&) = delete;
  SetStamp& operator=(const SetStamp&) = delete;

  [[nodiscard]] bool done() const override {
    if (device_.lost) throw std::runtime_error("lost");
    return seconds_ <= device_.done_until;
  }
  [[nodiscard]] double seconds_since(const Stamp& other) const override {
    if (!done() || !other.done()) std::abort();
    return seconds_ - static_cast<const SetStamp&>(other).seconds_;
  }

 private:
  Clockwork& device_;
  double seconds_;
};

Timeline::Stamper stamper(Clockwork& device) {
  return [&device](Lane) { return std::make_unique<SetStamp>(device); };
}

bool end(Timeline& timeline, const std::string& name = "work") {
  const core::trace::Slice slice{Kind::Kernel, name, Device("cpu"), 0, false, {}, {}};
  return timeline.end(&slice);
}

TEST(Timeline, TimesOnlyTheOutermostSliceAndKeepsFewStamps) {
  Clockwork device{.done_until = 1};
  Timeline timeline(stamper(device));
  for (int round = 0; round < 100; ++round) {
    ASSERT_TRUE(timeline.begin());
    EXPECT_FALSE(timeline.begin());
    EXPECT_TRUE(round % 2 == 0 ? end(timeline) : !timeline.end(nullptr));
  }
  EXPECT_LE(device.stamps, 3);
}

TEST(Timeline, GivesUpOnADeviceThatIsStuckOrLost) {
  Clockwork device;
  {
    Timeline timeline(stamper(device));
    int timed = 0;
    while (timed < 100'000 && timeline.begin() && end(timeline)) ++timed;
    EXPECT_LT(timed, 100'000);
    device.lost = true;
  }
  EXPECT_EQ(device.stamps, 0);
  Timeline refused([](Lane) -> std::unique_ptr<Stamp> { throw std::runtime_error("lost"); });
  EXPECT_FALSE(refused.begin());
}

/// The lines of the trace of a new process, which calls `function` and exits.
std::vector<std::string> trace_of(void (*function)()) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  // The test starts again in that process, which inherits the path.
  constexpr const char* kVariable = "TIMELINE_TEST_PATH";
  const auto path =
      std::filesystem::temp_directory_path() / ("timeline" + std::to_string(getpid()) + ".json");
  setenv(kVariable, path.c_str(), 0);
  EXPECT_EXIT((setenv("PHALANX_TRACE", std::getenv(kVariable), 1), function(), std::exit(0)),
              ::testing::ExitedWithCode(0), "");
  unsetenv(kVariable);
  std::vector<std::string> lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  std::filesystem::remove(path);
  return lines;
}

/// Queues three slices at once, which the device finishes only when the process exits.
void queue_slices() {
  static Clockwork device;
  static Timeline timeline(stamper(device));
  const auto slice = [](const char* name, Lane lane, double from, double to) {
    if (!timeline.begin()) std::abort();
    device.seconds = from;
    timeline.restart(lane);
    device.seconds = to;
    if (!end(timeline, name)) std::abort();
  };
  slice("first", Lane::Work, 50, 50.1);
  slice("second", Lane::Work, 50.15, 50.2);
  slice("spill", Lane::ToHost, 50.125, 50.15);
  std::this_thread::sleep_for(std::chrono::milliseconds(250));
  core::before_exit([] { device.done_until = 100; });
}

TEST(TimelineDeathTest, ShowsTheDevicesTimesAtExit) {
  std::vector<double> begins;
  std::vector<double> lengths;
  std::vector<std::string> tracks;
  for (const std::string& line : trace_of(queue_slices)) {
    if (std::smatch found; std::regex_search(line, found, std::regex(R"("ts":([0-9.]+),"dur":([0-9.]+))"))) {
      begins.push_back(std::stod(found[1]));
      lengths.push_back(std::stod(found[2]));
    } else if (std::regex_search(line, found, std::regex(R"re("thread_name".*"name":"(.*)")re"))) {
      tracks.push_back(found[1]);
    }
  }
  EXPECT_THAT(tracks, ::testing::ElementsAre("cpu:0", "cpu:0 to host"));
  ASSERT_THAT(lengths, ::testing::ElementsAre(100'000, 50'000, 25'000));
  EXPECT_NEAR(begins[1] - begins[0], 150'000, 1);
  EXPECT_NEAR(begins[2] - begins[0], 125'000, 1);
}

TEST(TimelineDeathTest, ANameStaysText) {
  const auto lines = trace_of([] {
    const core::trace::Span odd(Kind::Kernel, std::string_view("\"},\\\n\0{}%s\xFF", 11));
    const core::trace::Span cut(Kind::Kernel, [] { return std::string(1023, 'a') + "\u00E9"; });
  });
  using ::testing::Contains;
  using ::testing::HasSubstr;
  EXPECT_THAT(lines, Contains(HasSubstr(R"("name":"\"},\\\n\u0000{}%s)"
                                        "\uFFFD\",")));
  EXPECT_THAT(lines, Contains(HasSubstr('"' + std::string(1023, 'a') + "\uFFFD\",")));
}

}  // namespace
}  // namespace phalanx::backend
