// The kernel language's values, variables and memory.
#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <phalanx/errors.hpp>
#include <phalanx/kernel_memory.hpp>

#include "kernel/tracer.hpp"

namespace phalanx::kernels {

using kernel::Tracer;
namespace ir = kernel::ir;

void barrier() { Tracer::current().builder.barrier(); }

namespace detail {
namespace {

/// Far more than any device has, and little enough to count in an int.
constexpr std::int64_t kMostShared = 1 << 24;

std::array<ir::Id, 3> use_all(const Tracer& tracer, std::initializer_list<Token> operands) {
  std::array ids{ir::kNone, ir::kNone, ir::kNone};
  std::ranges::transform(operands, ids.begin(), [&](Token token) { return tracer.use(token); });
  return ids;
}

/// Accesses take int32 and int64.
ir::Id position(Tracer& tracer, Token index) {
  const ir::Id id = tracer.use(index);
  const DType dtype = tracer.builder.dtype(id);
  return tracer.builder.cast(id,
                             dtype == DType::Int32 || core::is_narrow(dtype) ? DType::Int32 : DType::Int64);
}

}  // namespace

Token constant(DType dtype, Scalar number) {
  Tracer& tracer = Tracer::current();
  return tracer.token(tracer.constant(dtype, number));
}

Token scalar_argument(DType dtype) {
  Tracer& tracer = Tracer::current();
  return tracer.token(tracer.add_scalar(dtype));
}

Token apply(std::string_view operation, DType result, std::initializer_list<Token> operands) {
  Tracer& tracer = Tracer::current();
  ir::Builder& builder = tracer.builder;
  const auto [a, b, c] = use_all(tracer, operands);
  if (operation == "fma") return tracer.token(builder.multiply_add(a, b, c));
  if (operation == "bit_cast") return tracer.token(builder.bitcast(a, result));
  const core::OpInfo* info = std::ranges::find(core::kOperations, operation, &core::OpInfo::name);
  if (!core::computes(info->takes, core::kind_of(builder.dtype(a)))) {
    throw TypeError(tracer.about(
        fmt::format("{} is not defined for {}; cast it", operation, to_string(builder.dtype(a)))));
  }
  return tracer.token(builder.apply(static_cast<core::Op>(info - core::kOperations), a, b, c));
}

Token convert(Token value, DType dtype) {
  Tracer& tracer = Tracer::current();
  const ir::Id id = tracer.use(value);
  return tracer.builder.dtype(id) == dtype ? value : tracer.token(tracer.builder.cast(id, dtype));
}

Token make_variable(Token initial) {
  Tracer& tracer = Tracer::current();
  return tracer.token(tracer.builder.variable(tracer.use(initial)));
}

Token read_variable(Token variable) {
  Tracer& tracer = Tracer::current();
  return tracer.token(tracer.builder.get(tracer.use(variable)));
}

void write_variable(Token variable, Token value) {
  Tracer& tracer = Tracer::current();
  tracer.builder.set(tracer.use(variable), tracer.use(value));
}

Token buffer_argument(DType dtype, bool written) {
  Tracer& tracer = Tracer::current();
  return tracer.token(tracer.add_buffer(dtype, written));
}

Token make_shared_array(DType dtype, std::int64_t size) {
  Tracer& tracer = Tracer::current();
  if (size < 1 || size > kMostShared) {
    throw ValueError(tracer.about(fmt::format(
        "a shared array cannot have {} elements; it needs at least 1, and devices have some tens of KiB",
        size)));
  }
  return tracer.token(tracer.add_shared(dtype, static_cast<int>(size)));
}

Token buffer_size(Token buffer) {
  Tracer& tracer = Tracer::current();
  return tracer.token(tracer.sizes[static_cast<std::size_t>(tracer.use(buffer))]);
}

Token load(Token buffer, Token index) {
  Tracer& tracer = Tracer::current();
  return tracer.token(tracer.builder.load(tracer.use(buffer), position(tracer, index)));
}

void store(Token buffer, Token index, Token value) {
  Tracer& tracer = Tracer::current();
  tracer.builder.store(tracer.use(buffer), position(tracer, index), tracer.use(value));
}

Token atomic(std::string_view operation, Token buffer, Token index, std::initializer_list<Token> operands) {
  // In the order of ir::Atomic.
  static constexpr std::array<std::string_view, 8> kNames{
      "atomic_add", "atomic_min", "atomic_max",      "atomic_and",
      "atomic_or",  "atomic_xor", "atomic_exchange", "atomic_compare_exchange"};
  Tracer& tracer = Tracer::current();
  const auto kind = static_cast<ir::Atomic>(std::ranges::find(kNames, operation) - kNames.begin());
  const std::array<ir::Id, 3> ids = use_all(tracer, operands);
  return tracer.token(
      tracer.builder.atomic(kind, tracer.use(buffer), position(tracer, index), ids[0], ids[1]));
}

}  // namespace detail
}  // namespace phalanx::kernels
