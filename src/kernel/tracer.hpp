// Records a user's kernel in the kernel IR, as its lambda runs.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <phalanx/detail/kernel_trace.hpp>

#include "kernel/builder.hpp"

namespace phalanx::kernel {

/// Each Buffer of the lambda is a buffer of the program, with int64 bounds, whose indices count from the
/// start of the array. The first three parameters are the groups along each axis, as int32.
struct Trace {
  struct Parameter {
    DType dtype;
    bool is_buffer;
    bool written;
  };

  ir::Program program;
  std::vector<Parameter> parameters;  ///< Those of the lambda.
};

/// The dtype in which a launch passes a number, so that no backend meets a narrow parameter or a bool.
[[nodiscard]] constexpr DType passed_as(DType dtype) {
  return dtype == DType::Bool ? DType::Int32 : core::widened(dtype);
}

class Tracer {
 public:
  using Token = kernels::detail::Token;

  /// Runs `body`, during which `current` gives its tracer on this thread.
  [[nodiscard]] static Trace trace(const std::string& name, std::array<int, 3> group,
                                   const std::function<void()>& body);
  /// Throws InvalidState if this thread traces nothing.
  [[nodiscard]] static Tracer& current();

  /// Marks a value or a buffer as one of the present block.
  [[nodiscard]] Token token(int id) const { return {serial_, blocks_.back().serial, id}; }
  /// Throws InvalidState unless `token` may be used here.
  [[nodiscard]] int use(Token token) const;

  /// Traces `body` as the block that `open` opens in the builder.
  void nest(bool loop, const std::function<void(const std::function<void(ir::Id)>&)>& open,
            const std::function<void(ir::Id)>& body);
  [[nodiscard]] bool in_loop() const;

  [[nodiscard]] ir::Id add_scalar(DType dtype);
  [[nodiscard]] int add_buffer(DType dtype, bool written);
  [[nodiscard]] int add_shared(DType dtype, int size);
  [[nodiscard]] ir::Id constant(DType dtype, Scalar number);
  /// The number that `id` was made from by `constant`, or null.
  [[nodiscard]] const Scalar* known(ir::Id id) const;
  /// Starts a message with the kernel's name.
  [[nodiscard]] std::string about(std::string_view problem) const;

  ir::Builder builder;
  const std::array<int, 3> group;
  std::array<ir::Id, 3> group_counts{};
  std::vector<ir::Id> sizes;  ///< Of each buffer.

 private:
  struct Block {
    std::uint32_t serial;
    bool loop;
  };

  Tracer(const std::string& name, std::array<int, 3> threads);

  std::string name_;
  std::uint32_t serial_;
  std::uint32_t next_block_ = 1;
  std::vector<Block> blocks_{{0, false}};  ///< Those that are open.
  std::vector<Trace::Parameter> parameters_;
  int passed_ = 3;  ///< The program's parameters so far.
  std::map<ir::Id, Scalar> constants_;
};

}  // namespace phalanx::kernel
