#include "core/cancellation.hpp"

#include <csignal>
#include <thread>

#include <gtest/gtest.h>

#include "core/interrupt.hpp"

namespace phalanx::core {
namespace {

class Cancellation : public ::testing::Test {
 protected:
  void SetUp() override {
    handler_ = std::signal(SIGINT, [](int) {});
    set_interrupt_check([] {});
  }

  void TearDown() override {
    set_interrupt_check(nullptr);
    static_cast<void>(std::signal(SIGINT, handler_));
  }

  static void interrupt_under_a_watch() {
    const SignalWatch watch(true);
    ASSERT_EQ(std::raise(SIGINT), 0);
  }

 private:
  void (*handler_)(int) = nullptr;
};

TEST_F(Cancellation, ALaterWatchActsOnWhatAnEarlierOneSaw) {
  int attempts = 0;
  run_cancellably([&] {
    if (++attempts == 1) interrupt_under_a_watch();
    SignalWatch(true).check();
  });
  EXPECT_EQ(attempts, 2);
}

TEST_F(Cancellation, ALateWatchSeesWhatComesAfterItsBeginning) {
  const auto attempts_if = [](bool begins) {
    int attempts = 0;
    run_cancellably([&] {
      const LateWatch watch;
      if (begins) LateWatch::begin();
      if (++attempts == 1) (void)std::raise(SIGINT);
      SignalWatch(true).check();
    });
    return attempts;
  };
  EXPECT_EQ(attempts_if(true), 2);
  EXPECT_EQ(attempts_if(false), 1);
}

TEST_F(Cancellation, WorkThatBeginsAfterASignalIsLeftAloneWhileOtherWorkStillWatches) {
  bool is_signalled = true;
  run_cancellably([&] {
    const SignalWatch watch(true);
    (void)std::raise(SIGINT);
    cancel_repeatable_work();
    std::thread([&] {
      run_cancellably([&] { is_signalled = static_cast<bool>(SignalWatch(true).signalled()); });
    }).join();
    EXPECT_TRUE(watch.signalled());
  });
  EXPECT_FALSE(is_signalled);
}

TEST_F(Cancellation, AnEarlierSignalEndsTheAttemptBeforeWorkThatCannotBeRepeated) {
  int attempts = 0;
  int writes = 0;
  run_cancellably([&] {
    if (++attempts == 1) interrupt_under_a_watch();
    begin_unrepeatable_work();
    ++writes;
    SignalWatch(true).check();
  });
  EXPECT_EQ(attempts, 2);
  EXPECT_EQ(writes, 1);
}

TEST_F(Cancellation, ASignalDoesNotOutliveItsWork) {
  int attempts = 0;
  run_cancellably(interrupt_under_a_watch);
  run_cancellably([&] {
    ++attempts;
    SignalWatch(true).check();
  });
  EXPECT_EQ(attempts, 1);
}

TEST_F(Cancellation, OnlyASignalEndsWorkThatCannotBeRepeated) {
  const auto attempts_under = [](bool repeatable, void (*disturb)()) {
    int attempts = 0;
    run_cancellably([&] {
      if (!repeatable) begin_unrepeatable_work();
      const SignalWatch watch(true);
      if (++attempts == 1) disturb();
      watch.check();
    });
    return attempts;
  };
  EXPECT_EQ(attempts_under(false, cancel_repeatable_work), 1);
  EXPECT_EQ(attempts_under(false, interrupt_under_a_watch), 2);
  EXPECT_EQ(attempts_under(true, cancel_repeatable_work), 2);
}

}  // namespace
}  // namespace phalanx::core
