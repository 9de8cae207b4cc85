// Gathers dispatches and copies, since a submission costs as much as many of them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "backend/wgpu/connection.hpp"
#include "core/reminder.hpp"

namespace phalanx::backend::wgpu {

struct Pipeline {
  Object pipeline;
  Object layout;  ///< Of its one bind group.
};

/// A range of a buffer.
struct Binding {
  void* buffer;
  std::size_t offset;
  std::size_t bytes;
};

/// A launch of a program in the IR, which may be started any number of times. It keeps its buffers alive.
struct Dispatch {
  const Pipeline* pipeline;
  Object group;  ///< It has `Batch::parameter_slot` at a dynamic offset.
  std::vector<std::uint64_t> parameters;
  std::array<std::uint32_t, 3> groups;
  double work;  ///< The iterations in all threads.
};

/// What is gathered starts by itself soon after the last command, once the device has room for it.
class Batch {
 public:
  /// The most in one dispatch.
  static constexpr std::size_t kParameterBytes = 16 << 10;

  explicit Batch(Connection& connection);

  /// A launch holds this from `pass` to `try_dispatch`.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> hold();
  /// Copies the parameters of the next dispatch to the device.
  [[nodiscard]] Binding pass(std::span<const std::byte> parameters);
  /// Binds each in the place of its position. If wgpu refuses, the connection has the error.
  [[nodiscard]] Object bind(const Pipeline& pipeline, std::span<const Binding> bindings);
  /// Where a Dispatch binds so many bytes of parameters.
  [[nodiscard]] Binding parameter_slot(std::size_t bytes) const;
  void start(const Dispatch& dispatch);
  /// For work that wgpu may refuse: submits it, or else gives the reason. Nothing else may have been
  /// gathered.
  [[nodiscard]] std::optional<std::string> try_dispatch(const Pipeline& pipeline, const Object& group,
                                                        std::array<std::uint32_t, 3> groups);
  /// Gathers a copy of whole words to the start of `to`, in another buffer.
  void copy(const Binding& to, const Binding& from);
  /// Starts all that has been gathered.
  void flush();
  /// From now on, nothing starts by itself.
  void stop_reminder() { reminder_.stop(); }

  [[nodiscard]] Object new_encoder() const;

 private:
  void record(const Pipeline& pipeline, const Object& group, std::array<std::uint32_t, 3> groups,
              std::span<const std::uint32_t> dynamic_offsets = {});
  /// Bounds the submissions in flight. This is the last moment at which work may be cancelled.
  void wait_for_room();
  /// Counts a command that was just recorded, and submits if that is due.
  void gathered(double work);
  void end_pass();
  /// Ends the recording, and gives it.
  Object close();
  /// Whether the device has enough to go on with.
  [[nodiscard]] bool has_backlog();
  /// False if something is still gathered.
  bool flush_if_forgotten() noexcept;

  Connection& connection_;
  Object parameters_;
  std::recursive_mutex mutex_;     ///< Guards what follows.
  std::vector<std::byte> unsent_;  ///< What `parameters_` will hold.
  Object encoder_;
  Object pass_;
  int commands_ = 0;
  double work_ = 0;
  bool fresh_ = false;  ///< There has been a command since the reminder last looked.
  core::Reminder reminder_;
};

}  // namespace phalanx::backend::wgpu
