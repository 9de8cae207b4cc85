// Puts a GPU's work on the trace at the times at which it really ran, without waiting for it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "core/trace.hpp"

namespace phalanx::backend {

/// A point in a device's work, at which the device reads its clock. Any thread may use or drop it, even while
/// the process exits. Its functions may throw.
class Stamp {
 public:
  virtual ~Stamp() = default;
  [[nodiscard]] virtual bool done() const = 0;
  /// Both are done, and of one device. Negative if `other` came later.
  [[nodiscard]] virtual double seconds_since(const Stamp& other) const = 0;
};

/// Its device's lock guards it.
class Timeline {
 public:
  /// A stream of the device. Each has a track.
  enum class Lane : std::uint8_t { Work, ToHost, FromHost };
  /// Gives a stamp after the lane's work so far, and does not wait. It may throw, or give null if none can be
  /// had now.
  using Stamper = std::function<std::unique_ptr<Stamp>(Lane)>;

  explicit Timeline(Stamper stamper);
  ~Timeline();
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;

  /// Begins a slice on the lane Work. False if it cannot be timed, or if one has begun already.
  [[nodiscard]] bool begin() noexcept;
  /// If a slice has begun, it begins anew, on `lane`. This leaves out a compile, or a wait for another lane.
  void restart(Lane lane = Lane::Work) noexcept;
  /// Ends it, and will show it as `slice`, which has a device. False if it will not, as with a null `slice`.
  bool end(const core::trace::Slice* slice) noexcept;

 private:
  class Backlog;
  struct Point {
    std::unique_ptr<Stamp> stamp;
    core::trace::Clock::time_point asked_at;
  };

  [[nodiscard]] Point stamp(Lane lane) const noexcept;

  Stamper stamper_;
  Point begin_;
  Lane lane_ = Lane::Work;
  std::shared_ptr<Backlog> backlog_;
};

}  // namespace phalanx::backend
