#include "dist/mpi/connect.hpp"

#include <cstdio>
#include <cstdlib>
#include <thread>
#include <utility>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "core/exit.hpp"
#include "core/flush.hpp"
#include "core/interrupt.hpp"
#include "core/library.hpp"
#include "core/settings.hpp"
#include "core/system.hpp"
#include "dist/mpi/lifetime.hpp"
#include "dist/mpi/plugin_file.hpp"
#include "dist/mpi/plugin_network.hpp"
#include "dist/mpi/transport.hpp"

namespace phalanx::dist::mpi {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr const char* kWayOut = "Build it for the launcher's MPI with `phalanx build-mpi`, which runs mpicxx";

/// How far this process has come. A `connect` that has timed out can be repeated, and goes on from there.
struct Session {
  const PhalanxMpiPlugin* plugin = nullptr;
  unsigned generation = 0;
  std::optional<Lifetime> lifetime;  ///< Unless the program started MPI.
  int rank = 0;
  int size = 0;  ///< Set once the plug-in is opening.
  std::optional<std::string> refusal;
  std::optional<PluginNetwork> network;
  std::optional<Endpoint> endpoint;
  std::optional<Endpoint::Parting> parting;
};

/// Never destroyed: MPI holds its memory, and groups may be dropped after the exit handlers have run.
Session& session() {
  static auto* const instance = new Session;
  return *instance;
}

std::string describe(const std::optional<core::MpiLaunch>& launch) {
  if (!launch) return "the transport 'mpi' was asked for";
  return fmt::format("{} says that this process is one of {} ranks", launch->variable, launch->size);
}

const PhalanxMpiPlugin& load(const std::optional<core::MpiLaunch>& launch) {
  try {
    return find_plugin();
  } catch (const core::LibraryError& error) {
    throw InvalidState(fmt::format("init: {}, but the MPI plug-in cannot be used: {}. {}", describe(launch),
                                   error.what(), kWayOut));
  }
}

/// `status` is that of the process, as far as it is known.
void part(int status) {
  Session& job = session();
  if (!job.endpoint || job.parting) return;
  // The job may be ended as soon as all have said goodbye.
  core::flush_output();
  job.parting = Endpoint::Parting::RestRunning;
  try {
    job.parting = job.endpoint->part(core::kExitPatience, status != 0);
  } catch (const Error& error) {
    fmt::print(stderr, "phalanx: {}\n", error.what());
  }
  const auto lock = job.endpoint->lock();
  job.network->close();
  // MPI_Finalize would wait for ranks that are frozen, and so would a fault-tolerant launcher.
  if (job.parting == Endpoint::Parting::RestEvicted) job.plugin->abort(0);
  if (job.parting == Endpoint::Parting::RestLate) job.plugin->abort(status != 0 ? status : 1);
}

void at_exit(int status) {
  Session& job = session();
  if (job.generation != core::fork_generation() || job.size == 0 || job.plugin->stage() != 1) return;
  part(status);
  if (job.lifetime && (job.refusal || job.parting == Endpoint::Parting::Complete))
    job.lifetime->end(core::kExitPatience);
  // The launcher would make the status of an evicted rank that of the job.
  if (status != 0 && job.endpoint && !job.endpoint->has_failed() && job.endpoint->is_evicted()) std::_Exit(0);
}

/// MPI does not say who is missing, so a timeout names all others.
void await_connection(core::FunctionRef<bool()> ready, int rank, int size, Seconds timeout) {
  for (const auto start = Clock::now(); !ready(); core::poll_interrupt()) {
    const Seconds waited = Clock::now() - start;
    if (waited > timeout && size > 1) {
      std::vector<int> others;
      for (int other = 0; other < size; ++other) {
        if (other != rank) others.push_back(other);
      }
      throw Breakdown(Breakdown::Cause::Late, others, timeout);
    }
    std::this_thread::sleep_for(std::min<Seconds>(waited / 16, 10ms));
  }
}

[[noreturn]] void refuse(std::string reason) {
  session().refusal = reason;
  throw InvalidState(reason);
}

void check(int error) {
  if (error != 0)
    refuse(fmt::format("init: MPI could not join the ranks: {}", session().plugin->explain(error)));
}

void start(const std::optional<core::MpiLaunch>& launch, Seconds timeout) {
  Session& job = session();
  if (!job.lifetime && job.plugin->stage() == 0) {
    // MPICH would end the process here, unless it was built for PMIx.
    if (launch && std::string_view(launch->variable).starts_with("OMPI") &&
        std::string_view(job.plugin->library()).starts_with("MPICH")) {
      throw InvalidState(
          fmt::format("init: {} of Open MPI, but the MPI plug-in uses MPICH. {}", describe(launch), kWayOut));
    }
    job.lifetime.emplace(*job.plugin);
  }
  if (job.lifetime) {
    await_connection([&] { return job.lifetime->await_start(10ms); }, launch ? launch->rank.value_or(0) : 0,
                     launch ? launch->size : 1, timeout);
  }
  if (job.plugin->stage() != 1) throw InvalidState("init: the program has already finalized MPI");
  if (job.size != 0) return;
  job.generation = core::fork_generation();
  core::set_farewell(at_exit);
  check(job.plugin->open([] { part(0); }, &job.rank, &job.size));
}

}  // namespace

bool was_launched() { return core::mpi_launch().has_value(); }

std::unique_ptr<Transport> connect(Seconds timeout) {
  Session& job = session();
  if (job.refusal) throw InvalidState(*job.refusal);
  if (job.endpoint) throw InvalidState("init: this process has joined its MPI job before");
  const std::optional<core::MpiLaunch> launch = core::mpi_launch();
  if (launch && !launch->rank) {
    throw InvalidState(
        fmt::format("init: {}, but no launcher has given it a rank. Start it with mpirun or "
                    "srun, or unset the variable",
                    describe(launch)));
  }
  if (job.plugin == nullptr) job.plugin = &load(launch);
  start(launch, timeout);
  const auto is_open = [&] {
    int answer = 0;
    check(job.plugin->test_open(&answer));
    return answer != 0;
  };
  await_connection(is_open, job.rank, job.size, timeout);
  // An MPI that does not understand the launcher makes each process a job of its own.
  if (launch && job.size == 1 && launch->size > 1) {
    refuse(fmt::format("init: {}, but the MPI plug-in, which uses {}, finds it alone. {}", describe(launch),
                       job.plugin->library(), kWayOut));
  }
  job.network.emplace(*job.plugin, job.rank, job.size);
  return make_world(job.endpoint.emplace(*job.network));
}

}  // namespace phalanx::dist::mpi
