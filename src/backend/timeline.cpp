#include "backend/timeline.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <exception>
#include <mutex>
#include <utility>

#include "core/exit.hpp"
#include "core/system.hpp"

namespace phalanx::backend {
namespace {

using core::trace::Clock;

constexpr std::array kLaneNames{"", " to host", " from host"};
/// In each lane. A driver makes the host wait long before so many launches are queued.
constexpr std::size_t kMostWaiting = 1 << 14;

Clock::duration between(const Stamp& from, const Stamp& to) {
  return std::chrono::round<Clock::duration>(std::chrono::duration<double>(to.seconds_since(from)));
}

}  // namespace

/// The slices whose times are not known yet. Thread-safe, since the thread that exits lacks the device's
/// lock.
class Timeline::Backlog {
 public:
  struct Entry {
    core::trace::Slice slice;
    Point begin;
    Point end;
  };

  /// Also shows those that are done. False if there is no room.
  bool add(Lane lane, Entry entry) {
    const std::scoped_lock lock(mutex_);
    show_done();
    auto& waiting = waiting_.at(static_cast<std::size_t>(lane));
    if (waiting.size() >= kMostWaiting) return false;
    waiting.push_back(std::move(entry));
    return true;
  }

  /// Waits a while for all of them.
  void drain() noexcept {
    if (generation_ != core::fork_generation()) return;
    const std::scoped_lock lock(mutex_);
    core::await_for_exit([&] { return show_done(); });
    forget();
  }

 private:
  /// True if none is left.
  bool show_done() noexcept {
    try {
      for (std::size_t lane = 0; lane < waiting_.size(); ++lane) {
        for (auto& queue = waiting_[lane]; !queue.empty() && queue.front().end.stamp->done();
             queue.pop_front())
          show(queue.front(), lane);
      }
    } catch (const std::exception&) {
      forget();  // The device is lost, which its next use reports.
    }
    return std::ranges::all_of(waiting_, [](const auto& queue) { return queue.empty(); });
  }

  // The device's clock gives only differences. But it passed a stamp after that was asked for, and before
  // now, which ties it to the host's clock whenever it was idle.
  void show(Entry& entry, std::size_t lane) {
    core::trace::Slice& slice = entry.slice;
    const Clock::duration length = std::max(between(*entry.begin.stamp, *entry.end.stamp), Clock::duration{});
    Clock::time_point begin = entry.begin.asked_at;
    if (anchor_)
      begin = std::min(anchor_time_ + between(*anchor_, *entry.begin.stamp), Clock::now() - length);
    slice.begin = std::max({begin, entry.begin.asked_at, entry.end.asked_at - length, shown_until_[lane]});
    slice.end = shown_until_[lane] = anchor_time_ = slice.begin + length;
    anchor_ = std::move(entry.end.stamp);
    if (slice.device) core::trace::write(slice, to_string(*slice.device) + kLaneNames[lane]);
  }

  void forget() noexcept {
    for (auto& queue : waiting_) queue.clear();
    anchor_.reset();
  }

  const unsigned generation_ = core::fork_generation();
  std::mutex mutex_;  ///< Guards what follows.
  std::array<std::deque<Entry>, kLaneNames.size()> waiting_;
  std::array<Clock::time_point, kLaneNames.size()> shown_until_{};
  std::unique_ptr<Stamp> anchor_;  ///< A recent one, since a long difference has few digits.
  Clock::time_point anchor_time_;
};

Timeline::Timeline(Stamper stamper) : stamper_(std::move(stamper)) {}

Timeline::~Timeline() {
  if (backlog_) backlog_->drain();
}

Timeline::Point Timeline::stamp(Lane lane) const noexcept {
  try {
    const Clock::time_point now = Clock::now();
    return {core::is_exiting() ? nullptr : stamper_(lane), now};
  } catch (const std::exception&) {
    return {};  // The work itself will meet the same error.
  }
}

bool Timeline::begin() noexcept {
  if (begin_.stamp) return false;
  lane_ = Lane::Work;
  begin_ = stamp(lane_);
  return begin_.stamp != nullptr;
}

void Timeline::restart(Lane lane) noexcept {
  if (!begin_.stamp) return;
  if (Point point = stamp(lane); point.stamp) {
    begin_ = std::move(point);
    lane_ = lane;
  }
}

bool Timeline::end(const core::trace::Slice* slice) noexcept {
  Point begin = std::move(begin_);
  Point end = slice != nullptr && begin.stamp ? stamp(lane_) : Point{};
  if (!end.stamp) return false;
  try {
    if (!backlog_) {
      backlog_ = std::make_shared<Backlog>();
      core::before_exit([weak = std::weak_ptr(backlog_)] {
        if (const auto backlog = weak.lock()) backlog->drain();
      });
    }
    return backlog_->add(lane_, {*slice, std::move(begin), std::move(end)});
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace phalanx::backend
