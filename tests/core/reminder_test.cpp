#include "core/reminder.hpp"

#include <atomic>
#include <semaphore>

#include <gtest/gtest.h>

namespace phalanx::core {
namespace {

using namespace std::chrono_literals;

TEST(Reminder, TriesUntilItSucceedsAndThenRestsUntilItIsArmedAgain) {
  std::atomic<int> attempts = 0;
  std::counting_semaphore<> succeeded(0);
  Reminder reminder(100us, [&] {
    if (++attempts % 3 != 0) return false;
    succeeded.release();
    return true;
  });
  for (const int expected : {3, 6}) {
    reminder.arm();
    succeeded.acquire();
    std::this_thread::sleep_for(5ms);
    EXPECT_EQ(attempts, expected);
  }
}

TEST(Reminder, StopsWithoutWaitingForItsPeriod) {
  bool attempted = false;
  Reminder reminder(1h, [&] { return attempted = true; });
  reminder.arm();
  reminder.stop();
  EXPECT_FALSE(attempted);
}

}  // namespace
}  // namespace phalanx::core
