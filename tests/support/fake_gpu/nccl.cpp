// NCCL and RCCL, whose messages are files in the folder FAKE_GPU_FOLDER. As with the real ones, a transfer
// waits for ever for a frozen peer, and may fail for one that has died or aborted. The process aborts where
// they could hang though all is well, or if the library's destructors run before an aborting thread has
// ended. These variables are in milliseconds:
//
//   FAKE_GPU_ABORT_MS  how long an abort takes
//   FAKE_GPU_POLL_MS   how long it takes to ask for a communicator's state
//   FAKE_GPU_DYING_MS  the next transfer closes its connections, and so much later the process is killed
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <thread>
#include <vector>

#include "backend/cuda_hip/nccl_api.hpp"
#include "support/fake_gpu/fake.hpp"
#include "support/fake_gpu/memory.hpp"
#include "support/fake_gpu/streams.hpp"

namespace phalanx::testing::fake {
namespace {

constexpr int kInvalidArgument = 4;
constexpr int kInvalidUsage = 5;
constexpr int kRemoteError = 6;

struct Transfer {
  std::string file;
  void* memory;  ///< Null for a send, which is done once its file has gone.
  std::size_t bytes;
  void* stream;
};

struct Communicator {
  std::string prefix;
  int size;
  int rank;
  bool has_joined = false;
  std::set<pid_t> processes = {};
  std::map<std::pair<int, int>, int> counts = {};
  std::vector<Transfer> transfers = {};

  std::string next_file(int from, int to) {
    return prefix + std::to_string(from) + "-" + std::to_string(to) + "-" +
           std::to_string(counts[{from, to}]++);
  }
};

/// The one whose transfers are under way.
Communicator* busy = nullptr;
thread_local int group_depth = 0;
int last_id = 0;
int communicators_made = 0;

std::atomic<int> threads_that_aborted{0};

struct AbortingThread {
  AbortingThread() { ++threads_that_aborted; }
  ~AbortingThread() {
    if (is_slow) std::this_thread::sleep_for(std::chrono::milliseconds(100));
    --threads_that_aborted;
  }
  bool is_slow = false;
};

const struct Teardown {
  ~Teardown() {
    if (threads_that_aborted > 0) std::abort();
  }
} kTeardown;

void publish(const std::string& file, const void* bytes, std::size_t count) {
  std::ofstream(file + "~").write(static_cast<const char*>(bytes), static_cast<std::streamsize>(count));
  std::filesystem::rename(file + "~", file);
}

int meet_the_others(Communicator& own) {
  std::set<std::string> cards;
  for (int rank = 0; rank < own.size; ++rank) {
    std::string card;
    pid_t process = 0;
    if (!(std::ifstream(own.prefix + std::to_string(rank)) >> process >> card)) return kNcclInProgress;
    own.processes.insert(process);
    if (!cards.insert(card).second) return kInvalidUsage;
  }
  own.has_joined = true;
  return 0;
}

bool finish(const Transfer& transfer) {
  const bool is_there = std::filesystem::exists(transfer.file);
  if (transfer.memory == nullptr) return !is_there;
  if (!is_there) return false;
  if (std::filesystem::file_size(transfer.file) != transfer.bytes) std::abort();
  enqueue(transfer.stream, {{transfer.memory, transfer.bytes, true}}, [&] {
    std::ifstream(transfer.file)
        .read(static_cast<char*>(transfer.memory), static_cast<std::streamsize>(transfer.bytes));
  });
  return std::filesystem::remove(transfer.file);
}

void close_connections(const Communicator& own) { std::ofstream(own.prefix + "closed").flush(); }

void die_if_told(const Communicator& own) {
  const std::chrono::milliseconds time(setting("FAKE_GPU_DYING_MS", 0));
  if (time.count() == 0) return;
  close_connections(own);
  std::this_thread::sleep_for(time);
  kill(getpid(), SIGKILL);
}

bool has_lost_a_peer(const Communicator& own) {
  if (std::filesystem::exists(own.prefix + "closed")) return true;
  return !own.transfers.empty() &&
         std::ranges::any_of(own.processes, [](pid_t each) { return getpgid(each) < 0; });
}

int admit(const void* memory, std::size_t count, int type, int peer, Communicator& own, void* stream) {
  if (group_depth == 0 || !own.has_joined) return kInvalidUsage;
  if (type != kNcclByte || peer < 0 || peer >= own.size || !is_on_device(memory, count) ||
      !is_current(stream))
    return kInvalidArgument;
  die_if_told(own);
  const bool was_amd = is_amd;
  // The kernels of two communicators may hold each other up. Another thread may be about to abort the first.
  for (int tries = 0; busy != nullptr && busy != &own; ++tries) {
    if (tries == 5000) std::abort();
    mutex.unlock();
    usleep(1000);
    mutex.lock();
  }
  is_amd = was_amd;
  busy = &own;
  return 0;
}

struct Served {
  static int version(int* to) { return *to = static_cast<int>(setting("FAKE_GPU_NCCL_RELEASE", 22809)), 0; }

  static int new_id(NcclId* to) {
    return std::snprintf(reinterpret_cast<char*>(to), sizeof *to, "%d-%d-", getpid(), ++last_id) < 0;
  }

  static int join(void** to, int size, NcclId id, int rank, NcclConfig* config) {
    if (config->magic != NcclConfig{}.magic || config->blocking != 0) return kInvalidArgument;
    auto* own =
        new Communicator{setting("FAKE_GPU_FOLDER", "") + "/" + reinterpret_cast<char*>(&id), size, rank};
    const std::string card =
        std::to_string(getpid()) + " " + setting("NCCL_HOSTID", "") + ":" + setting("FAKE_GPU_CARD", "");
    publish(own->prefix + std::to_string(rank), card.data(), card.size());
    ++communicators_made;
    *to = own;
    return kNcclInProgress;
  }

  static int state(void* handle, int* to) {
    Communicator& own = *static_cast<Communicator*>(handle);
    if (!own.has_joined) return *to = meet_the_others(own), 0;
    std::this_thread::sleep_for(std::chrono::milliseconds(setting("FAKE_GPU_POLL_MS", 0)));
    std::erase_if(own.transfers, finish);
    if (has_lost_a_peer(own)) return *to = kRemoteError, 0;
    if (own.transfers.empty() && busy == &own) busy = nullptr;
    return *to = own.transfers.empty() ? 0 : kNcclInProgress, 0;
  }

  static int abort(void* handle) {
    if (busy == handle) busy = nullptr;
    close_connections(*static_cast<Communicator*>(handle));
    delete static_cast<Communicator*>(handle);
    const std::chrono::milliseconds time(setting("FAKE_GPU_ABORT_MS", 0));
    thread_local AbortingThread thread;
    thread.is_slow = time.count() > 0;
    mutex.unlock();
    std::this_thread::sleep_for(time / 2);
    // A library also registers destructors while it works.
    static const Teardown late;
    std::this_thread::sleep_for(time / 2);
    mutex.lock();
    return 0;
  }
  static int group_start() { return ++group_depth, 0; }
  static int group_end() { return group_depth-- > 0 ? kNcclInProgress : kInvalidUsage; }

  static int send(const void* memory, std::size_t count, int type, int peer, void* handle, void* stream) {
    Communicator& own = *static_cast<Communicator*>(handle);
    if (const int status = admit(memory, count, type, peer, own, stream)) return status;
    const std::string file = own.next_file(own.rank, peer);
    own.transfers.push_back({file, nullptr, count, stream});
    return enqueue(stream, {{memory, count, false}}, [&] { publish(file, memory, count); });
  }

  static int receive(void* memory, std::size_t count, int type, int peer, void* handle, void* stream) {
    Communicator& own = *static_cast<Communicator*>(handle);
    if (const int status = admit(memory, count, type, peer, own, stream)) return status;
    own.transfers.push_back({own.next_file(peer, own.rank), memory, count, stream});
    return 0;
  }
};

/// Both vendors use these names, but only NVIDIA's callers have pushed a context.
template <class Function, class... Arguments>
int serve_either(const char* symbol, Function function, Arguments... arguments) {
  return serve(symbol, [&] {
    is_amd = false;
    is_amd = own_device() == nullptr;
    return function(arguments...);
  });
}

}  // namespace

#define PHALANX_ROW(name, symbol, parameters) \
  PHALANX_EXPORT(symbol, parameters,          \
                 [](auto... given) { return serve_either(#symbol, Served::name, given...); })
PHALANX_NCCL_FUNCTIONS(PHALANX_ROW)
PHALANX_EXPORT(fake_communicators_made, (), [] { return communicators_made; })

// NOLINTBEGIN(readability-identifier-naming): the names are the vendors'
extern "C" [[gnu::visibility("default")]] const char* ncclGetErrorString(int /*status*/) {
  return "a fake failure";
}
extern "C" [[gnu::visibility("default")]] const char* ncclGetLastError(void* /*handle*/) { return ""; }
// NOLINTEND(readability-identifier-naming)

}  // namespace phalanx::testing::fake
