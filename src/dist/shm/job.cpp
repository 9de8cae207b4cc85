#include "dist/shm/job.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <system_error>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "core/system.hpp"

namespace phalanx::dist::shm {
namespace {

// Above the standard streams, and the descriptors that a shell script around a rank would redirect.
constexpr int kLowestDescriptor = 32;

/// Reports `errno`, and closes `descriptor`.
[[noreturn]] void fail(const char* action, int descriptor) {
  const std::string cause = std::generic_category().message(errno);
  if (descriptor >= 0) close(descriptor);
  throw InvalidState(fmt::format("cannot {} the shared memory of the job: {}", action, cause));
}

/// A rank holds a lock on the byte with its number. The kernel drops that lock however the process ends, and
/// a fork does not inherit it, so it tells the truth even when the launcher sees only a script around the
/// rank.
struct flock life_lock(int rank) {
  struct flock lock{};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  lock.l_start = rank;
  lock.l_len = 1;
  return lock;
}

void add_own_cores([[maybe_unused]] Roster& roster) {
#ifdef __linux__
  cpu_set_t own{};
  if (sched_getaffinity(0, sizeof own, &own) != 0) return;
  for (std::size_t core = 0; core < 64 * roster.cores.size(); ++core) {
    if (CPU_ISSET(core, &own)) roster.cores.at(core / 64) |= std::uint64_t{1} << (core % 64);
  }
#endif
}

}  // namespace

Job::Job(int descriptor, int size)
    : descriptor_(descriptor),
      size_(size),
      roster_(static_cast<Roster*>(
          mmap(nullptr, sizeof(Roster), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0))) {
  if (roster_ == MAP_FAILED) fail("map", descriptor);
}

Job::~Job() {
  munmap(roster_, sizeof(Roster));
  close(descriptor_);
}

std::shared_ptr<Job> Job::create(int size, int (*open_file)()) {
  const int first = open_file();
  if (first < 0) fail("create", first);
  const int descriptor = fcntl(first, F_DUPFD_CLOEXEC, kLowestDescriptor);
  if (descriptor < 0) fail("create", first);
  close(first);
  const std::uint64_t end = kWorldRegion + region_bytes(size);
  if (ftruncate(descriptor, static_cast<off_t>(end)) != 0) fail("size", descriptor);
  std::shared_ptr<Job> job(new Job(descriptor, size));
  job->roster_->identity = {.magic = kMagic, .size = size};
  job->roster_->end = end;
  job->roster_->launcher_cores = core::usable_cores();
  return job;
}

std::shared_ptr<Job> Job::join(int descriptor, int rank) {
  Identity identity{};
  if (pread(descriptor, &identity, sizeof identity, 0) != sizeof identity || identity.magic != kMagic) {
    throw InvalidState(fmt::format(
        "init: {} does not name the memory of a job. Either `phalanx run` is of another version than this "
        "library, or a program between it and this process closed that file descriptor. Unset the variable "
        "to run alone",
        kJobVariable));
  }
  if (rank < 0 || rank >= identity.size) {
    throw InvalidState(
        fmt::format("init: PHALANX_RANK does not name a rank of this job of {}", identity.size));
  }
  std::shared_ptr<Job> job(new Job(descriptor, static_cast<int>(identity.size)));
  fcntl(descriptor, F_SETFD, FD_CLOEXEC);

  // The lock comes first: a rank that has joined and holds no lock counts as dead.
  struct flock lock = life_lock(rank);
  const bool locked = fcntl(descriptor, F_SETLK, &lock) == 0;
  if (!locked && errno != EACCES && errno != EAGAIN) fail("lock", -1);
  if (!locked || job->roster_->ranks.at(rank).joined.exchange(1) != 0) {
    throw InvalidState(fmt::format(
        "init: another process has joined as rank {} already; give each program a `phalanx run` of its own",
        rank));
  }
  add_own_cores(*job->roster_);
  return job;
}

bool Job::is_crowded() const {
  int cores = 0;
  for (const auto& word : roster_->cores) cores += std::popcount(word.load());
  return size_ > roster_->launcher_cores || (cores > 0 && size_ > cores);
}

std::uint64_t Job::add_region(int size) const {
  // A write grows the file and, unlike `ftruncate`, cannot undo what another rank has added meanwhile.
  const std::uint64_t offset = roster_->end.fetch_add(region_bytes(size));
  if (pwrite(descriptor_, "", 1, static_cast<off_t>(offset + region_bytes(size) - 1)) != 1) fail("grow", -1);
  return offset;
}

std::shared_ptr<Commons> Job::map_region(std::uint64_t offset, int size) const {
  const std::size_t bytes = region_bytes(size);
  void* start =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, static_cast<off_t>(offset));
  if (start == MAP_FAILED) fail("map", -1);
  return {static_cast<Commons*>(start), [bytes](Commons* commons) { munmap(commons, bytes); }};
}

void Job::discard_region([[maybe_unused]] std::uint64_t offset, [[maybe_unused]] int size) const noexcept {
#ifdef __linux__
  fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
            static_cast<off_t>(region_bytes(size)));
#endif
}

bool Job::has_ended(int rank) const {
  const Presence& presence = roster_->ranks.at(rank);
  if (presence.departure != 0) return true;
  if (presence.joined == 0) return false;
  struct flock lock = life_lock(rank);
  if (fcntl(descriptor_, F_GETLK, &lock) != 0 || lock.l_type != F_UNLCK) return false;
  mark_ended(rank);
  return true;
}

std::uint32_t Job::mark_ended(int rank) const {
  std::atomic<std::uint32_t>& departure = roster_->ranks.at(rank).departure;
  std::uint32_t living = 0;
  if (departure == living) departure.compare_exchange_strong(living, ++roster_->departures);
  return departure;
}

}  // namespace phalanx::dist::shm
