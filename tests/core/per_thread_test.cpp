#include "core/per_thread.hpp"

#include <atomic>
#include <cstdlib>
#include <iostream>
#include <thread>

#include <gtest/gtest.h>

namespace phalanx::core {
namespace {

struct Counted {
  static inline std::atomic<int> alive = 0;
  int number = 0;

  Counted() { ++alive; }
  ~Counted() { --alive; }
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
};

TEST(PerThread, IsMadeAtFirstUseAndEndsWithItsThread) {
  const auto use = [] {
    EXPECT_EQ(PerThread<Counted>::find(), nullptr);
    ++PerThread<Counted>::get().number;
    EXPECT_EQ(PerThread<Counted>::get().number, 1);
    EXPECT_EQ(Counted::alive, 1);
  };
  std::thread(use).join();
  std::thread(use).join();
  EXPECT_EQ(Counted::alive, 0);
}

void exit_with_a_handler_that_uses_it() {
  PerThread<Counted>::get().number = 7;
  std::atexit([] {
    const int number = PerThread<Counted>::get().number;
    std::cerr << "number " << number << ", alive " << Counted::alive;
  });
  std::exit(3);
}

TEST(PerThread, AnExitHandlerGetsANewOne) {
#ifndef __linux__
  GTEST_SKIP() << "the order of exit handlers is that of Linux";
#endif
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_with_a_handler_that_uses_it(), ::testing::ExitedWithCode(3), "number 0, alive 1");
}

}  // namespace
}  // namespace phalanx::core
