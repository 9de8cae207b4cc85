// Finds the job that this process belongs to, and makes its world group.
#include <mutex>

#include <fmt/format.h>
#include <phalanx/dist.hpp>

#include "core/settings.hpp"
#include "core/text.hpp"
#include "dist/access.hpp"
#include "dist/communicator.hpp"
#include "dist/mpi/connect.hpp"
#include "dist/reports.hpp"
#include "dist/shm/job.hpp"
#include "dist/shm/transport.hpp"
#include "exec/recording.hpp"

namespace phalanx::dist {
namespace {

std::optional<int> number_in(const char* variable) {
  return core::parse_int(core::environment(variable).value_or(""));
}

/// Ranks that each took themselves for the whole job would compute wrong results with no error.
void check_alone(std::initializer_list<const char*> variables, const char* transport) {
  for (const char* variable : variables) {
    if (const int size = number_in(variable).value_or(1); size > 1) {
      throw InvalidState(fmt::format(
          "init: {} says that this process is one of {} ranks, which the transport '{}' cannot reach. 'shm' "
          "joins ranks that `phalanx run` started, and 'mpi' those of `mpirun` or `srun`",
          variable, size, transport));
    }
  }
}

std::unique_ptr<Transport> connect(const std::optional<std::string>& name, Seconds timeout) {
  const bool has_job = core::environment(shm::kJobVariable).has_value();
  if (name ? *name == "mpi" : !has_job && mpi::was_launched()) {
    if (has_job || !mpi::was_launched()) check_alone({core::kWorldSizeVariable}, "mpi");
    return mpi::connect(timeout);
  }
  if (!has_job) {
    check_alone({core::kWorldSizeVariable, "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"},
                "shm");
    return shm::make_transport(shm::Job::create(1), 0);
  }
  const int rank = number_in(core::kRankVariable).value_or(-1);
  return shm::make_transport(shm::Job::join(number_in(shm::kJobVariable).value_or(-1), rank), rank);
}

}  // namespace

Group init(Seconds timeout, const std::optional<std::string>& transport) {
  exec::refuse_in_capture("a call of `dist`");
  check_timeout(timeout, "init");
  const auto name = transport ? std::optional(core::normalized(*transport)) : std::nullopt;
  if (name && name != "shm" && name != "mpi")
    throw ValueError(fmt::format("init: '{}' is not a transport; the names are shm and mpi", *transport));

  static std::mutex mutex;
  // Never destroyed: another thread may still be waiting in it when the process exits.
  static const Group* world = nullptr;
  std::unique_lock lock(mutex);
  if (world != nullptr) {
    if (name && name != world->transport()) {
      throw InvalidState(fmt::format("init: this process has joined its job by '{}' already, not by '{}'",
                                     world->transport(), *name));
    }
    world->set_timeout(timeout);
    return *world;
  }
  std::shared_ptr<detail::Communicator> communicator;
  try {
    communicator = std::make_shared<detail::Communicator>(connect(name, timeout), timeout);
  } catch (const Breakdown& breakdown) {
    throw_breakdown("init", breakdown);
  }
  world = new Group(detail::Access::group(communicator));
  lock.unlock();
  communicator->assemble();
  return *world;
}

}  // namespace phalanx::dist
