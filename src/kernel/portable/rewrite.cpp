#include "kernel/portable/rewrite.hpp"

#include <utility>

namespace phalanx::kernel::portable {

using ir::Code;
using ir::Id;

ir::Program Rewriter::run() {
  values_.resize(old.instructions.size());
  rewrite_block();
  return std::move(b).finish();
}

void Rewriter::keep_parameters() {
  for (const DType dtype : old.parameters) b.add_parameter(dtype);
}

void Rewriter::rewrite_block() {
  while (next_ < old.order.size()) {
    const Id id = old.order[next_++];
    if (old[id].code == Code::End) return;
    rewrite(id);
  }
}

void Rewriter::rewrite(Id id) {
  const ir::Instruction& was = old[id];
  std::vector<Id>& result = values_[static_cast<std::size_t>(id)];
  ir::Instruction now = was;
  auto& args = now.args;
  for (Id& arg : args) {
    const auto element = static_cast<std::size_t>(was.code == Code::Element ? was.number : 0);
    if (arg != ir::kNone) arg = values_[static_cast<std::size_t>(arg)].at(element);
  }
  switch (was.code) {
    case Code::Load: result = load(was.number, args[0], was.width); break;
    case Code::Element: result = {args[0]}; break;
    case Code::Store:
      store(was.number, args[0], std::span(args).subspan(1, static_cast<std::size_t>(was.width)));
      break;
    case Code::Atomic: result = {atomic(was.atomic, was.number, args[0], args[1], args[2])}; break;
    case Code::If: b.when(args[0], [this] { rewrite_block(); }); break;
    case Code::Repeat: b.repeat([this] { rewrite_block(); }); break;
    case Code::Loop:
      b.loop(args[0], args[1], args[2], [&](Id counter) {
        result = {counter};
        rewrite_block();
      });
      break;
    default: result = {other(id, now)};
  }
}

Id Rewriter::update(int buffer, Id at, const std::function<Id(Id)>& change) {
  const Id latest = b.variable(b.load(buffer, at));
  b.repeat([&] {
    const Id expected = b.get(latest);
    const Id seen = b.atomic(ir::Atomic::CompareExchange, buffer, at, change(expected), expected);
    b.set(latest, seen);
    b.when(b.apply(core::Op::Equal, seen, expected), [&] { b.leave(); });
  });
  return b.get(latest);
}

}  // namespace phalanx::kernel::portable
