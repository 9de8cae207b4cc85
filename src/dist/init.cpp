// Finds the job that this process belongs to, and makes its world group.
#include <mutex>

#include <fmt/format.h>
#include <phalanx/dist.hpp>

#include "core/settings.hpp"
#include "core/text.hpp"
#include "dist/communicator.hpp"
#include "dist/shm/job.hpp"
#include "dist/shm/transport.hpp"
#include "exec/recording.hpp"

namespace phalanx::dist {
namespace {

std::optional<int> number_in(const char* variable) {
  return core::parse_int(core::environment(variable).value_or(""));
}

/// Ranks that each took themselves for the whole job would compute wrong results with no error.
void check_alone() {
  for (const char* variable :
       {core::kWorldSizeVariable, "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const int size = number_in(variable).value_or(1); size > 1) {
      throw InvalidState(
          fmt::format("init: {} says that this process is one of {} ranks, but only ranks that `phalanx run` "
                      "started can be joined",
                      variable, size));
    }
  }
}

std::unique_ptr<Transport> connect() {
  if (!core::environment(shm::kJobVariable)) {
    check_alone();
    return shm::make_transport(shm::Job::create(1), 0);
  }
  const int rank = number_in(core::kRankVariable).value_or(-1);
  return shm::make_transport(shm::Job::join(number_in(shm::kJobVariable).value_or(-1), rank), rank);
}

}  // namespace

Group init(Seconds timeout, const std::optional<std::string>& transport) {
  exec::refuse_in_capture("a call of `dist`");
  check_timeout(timeout, "init");
  if (transport && core::normalized(*transport) != "shm") {
    throw ValueError(fmt::format("init: '{}' is not a transport of this build, which has: shm", *transport));
  }

  static std::mutex mutex;
  // Never destroyed: another thread may still be waiting in it when the process exits.
  static const Group* world = nullptr;
  std::unique_lock lock(mutex);
  if (world != nullptr) {
    world->set_timeout(timeout);
    return *world;
  }
  const auto communicator = std::make_shared<detail::Communicator>(connect(), timeout);
  world = new Group(detail::Access::group(communicator));
  lock.unlock();
  communicator->assemble();
  return *world;
}

}  // namespace phalanx::dist
