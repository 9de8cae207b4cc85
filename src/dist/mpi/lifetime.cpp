#include "dist/mpi/lifetime.hpp"

#include <thread>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

namespace phalanx::dist::mpi {

Lifetime::Lifetime(const PhalanxMpiPlugin& plugin) {
  std::thread([this, &plugin, may_end = may_end_.get_future()] {
    start_.set_value(plugin.initialize());
    may_end.wait();
    plugin.finalize();
    end_.set_value();
  }).detach();
}

bool Lifetime::await_start(Seconds time) const {
  if (started_.wait_for(time) != std::future_status::ready) return false;
  if (started_.get() != 0)
    throw InvalidState(fmt::format("init: MPI_Init failed with error {}", started_.get()));
  return true;
}

void Lifetime::end(Seconds time) {
  const std::future<void> ended = end_.get_future();
  may_end_.set_value();
  ended.wait_for(time);
}

}  // namespace phalanx::dist::mpi
