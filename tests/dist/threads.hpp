// Runs the ranks of a job as threads of the test.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

#include "dist/access.hpp"
#include "dist/communicator.hpp"
#include "dist/shm/job.hpp"
#include "dist/shm/transport.hpp"

namespace phalanx::dist {

inline constexpr Seconds kPatience{60};

class Deadline final : public Patience {
 public:
  explicit Deadline(Seconds timeout = kPatience) : timeout_(timeout) {}
  [[nodiscard]] Seconds timeout() const override { return timeout_; }
  [[nodiscard]] bool is_abandoned() const override { return false; }

 private:
  Seconds timeout_;
};

/// Runs `body` once for each rank of `job`. A rank whose body returns counts as a process that has exited.
inline void run_ranks(const std::shared_ptr<shm::Job>& job, const std::function<void(int rank)>& body) {
  std::vector<std::jthread> threads;
  threads.reserve(job->size());
  for (int rank = 0; rank < job->size(); ++rank) {
    threads.emplace_back([&, rank] {
      SCOPED_TRACE(testing::Message() << "rank " << rank << " of " << job->size());
      EXPECT_NO_THROW(body(rank));
      job->mark_ended(rank);
    });
  }
}

inline void run_transports(int size, const std::function<void(Transport&)>& body) {
  const auto job = shm::Job::create(size);
  run_ranks(job, [&](int rank) { body(*shm::make_transport(job, rank)); });
}

inline void run_communicators(int size,
                              const std::function<void(std::shared_ptr<detail::Communicator>)>& body) {
  const auto job = shm::Job::create(size);
  run_ranks(job, [&](int rank) {
    body(std::make_shared<detail::Communicator>(shm::make_transport(job, rank), kPatience));
  });
}

inline void run_groups(int size, const std::function<void(const Group&)>& body) {
  run_communicators(size, [&](auto communicator) { body(detail::Access::group(std::move(communicator))); });
}

/// The `E` that `action` throws. The calling rank fails if there is none.
template <class E>
E thrown_by(const std::function<void()>& action) {
  try {
    action();
  } catch (const E& error) {
    return error;
  }
  throw std::logic_error("the expected error was not thrown");
}

}  // namespace phalanx::dist
