#include "backend/cuda_hip/nccl.hpp"

#include <atomic>
#include <chrono>
#include <utility>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "backend/loss.hpp"
#include "core/errands.hpp"
#include "core/exit.hpp"

namespace phalanx::backend::cuda_hip {
namespace {

using Clock = std::chrono::steady_clock;

/// Earlier releases cannot be relied on to abort a communicator that does not block.
constexpr int kOldestNccl = 21800;
/// Older releases keep a call's state with the thread that made it, until the abort has cleared it. So a new
/// communicator gives aborts so long to finish.
constexpr std::chrono::seconds kAbortPatience{2};

void check(const NcclApi& api, int status, const char* call) {
  if (status == 0 || status == kNcclInProgress) return;
  const char* detail = api.last_error(nullptr);
  const bool has_detail = detail != nullptr && *detail != '\0';
  throw DriverError(status, call,
                    fmt::format("{}{}{}; with PHALANX_GPU_LINK=host the data goes through the host",
                                api.error_string(status), has_detail ? ": " : "", has_detail ? detail : ""));
}

/// All that the library may touch until the communicator is aborted.
struct Communicator {
  Communicator(const NcclApi& api, const Queue& queue) : api(api), queue(queue) {}

  /// Also for one that is idle, since destroying it may wait for the peers.
  void abort() const noexcept {
    ignoring_loss([&] {
      const Current current = queue.enter();
      const Driver& driver = queue.driver();
      if (handle != nullptr) api.abort(handle);
      if (stream != nullptr) {
        driver.stream_synchronize(stream);
        driver.stream_destroy(stream);
      }
      if (event != nullptr) driver.event_destroy(event);
    });
  }

  const NcclApi api;
  const Queue& queue;
  NcclConfig config;
  void* handle = nullptr;
  void* stream = nullptr;
  void* event = nullptr;
  std::shared_ptr<const void> owner;
};

core::Errands& aborts() {
  static auto& errands = *new core::Errands("the abort of a communicator");
  return errands;
}

std::atomic<Clock::time_point> latest_abort;

/// An abort may itself be waiting for a frozen peer, so one that is overdue does not count.
bool is_aborting() { return Clock::now() < latest_abort.load() + kAbortPatience && aborts().are_under_way(); }

/// Aborting stops the kernels at once, but then joins the library's threads, for as long as that takes. A
/// communicator that is left at exit is not aborted: the library's own destructors may have run.
void abort_in_background(const std::shared_ptr<Communicator>& communicator) noexcept {
  if (core::is_exiting()) return;
  latest_abort = Clock::now();
  if (!aborts().start([communicator] { communicator->abort(); }) && !core::is_exiting())
    communicator->abort();
}

class NcclChannel final : public Channel {
 public:
  NcclChannel(const NcclApi& api, const Queue& queue, const PeerKey& key, int size, int rank)
      : own_(std::make_shared<Communicator>(api, queue)), id_{key}, size_(size), rank_(rank) {}

  ~NcclChannel() override { abort_in_background(own_); }
  NcclChannel(const NcclChannel&) = delete;
  NcclChannel& operator=(const NcclChannel&) = delete;

  // A thread of the library launches the kernel, so the stream says nothing while that is in progress.
  bool is_idle() override {
    const Queue& queue = own_->queue;
    const Current current = queue.enter();
    if (own_->handle == nullptr) {
      if (is_aborting()) return false;
      join();
    }
    int state = 0;
    check(own_->api, own_->api.state(own_->handle, &state), last_call_);
    check(own_->api, state, last_call_);
    if (state == kNcclInProgress || !queue.is_done(queue.driver().stream_query, own_->stream)) return false;
    own_->owner.reset();
    return true;
  }

  void start(std::span<const Transfer> sends, std::span<const Transfer> receives,
             std::shared_ptr<const void> owner) override {
    if (sends.empty() && receives.empty()) return;
    const NcclApi& api = own_->api;
    const Queue& queue = own_->queue;
    const Current current = queue.enter();
    queue.call(queue.driver().event_record, own_->event, queue.main_stream());
    queue.call(queue.driver().stream_wait, own_->stream, own_->event, 0U);
    own_->owner = std::move(owner);
    last_call_ = api.group_end.name;
    check(api, api.group_start(), api.group_start.name);
    // The group is this thread's, and has to be ended whatever happens in it.
    int refusal = 0;
    const auto add = [&](const auto& function, std::span<const Transfer> transfers) {
      for (const auto& [peer, memory, bytes] : transfers) {
        const int status = function(memory, bytes, kNcclByte, peer, own_->handle, own_->stream);
        if (status != 0 && status != kNcclInProgress) refusal = status;
      }
    };
    add(api.send, sends);
    add(api.receive, receives);
    check(api, api.group_end(), last_call_);
    check(api, refusal, last_call_);
  }

 private:
  void join() {
    const Queue& queue = own_->queue;
    own_->stream = queue.create_stream();
    queue.call(queue.driver().event_create, &own_->event, unsigned{kNoTiming});
    last_call_ = own_->api.join.name;
    check(own_->api, own_->api.join(&own_->handle, size_, id_, rank_, &own_->config), last_call_);
  }

  std::shared_ptr<Communicator> own_;
  NcclId id_;
  int size_;
  int rank_;
  const char* last_call_ = "";
};

}  // namespace

NcclApi load_nccl(const Driver& driver) {
  const core::Library library(driver.vendor().channel_search(driver.release()));
  NcclApi api;
  api.version.bind(library, "ncclGetVersion");
  if (int release = 0; api.version(&release) != 0 || release < kOldestNccl) {
    throw core::LibraryError(fmt::format("{} is older than {} 2.{}", api.version.file().string(),
                                         driver.vendor().channel_name, kOldestNccl / 100 % 100));
  }
  PHALANX_NCCL_FUNCTIONS(PHALANX_BIND)
  library.bind(api.error_string, "ncclGetErrorString");
  library.bind(api.last_error, "ncclGetLastError");
  return api;
}

PeerKey new_nccl_key(const NcclApi& api, const Queue& queue) {
  const Current current = queue.enter();
  NcclId id;
  check(api, api.new_id(&id), api.new_id.name);
  return id.bytes;
}

std::unique_ptr<Channel> join_nccl(const NcclApi& api, const Queue& queue, const PeerKey& key, int size,
                                   int rank) {
  return std::make_unique<NcclChannel>(api, queue, key, size, rank);
}

}  // namespace phalanx::backend::cuda_hip
