// The collectives that combine the ranks' arrays.
#include <algorithm>

#include <fmt/format.h>

#include "core/dtypes.hpp"
#include "core/small_vector.hpp"
#include "dist/collective.hpp"

namespace phalanx::dist {
namespace {

/// Where the share of `member` starts.
std::int64_t first_row(std::int64_t rows, int size, int member) {
  return (rows / size * member) + std::min<std::int64_t>(member, rows % size);
}

void check(Verb verb, const Array& x, Reduction reduction) {
  if (verb == Verb::ReduceScatterSum && x.shape().empty())
    throw ValueError("reduce_scatter_sum: the array has no rows to share out; it needs at least one axis");
  if (reduction > Reduction::Prod) throw ValueError("all_reduce: that value is not a Reduction");
  if (core::is_complex(x.dtype()) && (reduction == Reduction::Min || reduction == Reduction::Max)) {
    throw TypeError(fmt::format("all_reduce: {} has no order, so it has no {}", to_string(x.dtype()),
                                to_string(reduction)));
  }
}

/// Every rank combines what it needs of the payloads, into memory that it has. So one round is enough.
void combine_payloads(const Combiner& combine, std::span<const Message> messages, std::size_t start,
                      const Piece& out) {
  if (out.bytes == 0) return;
  core::SmallVector<const std::byte*, 64> terms;
  for (const Message& message : messages) terms.push_back(message.payload.data() + start);
  if (out.host != nullptr) return combine(terms, {out.host, out.bytes});
  std::vector<std::byte> total(out.bytes);
  combine(terms, total);
  out.write(0, total);
}

Array reduce(detail::Communicator& group, Verb verb, const Array& x, Reduction reduction) {
  return run_collective(group, verb, [&](Call& call, Staging& staging) {
    std::vector<std::size_t> bounds;
    call.attempt([&] {
      group.rules().check(verb, x);
      check(verb, x, reduction);
      staging.use(x);
      Arguments arguments = staging.arguments();
      arguments.reduction = reduction;
      offer(call, staging, arguments);
      if (may_post(call)) call.post();
      if (verb != Verb::ReduceScatterSum) return staging.reserve(x.dtype(), x.shape());
      const auto start = [&](int member) { return first_row(x.shape()[0], call.size(), member); };
      for (int member = 0; member <= call.size(); ++member)
        bounds.push_back(static_cast<std::size_t>(start(member)) * arguments.bytes(1));
      Shape shape = x.shape();
      shape[0] = start(call.rank() + 1) - start(call.rank());
      staging.reserve(x.dtype(), shape);
    });
    const auto messages = call.open();
    call.throw_own_failure();
    const Combiner combine{reduction, x.dtype()};
    if (call.rides_along(x.nbytes()))
      return combine_payloads(combine, messages, bounds.empty() ? 0 : bounds[call.rank()], staging.output());

    const std::vector<Site> sites = sites_of(messages);
    const char* path =
        sites.empty() ? nullptr : group.links().reduce(call, sites, reduction, x, staging.result(), bounds);
    if (path == nullptr) call.transport().reduce(combine, staging.input(), staging.output(), bounds, group);
    staging.set_path(path);
    call.confirm();
  });
}

}  // namespace

Array Group::all_reduce_sum(const Array& x) const { return all_reduce(x, Reduction::Sum); }

Array Group::all_reduce(const Array& x, Reduction reduction) const {
  return reduce(*communicator_, reduction == Reduction::Sum ? Verb::AllReduceSum : Verb::AllReduce, x,
                reduction);
}

Array Group::reduce_scatter_sum(const Array& x) const {
  return reduce(*communicator_, Verb::ReduceScatterSum, x, Reduction::Sum);
}

}  // namespace phalanx::dist
