#include "dist/shm/job.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

namespace phalanx::dist::shm {
namespace {

// Above the standard streams, and the descriptors that a shell script around a rank would redirect.
constexpr int kLowestDescriptor = 32;

std::size_t segment_bytes(int size) {
  return sizeof(Segment) + (static_cast<std::size_t>(size) * sizeof(Mailbox));
}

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

}  // namespace

Job::Job(int descriptor, int size)
    : descriptor_(descriptor),
      size_(size),
      segment_(static_cast<Segment*>(
          mmap(nullptr, segment_bytes(size), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0))) {
  if (segment_ == MAP_FAILED) fail("map", descriptor);
}

Job::~Job() {
  munmap(segment_, segment_bytes(size_));
  close(descriptor_);
}

std::shared_ptr<Job> Job::create(int size, int (*open_file)()) {
  const int first = open_file();
  if (first < 0) fail("create", first);
  const int descriptor = fcntl(first, F_DUPFD_CLOEXEC, kLowestDescriptor);
  if (descriptor < 0) fail("create", first);
  close(first);
  if (ftruncate(descriptor, static_cast<off_t>(segment_bytes(size))) != 0) fail("size", descriptor);
  std::shared_ptr<Job> job(new Job(descriptor, size));
  job->segment_->roster.identity = {.magic = kMagic, .size = size};
  return job;
}

std::shared_ptr<Job> Job::join(int descriptor, int rank) {
  Identity identity{};
  if (pread(descriptor, &identity, sizeof identity, 0) != sizeof identity || identity.magic != kMagic) {
    throw InvalidState(fmt::format(
        "init: {} does not name the memory of a job. Either `phalanx run` is of another version than this "
        "library, or "
        "a program between it and this process closed that file descriptor. Unset the variable to run alone",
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
  if (!locked || job->segment_->roster.ranks.at(rank).joined.exchange(1) != 0) {
    throw InvalidState(fmt::format(
        "init: another process has joined as rank {} already; give each program a `phalanx run` of its own",
        rank));
  }
  return job;
}

std::span<Mailbox> Job::mailboxes() const {
  return {reinterpret_cast<Mailbox*>(segment_ + 1), static_cast<std::size_t>(size_)};
}

bool Job::has_ended(int rank) const {
  const Presence& presence = segment_->roster.ranks.at(rank);
  if (presence.departure != 0) return true;
  if (presence.joined == 0) return false;
  struct flock lock = life_lock(rank);
  if (fcntl(descriptor_, F_GETLK, &lock) != 0 || lock.l_type != F_UNLCK) return false;
  mark_ended(rank);
  return true;
}

std::uint32_t Job::mark_ended(int rank) const {
  std::atomic<std::uint32_t>& departure = segment_->roster.ranks.at(rank).departure;
  std::uint32_t living = 0;
  if (departure == living) departure.compare_exchange_strong(living, ++segment_->roster.departures);
  return departure;
}

}  // namespace phalanx::dist::shm
