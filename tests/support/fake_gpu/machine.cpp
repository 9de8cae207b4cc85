#include "support/fake_gpu/machine.hpp"

#include <dlfcn.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <memory>
#include <vector>

namespace phalanx::testing::fake {
namespace {

constexpr std::size_t kStackBytes = 256 << 10;

enum class State : std::uint8_t { Running, AtShuffle, AtBarrier, Done };

/// A thread of a kernel that has barriers or shuffles.
struct Fiber {
  ucontext_t context{};
  State state = State::Done;
  std::uint64_t offered = 0;
  std::unique_ptr<std::array<char, kStackBytes>> stack =
      std::make_unique_for_overwrite<std::array<char, kStackBytes>>();
};

/// The one launch that is running.
struct {
  const HostKernel* kernel;
  void** arguments;
  Machine machine;
  ucontext_t scheduler;
  std::deque<Fiber> fibers;
  Fiber* current;
  std::array<std::uint64_t, 64> offered;
} now;

Index position(std::size_t flat, Index extent) {
  return {static_cast<unsigned>(flat % extent.x), static_cast<unsigned>(flat / extent.x % extent.y),
          static_cast<unsigned>(flat / extent.x / extent.y)};
}

std::size_t count(Index extent) { return std::size_t{extent.x} * extent.y * extent.z; }

void pause_at(State state) {
  now.current->state = state;
  swapcontext(&now.current->context, &now.scheduler);
}

std::uint64_t exchange(std::uint64_t value, int lane) {
  now.current->offered = value;
  pause_at(State::AtShuffle);
  return now.offered.at(static_cast<std::size_t>(lane & (now.machine.lanes - 1)));
}

void start(Fiber& fiber) {
  fiber.state = State::Running;
  getcontext(&fiber.context);
  fiber.context.uc_stack = {fiber.stack->data(), 0, kStackBytes};
  makecontext(
      &fiber.context,
      [] {
        now.kernel->run(&now.machine, now.arguments);
        pause_at(State::Done);
      },
      0);
}

/// Runs the threads `first` to `end` up to their next barrier, and says whether they reached one. No other
/// subgroup moves meanwhile, so a missing barrier shows.
bool run_subgroup(std::size_t first, std::size_t end) {
  bool at_barrier = false;
  for (bool fresh = true, shuffling = true; shuffling; fresh = false) {
    shuffling = false;
    for (std::size_t i = first; i < end; ++i) {
      Fiber& fiber = now.fibers[i];
      if (fiber.state == State::Done || (!fresh && fiber.state != State::AtShuffle)) continue;
      now.current = &fiber;
      now.machine.thread = position(i, now.machine.threads);
      swapcontext(&now.scheduler, &fiber.context);
      shuffling |= fiber.state == State::AtShuffle;
      at_barrier |= fiber.state == State::AtBarrier;
    }
    for (std::size_t i = first; i < end; ++i) now.offered.at(i - first) = now.fibers[i].offered;
  }
  return at_barrier;
}

void run_group() {
  const std::size_t threads = count(now.machine.threads);
  if (!now.kernel->cooperates) {
    for (std::size_t i = 0; i < threads; ++i) {
      now.machine.thread = position(i, now.machine.threads);
      now.kernel->run(&now.machine, now.arguments);
    }
    return;
  }
  now.fibers.resize(std::max(now.fibers.size(), threads));
  for (std::size_t i = 0; i < threads; ++i) start(now.fibers[i]);
  const auto lanes = static_cast<std::size_t>(now.machine.lanes);
  for (bool waiting = true; waiting;) {
    waiting = false;
    for (std::size_t first = 0; first < threads; first += lanes)
      waiting |= run_subgroup(first, std::min(first + lanes, threads));
  }
}

}  // namespace

std::string temporary_file() {
  std::string path = std::filesystem::temp_directory_path() / "phalanx-fake-gpu-XXXXXX";
  close(mkstemp(path.data()));
  return path;
}

void* load_image(const void* image) {
  std::streamsize size = 0;
  std::memcpy(&size, image, sizeof size);
  const std::string path = temporary_file();
  std::ofstream(path, std::ios::binary).write(static_cast<const char*>(image) + sizeof size, size);
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  unlink(path.c_str());
  return module;
}

const HostKernel* kernels_of(void* module) {
  return static_cast<const HostKernel*>(dlsym(module, "fake_kernels"));
}

void run_kernel(const HostKernel& kernel, Index groups, Index threads, int lanes, std::size_t shared_bytes,
                void** arguments) {
  std::vector<std::byte> shared(shared_bytes);
  now.kernel = &kernel;
  now.arguments = arguments;
  now.machine = {{}, {}, threads, groups, lanes, shared.data(), [] { pause_at(State::AtBarrier); }, exchange};
  for (std::size_t i = 0; i < count(groups); ++i) {
    now.machine.group = position(i, groups);
    run_group();
  }
}

}  // namespace phalanx::testing::fake
