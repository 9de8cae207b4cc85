// Eight threads share a budget that is too small for them. It is meant for ThreadSanitizer too.
#include <array>
#include <atomic>
#include <mutex>
#include <random>
#include <thread>
#include <utility>

#include "exec/guarded_device.hpp"

namespace phalanx::testing {
namespace {

using ::testing::Each;
using ::testing::FloatNear;

constexpr int kThreads = 8;
constexpr int kSteps = 60;
constexpr int kMatrixSide = 16;

/// What the threads fill, and a hook drops.
class Cache {
 public:
  void add(const Array& x) {
    const std::scoped_lock lock(mutex_);
    arrays_.push_back(x);
  }
  void clear() {
    const std::scoped_lock lock(mutex_);
    arrays_.clear();
  }

 private:
  std::mutex mutex_;
  std::vector<Array> arrays_;
};

/// One thread's seeded mix of work. Each step checks its values.
class Worker {
 public:
  static constexpr std::size_t kKinds = 7;

  Worker(int seed, Cache& cache, const CapturePool& pool) : random_(seed), cache_(cache), pool_(pool) {}

  void step(std::size_t kind) {
    static constexpr std::array<void (Worker::*)(), kKinds> kEach{
        &Worker::hold,  &Worker::revisit, &Worker::fill_cache, &Worker::multiply,
        &Worker::solve, &Worker::replay,  &Worker::meddle};
    (this->*kEach.at(kind))();
  }

  /// Counts the steps of each kind that the budget did not refuse.
  void run(std::array<std::atomic<int>, kKinds>& done) {
    for (int i = 0; i < kSteps; ++i) {
      const auto kind = static_cast<std::size_t>(below(3) == 0 ? 0 : below(kKinds));
      try {
        step(kind);
        ++done.at(kind);
      } catch (const BudgetExceeded&) {
        held_.clear();
      }
    }
  }

 private:
  int below(std::size_t end) { return static_cast<int>(random_() % end); }
  static Array square(int value) {
    return asarray(std::vector(kMatrixSide * kMatrixSide, static_cast<float>(value)),
                   {kMatrixSide, kMatrixSide});
  }

  void hold() {
    const int first = below(1000);
    const std::pair entry{block(64 + static_cast<std::size_t>(below(kMiB)), first), first};
    if (held_.size() < 8) {
      held_.push_back(entry);
    } else {
      held_[static_cast<std::size_t>(below(held_.size()))] = entry;
    }
  }

  void revisit() {
    if (held_.empty()) return;
    const auto& [x, first] = held_[static_cast<std::size_t>(below(held_.size()))];
    x[0] = x[1] - 1;
    EXPECT_TRUE(counts_from(x, first));
  }

  void fill_cache() { cache_.add(block(kMiB / 2)); }

  void multiply() {
    const int value = below(100);
    EXPECT_THAT(ints(matmul(square(value), square(2))), Each(2 * kMatrixSide * value));
  }

  void solve() {
    const int value = below(10);
    const Array solution =
        linalg::solve(square(1) + eye(kMatrixSide) * kMatrixSide, square(2 * kMatrixSide * value));
    EXPECT_THAT(solution.to_vector<float>(), Each(FloatNear(static_cast<float>(value), 1e-4F)));
  }

  void replay() {
    const Array state = square(0);
    const auto function = [&](const Array& x) {
      state.assign(state + x);
      return matmul(state, x) + 1;
    };
    const int value = below(10);
    const Array x = square(value);
    const Graph graph = below(2) == 0 ? capture(pool_, function, x) : capture(function, x);
    for (int round = 1; round <= 2; ++round)
      EXPECT_THAT(ints(graph(x).at(0)), Each((round * kMatrixSide * value * value) + 1));
  }

  void meddle() {
    const MemoryGuard memory = default_device().memory();
    const std::string name = std::to_string(random_());
    memory.add_hook(name, [x = square(0)](std::size_t /*bytes_short*/) {}, 1);
    memory.empty_cache();
    const MemoryStats stats = memory.stats();
    EXPECT_LE(stats.used_bytes, stats.reserved_bytes);
    memory.remove_hook(name);
  }

  std::mt19937 random_;
  Cache& cache_;
  const CapturePool& pool_;
  std::vector<std::pair<Array, int>> held_;  ///< Each with its first value.
};

TEST_P(GuardedDevice, EightThreadsNeverPassTheBudget) {
  Cache cache;
  // What the device keeps after its first product and solution is no leak.
  for (std::size_t kind = 0; kind < Worker::kKinds; ++kind) Worker(0, cache, CapturePool()).step(kind);
  cache.clear();
  const std::size_t before = live_bytes();

  std::atomic<int> shortages = 0;
  std::atomic<int> rises = 0;
  std::atomic<bool> spilled = false;
  std::array<std::atomic<int>, Worker::kKinds> done{};
  add_hook("cache", [&](std::size_t /*bytes_short*/) {
    ++shortages;
    if (memory().stats().spilled_bytes > 0) spilled = true;
    cache.clear();
  });
  memory().on_pressure([&](Pressure /*level*/) { ++rises; });
  if (can_spill()) memory().set_spill(64 * kMiB);
  allow(16 * kMiB);
  {
    const CapturePool pool;
    // The workers outlast their threads, so that memory is short however those take turns.
    std::vector<Worker> workers = tabulate(kThreads, [&](int seed) { return Worker(seed, cache, pool); });
    std::vector<std::jthread> threads;
    for (Worker& worker : workers) {
      threads.emplace_back([&] {
        const DeviceScope scope(device());
        worker.run(done);
      });
    }
  }
  cache.clear();
  EXPECT_TRUE(kept_budget());
  EXPECT_EQ(live_bytes(), before);
  EXPECT_GT(shortages, 0);
  EXPECT_GT(rises, 0);
  EXPECT_EQ(spilled, can_spill());
  for (const std::atomic<int>& count : done) EXPECT_GE(count, kThreads);
}

}  // namespace
}  // namespace phalanx::testing
