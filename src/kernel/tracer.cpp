#include "kernel/tracer.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <utility>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

namespace phalanx::kernel {
namespace {

thread_local Tracer* active = nullptr;
std::atomic<std::uint32_t> traces{0};

}  // namespace

Tracer::Tracer(const std::string& name, std::array<int, 3> threads)
    : builder(name, threads[0] * threads[1] * threads[2]), group(threads), name_(name), serial_(++traces) {
  for (ir::Id& count : group_counts) count = builder.add_parameter(DType::Int32);
}

Trace Tracer::trace(const std::string& name, std::array<int, 3> group, const std::function<void()>& body) {
  Tracer tracer(name, group);
  const struct Scope {
    Tracer* outer;
    ~Scope() { active = outer; }
  } scope{std::exchange(active, &tracer)};
  body();
  return {std::move(tracer.builder).finish(), std::move(tracer.parameters_)};
}

Tracer& Tracer::current() {
  if (active != nullptr) return *active;
  throw InvalidState(
      "the kernel language was used outside a kernel; it works only while a Kernel's constructor "
      "runs its lambda, on that thread");
}

int Tracer::use(Token token) const {
  if (token.trace != serial_)
    throw InvalidState(about("it uses a value or a buffer of another kernel; pass it as an argument"));
  if (std::ranges::find(blocks_, token.block, &Block::serial) == blocks_.end()) {
    throw InvalidState(about(
        "it uses a value after the end of the branch or loop that made it; assign it to a Var from outside"));
  }
  return token.id;
}

// The block is closed even if `body` throws, since the lambda may catch that and go on.
void Tracer::nest(bool loop, const std::function<void(const std::function<void(ir::Id)>&)>& open,
                  const std::function<void(ir::Id)>& body) {
  std::exception_ptr error;
  open([&](ir::Id head) {
    blocks_.push_back({next_block_++, loop});
    try {
      body(head);
    } catch (...) {
      error = std::current_exception();
    }
    blocks_.pop_back();
  });
  if (error) std::rethrow_exception(error);
}

bool Tracer::in_loop() const { return std::ranges::any_of(blocks_, &Block::loop); }

ir::Id Tracer::add_scalar(DType dtype) {
  parameters_.push_back({dtype, false, false});
  ++passed_;
  return builder.cast(builder.add_parameter(passed_as(dtype)), dtype);
}

int Tracer::add_buffer(DType dtype, bool written) {
  parameters_.push_back({dtype, true, written});
  builder.add_parameter(DType::Int64);
  sizes.push_back(builder.add_parameter(DType::Int64));
  return builder.add_buffer(
      {.dtype = dtype, .written = written, .bounds = std::exchange(passed_, passed_ + 2)});
}

int Tracer::add_shared(DType dtype, int size) {
  sizes.push_back(constant(DType::Int64, size));
  return builder.add_buffer({.dtype = dtype, .written = true, .shared_size = size});
}

ir::Id Tracer::constant(DType dtype, Scalar number) {
  if (!core::fits(number, dtype)) {
    throw OverflowError(about(fmt::format("{} is out of range for the {} that it meets; cast that value",
                                          core::number_text(number), to_string(dtype))));
  }
  const ir::Id id = builder.constant(dtype, core::encode(number, dtype));
  constants_.emplace(id, number);
  return id;
}

const Scalar* Tracer::known(ir::Id id) const {
  const auto found = constants_.find(id);
  return found == constants_.end() ? nullptr : &found->second;
}

std::string Tracer::about(std::string_view problem) const {
  return fmt::format("kernel {}: {}", name_, problem);
}

}  // namespace phalanx::kernel
