#include "support/ir_machine.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>

#include <phalanx/errors.hpp>

#include "backend/cpu/group_machine.hpp"

namespace phalanx::testing {
namespace {

using backend::cpu::GroupMachine;
using core::Op;
using kernel::ir::Code;
using kernel::ir::Id;
using kernel::ir::Instruction;
using kernel::ir::Program;

void require(const Program& program, bool holds, const char* problem) {
  if (!holds) throw std::logic_error(program.name + ": " + problem);
}

void check_dtypes(const Program& program, const Instruction& in) {
  const auto operand = [&](std::size_t i) { return program[in.args[i]].dtype; };
  const bool computes = in.code == Code::Index || in.code == Code::MultiplyAdd ||
                        (in.code == Code::Apply && in.op != Op::Cast && in.op != Op::Where);
  if (computes) {
    require(program, !core::is_narrow(operand(0)), "a narrow value is an operand");
    require(program,
            in.code != Code::Apply || core::computes(core::info(in.op).takes, core::kind_of(operand(0))),
            "an operation does not take its dtype");
  }
  if ((computes && in.args[1] != kernel::ir::kNone) || in.code == Code::Set || in.code == Code::Loop)
    require(program, operand(0) == operand(1), "dtypes differ");
  if (in.code == Code::Loop || (in.code == Code::Apply && in.op == Op::Where))
    require(program, operand(1) == operand(2), "dtypes differ");
  if (in.code == Code::If || (in.code == Code::Apply && in.op == Op::Where))
    require(program, operand(0) == DType::Bool, "a condition is no bool");
  if (in.code == Code::Bitcast) require(program, itemsize(operand(0)) == itemsize(in.dtype), "sizes differ");
  if (in.code == Code::Load || in.code == Code::Store || in.code == Code::Atomic) {
    const kernel::ir::Buffer& buffer = program.buffers.at(static_cast<std::size_t>(in.number));
    require(program, in.dtype == buffer.dtype, "an access is mistyped");
    require(program, in.code == Code::Load || buffer.written, "a read-only buffer is written");
  }
}

void check_program(const Program& program) {
  std::vector<bool> visible(program.instructions.size());
  std::vector<Id> live;
  std::vector<std::size_t> starts;
  for (const Id id : program.order) {
    const Instruction& in = program[id];
    for (const Id arg : in.args) {
      require(program, arg == kernel::ir::kNone || visible.at(static_cast<std::size_t>(arg)),
              "a value is used outside its block");
    }
    check_dtypes(program, in);
    if (in.opens_block()) starts.push_back(live.size());
    live.push_back(id);
    visible[static_cast<std::size_t>(id)] = true;
    if (in.code != Code::End) continue;
    for (; live.size() > starts.back(); live.pop_back())
      visible[static_cast<std::size_t>(live.back())] = false;
    starts.pop_back();
  }
}

/// Checks the values that each thread is about to use.
class Observer {
 public:
  Observer(const Program& program, int subgroup_size) : program_(program), subgroup_size_(subgroup_size) {}

  void forget_accesses() { touches_.clear(); }

  void operator()(const GroupMachine& machine, Id id, bool again) {
    const Instruction& in = program_[id];
    if (in.code == Code::Barrier) forget_accesses();
    const bool accesses = in.code == Code::Load || in.code == Code::Store || in.code == Code::Atomic;
    const bool shuffles = in.code == Code::Shuffle || in.code == Code::ShuffleXor;
    if (!accesses && !shuffles && !again && in.code != Code::Index) return;
    for (int thread = 0; thread < program_.group_size; ++thread) {
      const auto t = static_cast<std::size_t>(thread);
      if (!machine.is_active(t)) continue;
      const auto operand = [&](std::size_t i) { return machine.integer(in.args[i], t); };
      if (again) check_index(Op::Add, in.dtype, machine.integer(id, t), operand(2));
      if (in.code == Code::Index) check_index(in.op, in.dtype, operand(0), operand(1));
      if (accesses) check_access(in, operand(0), thread);
      if (shuffles)
        check_lane(in.code == Code::Shuffle ? operand(1) : (thread % subgroup_size_) ^ in.number, thread);
    }
  }

 private:
  /// Who has used an element of shared memory since the last barrier. -1 is nobody, and -2 is several.
  struct Touch {
    int reader = -1;
    int writer = -1;
    int updater = -1;
  };

  void check_index(Op op, DType dtype, std::int64_t a, std::int64_t b) const {
    if (op == Op::Add && dtype == DType::UInt64) {
      require(program_, static_cast<std::uint64_t>(a) <= ~static_cast<std::uint64_t>(b),
              "an index overflows");
    } else if (op == Op::Add || op == Op::Multiply) {
      require(program_, core::fits(op == Op::Add ? a + b : a * b, dtype), "an index overflows");
    } else {
      require(program_, a >= 0 && b > 0, "an index division has a negative operand");
    }
  }

  void check_lane(std::int64_t lane, int thread) const {
    require(
        program_,
        lane >= 0 && lane < subgroup_size_ && thread - (thread % subgroup_size_) + lane < program_.group_size,
        "a shuffle leaves its subgroup");
  }

  void check_access(const Instruction& in, std::int64_t at, int thread) {
    require(program_, at % in.width == 0, "an access is misaligned");
    if (program_.buffers[static_cast<std::size_t>(in.number)].shared_size == 0) return;
    const auto alone = [thread](int other) { return other == -1 || other == thread; };
    for (int i = 0; i < in.width; ++i) {
      Touch& touch = touches_[{in.number, at + i}];
      require(program_,
              alone(touch.writer) && (in.code == Code::Load || alone(touch.reader)) &&
                  (in.code == Code::Atomic || alone(touch.updater)),
              "threads race on shared memory");
      int& user = in.code == Code::Load    ? touch.reader
                  : in.code == Code::Store ? touch.writer
                                           : touch.updater;
      user = alone(user) ? thread : -2;
    }
  }

  const Program& program_;
  int subgroup_size_;
  std::map<std::pair<int, std::int64_t>, Touch> touches_;
};

}  // namespace

void run_program(const Program& program, std::int64_t groups, const std::vector<Memory*>& buffers,
                 std::span<const core::Bits> parameters, int subgroup_size) {
  require(program,
          std::ssize(buffers) == std::ranges::count(program.buffers, 0, &kernel::ir::Buffer::shared_size) &&
              parameters.size() == program.parameters.size(),
          "wrong arguments");
  require(program, std::set(buffers.begin(), buffers.end()).size() == buffers.size(),
          "an allocation is passed twice");
  check_program(program);
  std::vector<backend::cpu::Region> regions;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    regions.push_back({buffers[i]->data(), 0,
                       static_cast<std::int64_t>(buffers[i]->size() / itemsize(program.buffers[i].dtype))});
  }
  const backend::cpu::GroupScript script(program);
  Observer observer(program, subgroup_size);
  GroupMachine machine(script, regions, parameters, {subgroup_size, nullptr, std::ref(observer)});
  try {
    for (std::int64_t group = 0; group < groups; ++group) {
      observer.forget_accesses();
      machine.run(group);
    }
  } catch (const Error& error) {
    // A GPU throws none of the library's errors here, so no test may take this for one.
    throw std::logic_error(error.what());
  }
}

}  // namespace phalanx::testing
