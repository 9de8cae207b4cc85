// What the variables of `mpirun` and `srun` say about this process.
#include <cstdlib>
#include <tuple>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "core/settings.hpp"
#include "core/system.hpp"

namespace phalanx::core {
namespace {

using Assignments = std::vector<std::pair<const char*, const char*>>;

/// The job's size, the local rank and the threads, with these variables set.
std::tuple<int, int, int> seen_with(const Assignments& variables) {
  for (const auto& [name, value] : variables) setenv(name, value, 1);
  const std::optional<MpiLaunch> launch = mpi_launch();
  const std::tuple seen{launch ? launch->size : 0, local_rank(), thread_setting()};
  for (const auto& variable : variables) unsetenv(variable.first);
  return seen;
}

TEST(MpiLaunch, EachLauncherGivesTheLocalRankAndTheShareOfCores) {
  if (mpi_launch() || environment("PHALANX_NUM_THREADS")) GTEST_SKIP() << "the variables are set already";
  const int all = usable_cores();
  EXPECT_EQ(seen_with({}), std::tuple(0, 0, all));
  EXPECT_EQ(seen_with({{"OMPI_COMM_WORLD_SIZE", "9000"},
                       {"OMPI_COMM_WORLD_LOCAL_RANK", "3"},
                       {"OMPI_COMM_WORLD_LOCAL_SIZE", "4000"},
                       {"SLURM_STEP_NUM_TASKS", "2"},
                       {"SLURM_LOCALID", "0"}}),
            std::tuple(9000, 3, 1));
  EXPECT_EQ(seen_with({{"PMI_SIZE", "8"}, {"MPI_LOCALRANKID", "0"}, {"MPI_LOCALNRANKS", "1"}}),
            std::tuple(8, 0, all));
  EXPECT_EQ(seen_with({{"PMI_SIZE", "8"}, {"SLURM_LOCALID", "2"}}), std::tuple(8, 2, all));
  EXPECT_EQ(seen_with({{"SLURM_STEP_NUM_TASKS", "8003"},
                       {"SLURM_LOCALID", "5"},
                       {"SLURM_STEP_TASKS_PER_NODE", "4000(x2),3"}}),
            std::tuple(8003, 5, 1));
  EXPECT_EQ(seen_with({{"SLURM_STEP_NUM_TASKS", "1"}}), std::tuple(0, 0, all));
  EXPECT_EQ(seen_with({{"PMI_SIZE", "2"}, {"MPI_LOCALRANKID", "0"}, {"PHALANX_RANK", "1"}}),
            std::tuple(2, 1, all));
}

}  // namespace
}  // namespace phalanx::core
