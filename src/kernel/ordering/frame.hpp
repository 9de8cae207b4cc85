// What the programs that scan, sort and search are written with.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "kernel/portable/term.hpp"

namespace phalanx::kernel::ordering {

using portable::Term;

/// In each group of each program here.
inline constexpr int kThreads = 256;

/// A program that is being built. Buffers that are passed must be declared before shared ones.
class Frame {
 public:
  explicit Frame(std::string name) : builder_(std::move(name), kThreads) {}
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;

  int input(DType dtype) { return builder_.add_buffer({dtype}); }
  int output(DType dtype) { return builder_.add_buffer({dtype, true}); }
  int shared(DType dtype, int size) { return builder_.add_buffer({dtype, true, size}); }
  /// Every parameter is passed as an int64.
  Term parameter(DType as = DType::Int64) { return term(builder_.add_parameter(DType::Int64)).cast(as); }

  Term constant(DType dtype, Scalar number) {
    return term(builder_.constant(dtype, core::encode(number, dtype)));
  }
  Term integer(int number) { return constant(DType::Int32, number); }
  Term thread() { return term(builder_.thread_index(DType::Int32)); }
  Term group() { return term(builder_.group_index(DType::Int32)); }
  /// The thread's position among those of all groups, as an int64.
  Term global() { return (group().cast(DType::Int64) * kThreads) + thread().cast(DType::Int64); }

  // A group works on a tile of `items` elements for each thread. These give a thread's slots in it.
  /// Neighbouring threads have neighbouring slots, which suits the device's memory.
  Term striped(int item) { return thread() + (item * kThreads); }
  /// A thread's slots follow each other. With an odd `items`, threads meet in no bank of shared memory.
  Term blocked(int item, int items) { return (thread() * items) + item; }

  Term load(int buffer, Term at) { return term(builder_.load(buffer, at.id)); }
  void store(int buffer, Term at, Term value) { builder_.store(buffer, at.id, value.id); }
  void add(int buffer, Term at, Term value) { builder_.atomic(ir::Atomic::Add, buffer, at.id, value.id); }
  Term variable(Term initial) { return term(builder_.variable(initial.id)); }
  Term get(Term variable) { return term(builder_.get(variable.id)); }
  void set(Term variable, Term value) { builder_.set(variable.id, value.id); }
  Term shuffle(Term value, Term lane) { return term(builder_.shuffle(value.id, lane.id)); }
  void barrier() { builder_.barrier(); }

  void when(Term condition, const std::function<void()>& body) { builder_.when(condition.id, body); }
  void loop(portable::Operand begin, Term end, portable::Operand step,
            const std::function<void(Term)>& body) {
    const Term first = begin.like(end);
    builder_.loop(first.id, end.id, step.like(end).id, [&](ir::Id counter) { body(term(counter)); });
  }

  [[nodiscard]] ir::Program finish() { return std::move(builder_).finish(); }

 private:
  Term term(ir::Id id) { return {&target_, id}; }

  ir::Builder builder_;
  portable::Target target_{builder_, ir::kNone, {}};
};

/// A position in a buffer, from one of 64 bits and a step of 32.
inline Term moved(Term base, Term by) { return base + by.cast(DType::Int64); }

/// `make(i)` for each i below `count`. Loads that are made together are in flight together.
template <class Make>
auto for_items(int count, const Make& make) {
  std::vector<decltype(make(0))> all;
  all.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) all.push_back(make(i));
  return all;
}

}  // namespace phalanx::kernel::ordering
