#include "support/ir_machine.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <stdexcept>

#include "backend/cpu/vector_ops.hpp"

namespace phalanx::testing {
namespace {

using core::Bits;
using core::Op;
using kernel::ir::Code;
using kernel::ir::Id;
using kernel::ir::Instruction;
using Mask = std::vector<char>;

class Machine {
 public:
  Machine(const kernel::ir::Program& program, std::vector<Memory*> buffers, std::span<const Bits> parameters)
      : program_(program),
        threads_(static_cast<std::size_t>(program.group_size)),
        buffers_(std::move(buffers)),
        parameters_(parameters) {
    for (const Instruction& in : program.instructions)
      values_.emplace_back(threads_ * sizeof(Bits) * static_cast<std::size_t>(in.width));
    shared_.reserve(program.buffers.size());
    for (const kernel::ir::Buffer& buffer : program.buffers) {
      if (buffer.shared_size == 0) continue;
      buffers_.push_back(
          &shared_.emplace_back(static_cast<std::size_t>(buffer.shared_size) * itemsize(buffer.dtype)));
    }
    require(buffers_.size() == program.buffers.size() && parameters.size() == program.parameters.size(),
            "wrong arguments");
  }

  void run_group(std::int64_t group) {
    group_ = group;
    touches_.clear();
    for (Memory& memory : shared_) std::ranges::fill(memory, std::byte{1});
    run_block(0, Mask(threads_, 1));
  }

 private:
  /// Who has used an element of shared memory since the last barrier. -1 is nobody, and -2 is several.
  struct Touch {
    int reader = -1;
    int writer = -1;
  };

  void require(bool holds, const char* problem) const {
    if (!holds) throw std::logic_error(program_.name + ": " + problem);
  }

  std::byte* place(Id id, std::size_t thread, std::size_t element = 0) {
    return values_[static_cast<std::size_t>(id)].data() +
           (((element * threads_) + thread) * itemsize(program_[id].dtype));
  }

  Bits get(Id id, std::size_t thread, std::size_t element = 0) {
    Bits bits = 0;
    std::memcpy(&bits, place(id, thread, element), itemsize(program_[id].dtype));
    return bits;
  }

  void put(Id id, std::size_t thread, Bits bits) {
    std::memcpy(place(id, thread), &bits, itemsize(program_[id].dtype));
  }
  std::int64_t number(Id id, std::size_t thread) {
    return core::decode(get(id, thread), program_[id].dtype).as<std::int64_t>();
  }

  void put_number(Id id, std::size_t thread, std::int64_t value) {
    require(core::fits(value, program_[id].dtype), "an index overflows");
    put(id, thread, core::to_bits(value));
  }

  /// Runs up to the End of the block that `at` is in, and gives the position after that.
  std::size_t run_block(std::size_t at, const Mask& mask) {
    while (at < program_.order.size()) {
      const Id id = program_.order[at++];
      const Instruction& in = program_[id];
      if (in.code == Code::End) break;
      if (in.code == Code::If || in.code == Code::Loop) {
        at = run_nested(id, at, mask);
      } else if (std::ranges::count(mask, 0) < std::ssize(mask)) {
        execute(id, mask);
      }
    }
    return at;
  }

  std::size_t run_nested(Id id, std::size_t body, Mask mask) {
    const Instruction& in = program_[id];
    for (std::int64_t round = 0;; ++round) {
      for (std::size_t t = 0; t < threads_; ++t) {
        if (mask[t] == 0) continue;
        if (in.code == Code::Loop) put_number(id, t, number(in.args[0], t) + (round * number(in.args[2], t)));
        mask[t] = static_cast<char>(in.code == Code::If ? get(in.args[0], t) != 0
                                                        : number(id, t) < number(in.args[1], t));
      }
      const std::size_t end = run_block(body, mask);
      if (in.code == Code::If || std::ranges::count(mask, 1) == 0) return end;
    }
  }

  void map(Op op, Id out, std::array<Id, 3> args) {
    std::array<backend::cpu::Input, 3> inputs;
    for (std::size_t i = 0; i < args.size(); ++i) {
      if (args[i] != kernel::ir::kNone) inputs[i] = {place(args[i], 0), backend::cpu::kVarying};
    }
    const DType operands = program_[args[op == Op::Where ? 1 : 0]].dtype;
    if (op != Op::Where && core::info(op).arity == 2)
      require(operands == program_[args[1]].dtype, "dtypes differ");
    backend::cpu::map_loop(op, operands, program_[out].dtype)(place(out, 0), inputs, threads_);
  }

  void execute(Id id, const Mask& mask) {
    const Instruction& in = program_[id];
    if (in.code == Code::Barrier || in.code == Code::ShuffleXor)
      require(std::ranges::count(mask, 0) == 0, "threads diverge");
    if (in.code == Code::Barrier) return touches_.clear();
    if (in.code == Code::Apply) return map(in.op, id, {in.args[0], in.args[1], in.args[2]});
    if (in.code == Code::MultiplyAdd) {
      map(Op::Multiply, id, {in.args[0], in.args[1], kernel::ir::kNone});
      return map(Op::Add, id, {id, in.args[2], kernel::ir::kNone});
    }
    for (std::size_t t = 0; t < threads_; ++t) {
      if (mask[t] != 0) execute_thread(id, t);
    }
  }

  void execute_thread(Id id, std::size_t t) {
    const Instruction& in = program_[id];
    const auto operand = static_cast<std::size_t>(in.number);
    switch (in.code) {
      case Code::Constant: return put(id, t, in.bits);
      case Code::Parameter: return put(id, t, parameters_[operand]);
      case Code::ThreadIndex: return put(id, t, t);
      case Code::GroupIndex: return put_number(id, t, group_);
      case Code::Element: return put(id, t, get(in.args[0], t, operand));
      case Code::Bitcast:
      case Code::Variable:
      case Code::Get: return put(id, t, get(in.args[0], t));
      case Code::Set: return put(in.args[0], t, get(in.args[1], t));
      case Code::ShuffleXor: return put(id, t, get(in.args[0], t ^ operand));
      case Code::Index: {
        const std::int64_t a = number(in.args[0], t);
        const std::int64_t b = number(in.args[1], t);
        if (in.op == Op::Add || in.op == Op::Multiply)
          return put_number(id, t, in.op == Op::Add ? a + b : a * b);
        require(a >= 0 && b > 0, "an index division has a negative operand");
        return put_number(id, t, in.op == Op::Remainder ? a % b : a / b);
      }
      default: return access(id, t);
    }
  }

  void access(Id id, std::size_t t) {
    const Instruction& in = program_[id];
    const kernel::ir::Buffer& buffer = program_.buffers[static_cast<std::size_t>(in.number)];
    Memory& memory = *buffers_[static_cast<std::size_t>(in.number)];
    const std::size_t size = itemsize(buffer.dtype);
    const std::int64_t at = number(in.args[0], t);
    require(at >= 0 && static_cast<std::size_t>(at + in.width) * size <= memory.size(),
            "an access is out of bounds");
    require(at % in.width == 0 && in.dtype == buffer.dtype, "an access is misaligned or mistyped");
    require(in.code == Code::Load || buffer.written, "a read-only buffer is written");
    if (buffer.shared_size != 0) check_race(touches_[{in.number, at}], in.code, static_cast<int>(t));
    for (std::size_t i = 0; i < static_cast<std::size_t>(in.width); ++i) {
      std::byte* element = memory.data() + ((static_cast<std::size_t>(at) + i) * size);
      if (in.code == Code::Load) std::memcpy(place(id, t, i), element, size);
      if (in.code == Code::Store) std::memcpy(element, place(in.args[i + 1], t), size);
      if (in.code != Code::Atomic) continue;
      core::dispatch(in.dtype, [&]<class T>(T sum) {
        std::memcpy(&sum, element, size);
        sum += core::from_bits<T>(get(in.args[1], t));
        std::memcpy(element, &sum, size);
      });
    }
  }

  void check_race(Touch& touch, Code code, int thread) const {
    const auto alone = [thread](int other) { return other == -1 || other == thread; };
    const bool atomic = code == Code::Atomic;
    require((alone(touch.writer) || (atomic && touch.writer == -2)) &&
                (code == Code::Load || alone(touch.reader)),
            "threads race on shared memory");
    if (code == Code::Load) touch.reader = alone(touch.reader) ? thread : -2;
    if (code != Code::Load) touch.writer = atomic ? -2 : thread;
  }

  const kernel::ir::Program& program_;
  std::size_t threads_;
  std::vector<Memory*> buffers_;
  std::span<const Bits> parameters_;
  std::vector<Memory> values_;
  std::vector<Memory> shared_;
  std::map<std::pair<int, std::int64_t>, Touch> touches_;
  std::int64_t group_ = 0;
};

}  // namespace

void run_program(const kernel::ir::Program& program, std::int64_t groups, const std::vector<Memory*>& buffers,
                 std::span<const core::Bits> parameters) {
  Machine machine(program, buffers, parameters);
  for (std::int64_t group = 0; group < groups; ++group) machine.run_group(group);
}

}  // namespace phalanx::testing
