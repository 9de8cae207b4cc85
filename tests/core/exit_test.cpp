// The exit of a process that has threads in other libraries.
#include "core/exit.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>

#include <gtest/gtest.h>

#include "core/background.hpp"
#include "core/errands.hpp"
#include "core/flush.hpp"
#include "core/system.hpp"

namespace phalanx::core {
namespace {

using ::testing::ExitedWithCode;

std::atomic<bool> is_in_library{false};

/// Like a library that keeps state for each thread, and takes a while to free it.
void enter_library() {
  struct State {
    ~State() {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      is_in_library = false;
    }
  };
  thread_local const State state;
  is_in_library = true;
}

void exit_once_in_library() {
  while (!is_in_library) std::this_thread::yield();
  std::atexit([] { (void)std::fputs(is_in_library ? "too early" : "in time", stderr); });
  std::exit(3);
}

void exit_beside_a_background_job() {
  offer_to_background(enter_library);
  exit_once_in_library();
}

void exit_on_another_thread() { std::thread(exit_beside_a_background_job).join(); }

void exit_on_a_thread_that_found_the_pool_full() {
  for (int i = 0; i < usable_cores(); ++i) {
    offer_to_background([] {
      enter_library();
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
    });
  }
  exit_on_another_thread();
}

void write_to_a_buffered_file(const char* text) {
  std::FILE* const file = fdopen(dup(STDERR_FILENO), "w");
  if (file != nullptr) (void)std::fputs(text, file);
}

/// The thread holds the lock of the file, as one that waits for input does.
void exit_beside_a_reader(std::FILE* (*open)()) {
  write_to_a_buffered_file("before ");
  std::FILE* const file = open();
  write_to_a_buffered_file("after ");
  static std::atomic<bool> is_reading{false};
  std::thread([file] {
    flockfile(file);
    is_reading = true;
    std::this_thread::sleep_for(std::chrono::seconds(20));
    std::abort();
  }).detach();
  while (!is_reading) std::this_thread::yield();
  set_farewell([](int /*status*/) { flush_output(); });
  before_exit(skip_exit_handlers);
  std::exit(3);
}

void start_an_errand_while_exiting() {
  static auto& errands = *new Errands("a test");
  std::atexit([] { (void)std::fputs(errands.start([] {}) ? "started" : "refused", stderr); });
  std::exit(3);
}

void exit_without_handlers() {
  set_farewell([](int status) { (void)std::fprintf(stderr, "farewell %d.", status); });
  std::atexit([] { (void)std::fputs("handler", stderr); });
  before_exit([] { (void)std::fputs("last call, ", stderr); });
  before_exit(skip_exit_handlers);
  std::exit(3);
}

thread_local bool is_abandoned = false;

void exit_beside_a_thread_that_locks(bool abandoned) {
  static ExitMutex mutex;
  static std::atomic<int> rounds{0};
  set_exit_role_check([] { return is_abandoned ? ExitRole::Abandoned : ExitRole::None; });
  before_exit([] { mutex.drain(); });
  std::thread([abandoned] {
    is_abandoned = abandoned;
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
      const std::scoped_lock lock(mutex);
      ++rounds;
    }
  }).detach();
  while (rounds == 0) std::this_thread::yield();
  std::atexit([] {
    const int before = rounds;
    (void)std::fputs(await_for_exit([&] { return rounds > before; }) ? "went on" : "stayed out", stderr);
  });
  std::exit(3);
}

void exit_beside_a_long_step_that_needs_two_locks() {
  static ExitMutex outer;
  static ExitMutex inner;
  before_exit([] { outer.drain(); });
  std::thread([] {
    const std::scoped_lock first(outer);
    is_in_library = true;
    std::this_thread::sleep_for(kExitPatience + std::chrono::seconds(1));
    const std::scoped_lock second(inner);
    is_in_library = false;
  }).detach();
  exit_once_in_library();
}

// A child that starts afresh has no threads or handlers from other tests.
class ExitDeathTest : public ::testing::Test {
  void SetUp() override {
#ifndef __GLIBC__
    GTEST_SKIP() << "the order of exit handlers is that of glibc";
#endif
    GTEST_FLAG_SET(death_test_style, "threadsafe");
  }
};

TEST_F(ExitDeathTest, HandlersRunAfterABackgroundThreadHasEnded) {
  EXPECT_EXIT(exit_beside_a_background_job(), ExitedWithCode(3), "in time");
}

TEST_F(ExitDeathTest, ThatHoldsIfAnotherThreadExits) {
  EXPECT_EXIT(exit_on_another_thread(), ExitedWithCode(3), "in time");
  EXPECT_EXIT(exit_on_a_thread_that_found_the_pool_full(), ExitedWithCode(3), "in time");
}

TEST_F(ExitDeathTest, AThreadThatWaitsForInputHoldsNothingUpAndCostsNoOutput) {
  const char* const both = "before after |after before ";
  EXPECT_EXIT(exit_beside_a_reader([] { return stdin; }), ExitedWithCode(3), both);
  EXPECT_EXIT(exit_beside_a_reader([] { return std::tmpfile(); }), ExitedWithCode(3), both);
}

TEST_F(ExitDeathTest, OnlyAThreadThatCanBeJoinedGoesOnDuringASlowExit) {
  EXPECT_EXIT(exit_beside_a_thread_that_locks(false), ExitedWithCode(3), "went on");
  EXPECT_EXIT(exit_beside_a_thread_that_locks(true), ExitedWithCode(3), "stayed out");
}

TEST_F(ExitDeathTest, HandlersRunAfterALongStepOfAnotherThread) {
  EXPECT_EXIT(exit_beside_a_long_step_that_needs_two_locks(), ExitedWithCode(3), "in time");
}

TEST_F(ExitDeathTest, NoErrandStartsDuringTheExit) {
  EXPECT_EXIT(start_an_errand_while_exiting(), ExitedWithCode(3), "refused");
}

TEST_F(ExitDeathTest, SkippingHandlersKeepsTheStatusAndTheFarewell) {
  EXPECT_EXIT(exit_without_handlers(), ExitedWithCode(3), "last call, farewell 3\\.$");
}

}  // namespace
}  // namespace phalanx::core
