// Gathers dispatches, since a submission costs as much as many of them.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "backend/wgpu/connection.hpp"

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

class Batch {
 public:
  /// The most in one dispatch.
  static constexpr std::size_t kParameterBytes = 16 << 10;

  explicit Batch(Connection& connection);

  /// Copies the parameters of the next dispatch to the device.
  [[nodiscard]] Binding pass(std::span<const std::byte> parameters);
  /// Binds each in the place of its position. If wgpu refuses, the connection has the error.
  [[nodiscard]] Object bind(const Pipeline& pipeline, std::span<const Binding> bindings);
  /// `work` counts iterations in all threads. Small work may stay here until `flush`.
  void dispatch(const Pipeline& pipeline, const Object& group, std::array<std::uint32_t, 3> groups,
                double work);
  /// For work that wgpu may refuse: submits it, or else gives the reason. Nothing else may have been
  /// gathered.
  [[nodiscard]] std::optional<std::string> try_dispatch(const Pipeline& pipeline, const Object& group,
                                                        std::array<std::uint32_t, 3> groups);
  /// Starts all that has been gathered.
  void flush();

  [[nodiscard]] Object new_encoder() const;

 private:
  void record(const Pipeline& pipeline, const Object& group, std::array<std::uint32_t, 3> groups);
  /// Ends the recording, and gives it.
  Object close();

  Connection& connection_;
  Object parameters_;
  std::vector<std::byte> unsent_;  ///< What `parameters_` will hold.
  Object encoder_;
  Object pass_;
  int dispatches_ = 0;
  double work_ = 0;
};

}  // namespace phalanx::backend::wgpu
