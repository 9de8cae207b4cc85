// The kernel language's indices, control flow and subgroups. The IR's grid has one axis, and its only
// subgroup operation is the shuffle, so the rest is derived here.
#include <fmt/format.h>
#include <phalanx/errors.hpp>
#include <phalanx/kernel_threads.hpp>

#include "kernel/tracer.hpp"

namespace phalanx::kernels {
namespace {

using core::Op;
using detail::Token;
using kernel::Tracer;
namespace ir = kernel::ir;

constexpr int kLargestSubgroup = 64;

Int make_int(const Tracer& tracer, ir::Id id) { return detail::value<std::int32_t>(tracer.token(id)); }

std::size_t checked_axis(const Tracer& tracer, int axis) {
  if (axis < 0 || axis > 2)
    throw AxisError(tracer.about(fmt::format("a grid has axes 0, 1 and 2, not {}", axis)));
  return static_cast<std::size_t>(axis);
}

ir::Id coordinate(ir::Builder& builder, ir::Id flat, const std::array<ir::Id, 3>& extents, std::size_t axis) {
  for (std::size_t before = 0; before < axis; ++before)
    flat = builder.index(Op::FloorDivide, flat, extents[before]);
  return axis == 2 ? flat : builder.index(Op::Remainder, flat, extents[axis]);
}

ir::Id local_coordinate(Tracer& tracer, int axis) {
  ir::Builder& builder = tracer.builder;
  std::array<ir::Id, 3> extents{};
  for (std::size_t i = 0; i < extents.size(); ++i)
    extents[i] = builder.integer(DType::Int32, tracer.group[i]);
  return coordinate(builder, builder.thread_index(DType::Int32), extents, checked_axis(tracer, axis));
}

ir::Id group_coordinate(Tracer& tracer, int axis) {
  return coordinate(tracer.builder, tracer.builder.group_index(DType::Int32), tracer.group_counts,
                    checked_axis(tracer, axis));
}

/// For each distance 1, 2, 4 and so on within a subgroup, replaces `value` by what `step` makes of it.
Token by_doubling(Token value, const std::function<Token(Token value, int distance)>& step) {
  const DType dtype = Tracer::current().builder.dtype(Tracer::current().use(value));
  const Token so_far = detail::make_variable(detail::convert(value, kernel::passed_as(dtype)));
  for (int distance = 1; distance < kLargestSubgroup; distance *= 2) {
    if_(distance < subgroup_size(),
        [&] { detail::write_variable(so_far, step(detail::read_variable(so_far), distance)); });
  }
  return detail::convert(detail::read_variable(so_far), dtype);
}

Token join(std::string_view operation, std::initializer_list<Token> operands) {
  const Tracer& tracer = Tracer::current();
  return detail::apply(operation, tracer.builder.dtype(tracer.use(operands.end()[-1])), operands);
}

template <class T>
Token token_of(const Value<T>& value) {
  return detail::Access::read_as<T>(value);
}

}  // namespace

Int global_index(int axis) {
  Tracer& tracer = Tracer::current();
  const ir::Id first =
      tracer.builder.index_with(Op::Multiply, group_coordinate(tracer, axis), group_size(axis));
  return make_int(tracer, tracer.builder.index(Op::Add, first, local_coordinate(tracer, axis)));
}

Int local_index(int axis) { return make_int(Tracer::current(), local_coordinate(Tracer::current(), axis)); }

Int group_index(int axis) { return make_int(Tracer::current(), group_coordinate(Tracer::current(), axis)); }

Int group_count(int axis) {
  const Tracer& tracer = Tracer::current();
  return make_int(tracer, tracer.group_counts[checked_axis(tracer, axis)]);
}

int group_size(int axis) { return Tracer::current().group[checked_axis(Tracer::current(), axis)]; }

void if_(const Bool& condition, const std::function<void()>& body, const std::function<void()>& otherwise) {
  Tracer& tracer = Tracer::current();
  const ir::Id holds = tracer.use(token_of(condition));
  if (body) {
    tracer.nest(
        false, [&](const auto& inside) { tracer.builder.when(holds, [&] { inside(ir::kNone); }); },
        [&](ir::Id) { body(); });
  }
  if (otherwise) if_(!condition, otherwise);
}

void while_(const std::function<Bool()>& condition, const std::function<void()>& body) {
  Tracer& tracer = Tracer::current();
  tracer.nest(
      true, [&](const auto& inside) { tracer.builder.repeat([&] { inside(ir::kNone); }); },
      [&](ir::Id) {
        if_(!condition(), break_);
        body();
      });
}

void break_() {
  Tracer& tracer = Tracer::current();
  if (!tracer.in_loop()) throw InvalidState(tracer.about("break_ is not inside a for_ or a while_"));
  tracer.builder.leave();
}

Int subgroup_size() {
  Tracer& tracer = Tracer::current();
  const int threads = tracer.group[0] * tracer.group[1] * tracer.group[2];
  if (threads % kLargestSubgroup != 0) {
    throw ValueError(tracer.about(fmt::format("subgroups need a multiple of {} threads in a group, not {}",
                                              kLargestSubgroup, threads)));
  }
  return make_int(tracer, tracer.builder.subgroup_size());
}

Int subgroup_lane() {
  Tracer& tracer = Tracer::current();
  return make_int(tracer, tracer.builder.thread_index(DType::Int32)) & (subgroup_size() - 1);
}

void detail::count(Token begin, Token end, Token step, const std::function<void(Token)>& body) {
  Tracer& tracer = Tracer::current();
  const Scalar* known = tracer.known(tracer.use(step));
  if (known != nullptr && known->as<double>() <= 0) {
    throw ValueError(tracer.about(
        fmt::format("for_ needs a positive step, not {}; use while_", core::number_text(*known))));
  }
  tracer.nest(
      true,
      [&](const auto& inside) {
        tracer.builder.loop(tracer.use(begin), tracer.use(end), tracer.use(step), inside);
      },
      [&](ir::Id counter) { body(tracer.token(counter)); });
}

Token detail::shuffle(Token value, Token lane) {
  Tracer& tracer = Tracer::current();
  ir::Builder& builder = tracer.builder;
  const ir::Id from = tracer.use(token_of(detail::value<std::int32_t>(lane) & (subgroup_size() - 1)));
  const DType dtype = builder.dtype(tracer.use(value));
  const ir::Id moved = builder.shuffle(builder.cast(tracer.use(value), kernel::passed_as(dtype)), from);
  return tracer.token(builder.cast(moved, dtype));
}

Token detail::subgroup_reduce(std::string_view operation, Token value) {
  return by_doubling(value, [&](Token own, int distance) {
    return join(operation, {own, shuffle(own, token_of(subgroup_lane() ^ distance))});
  });
}

Token detail::subgroup_scan(Token value) {
  return by_doubling(value, [](Token own, int distance) {
    const Token sum = join("add", {shuffle(own, token_of(subgroup_lane() - distance)), own});
    return join("where", {token_of(subgroup_lane() >= distance), sum, own});
  });
}

}  // namespace phalanx::kernels
