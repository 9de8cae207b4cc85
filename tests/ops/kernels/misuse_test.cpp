// Each misuse of the kernel language is a typed error, after which the library still works.
#include <csignal>
#include <thread>

#include "core/interrupt.hpp"
#include "kernel/confine.hpp"
#include "kernel/tracer.hpp"
#include "ops/kernels/rig.hpp"
#include "support/ir_machine.hpp"

namespace phalanx::testing {
namespace {

using namespace kernels;

auto tracing(const std::function<void(Buffer<int>)>& body, Extent group = 64) {
  return [=] { const Kernel kernel("bad", group, body); };
}

Array on_host(std::int64_t count, DType dtype = DType::Int32) { return zeros({count}, dtype, "cpu"); }

TEST(KernelMisuse, AValueLivesInItsBlockAndItsKernel) {
  std::optional<Int> kept;
  EXPECT_THAT(tracing([&](Buffer<int> x) {
                if_(global_index() > 0, [&] { kept.emplace(global_index() + 1); });
                x[0] = *kept;
              }),
              throws<InvalidState>("kernel bad: it uses a value after the end of the branch"));
  EXPECT_THAT(tracing([&](Buffer<int> x) { x[0] = *kept; }), throws<InvalidState>("another kernel"));
  EXPECT_THAT(tracing([](Buffer<int> outer) { tracing([&](Buffer<int>) { outer[0] = 1; })(); }),
              throws<InvalidState>("another kernel"));
  EXPECT_THAT([&] { (void)(*kept + 1); }, throws<InvalidState>("outside a kernel"));
  EXPECT_THAT(barrier, throws<InvalidState>("outside a kernel"));
}

TEST(KernelMisuse, TracingRefusesWhatNoDeviceCouldRun) {
  EXPECT_THAT(tracing([](Buffer<int>) { if_(true, break_); }), throws<InvalidState>("break_ is not inside"));
  EXPECT_THAT(tracing([](Buffer<int>) { for_(9, 0, -1, [](Int) {}); }),
              throws<ValueError>("positive step, not -1"));
  EXPECT_THAT(tracing([](Buffer<int>) { (void)global_index(3); }), throws<AxisError>("not 3"));
  EXPECT_THAT(tracing([](Buffer<int>) { const Shared<int> tile(0); }), throws<ValueError>("0 elements"));
  EXPECT_THAT(tracing([](Buffer<int>) { const Shared<int> tile(std::int64_t{1} << 32U); }),
              throws<ValueError>("4294967296"));
  EXPECT_THAT(tracing([](Buffer<int> x) { (void)(cast<std::uint8_t>(x[0]) + 256); }),
              throws<OverflowError>("256"));
  EXPECT_THAT(tracing([](Buffer<int> x) { (void)(cast<float>(x[0]) << 1); }),
              throws<TypeError>("not defined for float32"));
  EXPECT_THAT(tracing([](Buffer<int> x) { x[0] = subgroup_sum(x[0]); }, 48),
              throws<ValueError>("multiple of 64"));
  for (const Extent group : {Extent(0), Extent(1, -1), Extent(33, 32), Extent(1 << 30, 1 << 30, 1 << 30)})
    EXPECT_THAT(tracing([](Buffer<int>) {}, group), throws<ValueError>("a group"));
  EXPECT_THAT([] { const Kernel kernel("bad", 1, [](Int) {}); }, throws<TypeError>("must be a Buffer"));
  for (const std::string& name : {std::string(), std::string("2x"), std::string("f(){} void g"),
                                  std::string("é"), std::string(201, 'a')})
    EXPECT_THAT([&] { const Kernel kernel(name, 1, [](Buffer<int>) {}); },
                throws<ValueError>("cannot name a kernel"));
}

TEST(KernelMisuse, TracingGoesOnAfterACaughtException) {
  const Array x = on_host(1);
  Kernel("careful", 1, [](Buffer<int> out) {
    EXPECT_THROW(if_(out[0] == 1, [] { (void)local_index(-1); }), AxisError);
    out[0] = 4;
  }).launch(1, x);
  EXPECT_EQ(x.item<int>(), 4);
}

TEST(KernelMisuse, ALaunchChecksItsArguments) {
  const Kernel kernel("k", {2, 3}, [](Buffer<int>, Value<std::int8_t>) {});
  const Array x = on_host(1);
  EXPECT_THAT([&] { kernel.launch(1, x); }, throws<TypeError>("takes 2 arguments, not 1"));
  EXPECT_THAT([&] { kernel.launch(1, 1, 1); },
              throws<TypeError>("argument 0 must be an array of int32, not a number"));
  EXPECT_THAT([&] { kernel.launch(1, on_host(1, DType::Int64), 1); },
              throws<TypeError>("not an array of int64"));
  EXPECT_THAT([&] { kernel.launch(1, x, x); }, throws<TypeError>("argument 1 must be a number"));
  EXPECT_THAT([&] { kernel.launch(1, x, 1.5); }, throws<TypeError>("cannot hold 1.5"));
  EXPECT_THAT([&] { kernel.launch(1, x, 128); }, throws<OverflowError>("cannot hold 128"));
  for (const Extent grid :
       {Extent(-1), Extent(1U << 31U), Extent(1, 0x7fffffff), Extent(1 << 20, 1 << 20, 1 << 30)})
    EXPECT_THAT([&] { kernel.launch(grid, x, 1); }, throws<ValueError>("the grid"));
}

TEST(KernelMisuse, ALaunchChecksTheDevice) {
  Simulation small({32, 4}, {.float64 = false, .most_threads = 256, .binding_slots = 2, .slot_bytes = 4096});
  const Array x = small.copy_in(on_host(4));
  const auto run = [&](Extent group, const std::function<void(Buffer<int>, Buffer<int>)>& body,
                       const Array& other) { Kernel("k", group, body).launch(1, x, other); };
  const auto copy_one = [](Buffer<int> a, Buffer<int> b) { a[0] = b[0] + 1; };
  EXPECT_THAT([&] { run(257, copy_one, x); }, throws<ValueError>("257 threads"));
  EXPECT_THAT([&] { run(1, copy_one, small.copy_in(on_host(1025))); }, throws<ValueError>("3 bindings"));
  EXPECT_THROW(
      run(1, [](Buffer<int> a, Buffer<int>) { a[0] = cast<int>(cast<double>(a[0])); }, x), Unsupported);

  const Kernel kernel("k", 1, copy_one);
  small.gpu().fail_compiles = true;
  EXPECT_THROW(kernel.launch(1, x, x), CompileFailed);
  small.gpu().fail_compiles = false;
  kernel.launch(1, x, x);
  EXPECT_EQ(ints(x)[0], 1);
}

TEST(KernelMisuse, TheCpuReportsThreadsThatMissABarrierOrAShuffle) {
  const auto run = [](const std::function<void(Buffer<int>)>& body) {
    Kernel("k", 64, body).launch(6400, on_host(64));
  };
  EXPECT_THAT([&] { run([](Buffer<int>) { if_(local_index() < 5, barrier); }); },
              throws<InvalidState>("only 5 of 64 threads"));
  EXPECT_THAT([&] { run([](Buffer<int>) { for_(0, local_index() / 32, [](Int) { barrier(); }); }); },
              throws<InvalidState>("only 32 of 64 threads"));
  EXPECT_THAT(
      [&] { run([](Buffer<int>) { if_(local_index() > 0, [] { (void)subgroup_sum(local_index()); }); }); },
      throws<InvalidState>("part of a subgroup"));
  run([](Buffer<int>) { if_(group_index() < 5, barrier); });
}

TEST(KernelMisuse, CtrlCEndsAnEndlessLoopAndNothingRunsTwice) {
  const Kernel endless("endless", 1, [](Buffer<int> x) {
    x[0] += 1;
    while_([] { return true; }, [&] { x[1] = 1; });
  });
  const Array x = on_host(2);
  // As in Python, the handler only takes note.
  static_cast<void>(std::signal(SIGINT, [](int) {}));
  core::set_interrupt_check([] {});
  std::atomic<bool> done = false;
  std::thread keyboard([&] {
    for (; !done; std::this_thread::sleep_for(std::chrono::milliseconds(50)))
      static_cast<void>(std::raise(SIGINT));
  });
  EXPECT_THAT([&] { endless.launch(1, x); }, throws<InvalidState>("was interrupted"));
  done = true;
  keyboard.join();
  core::set_interrupt_check(nullptr);
  static_cast<void>(std::signal(SIGINT, SIG_DFL));
  EXPECT_LE(ints(x)[0], 1);
}

kernel::ir::Program confined(const std::function<void(Buffer<int>)>& body, bool wide) {
  return kernel::confine(
      kernel::Tracer::trace("k", {64, 1, 1}, [&] { kernels::detail::trace(body); }).program, {{0}, wide});
}

TEST(Confine, GuardsSharedMemoryUnlessTheIndexIsKnownToFit) {
  const auto guards = [](const std::function<Int()>& index) {
    const kernel::ir::Program program = confined([&](Buffer<int>) { Shared<int>(100)[index()] = 1; }, false);
    return std::ranges::count(program.instructions, kernel::ir::Code::If, &kernel::ir::Instruction::code);
  };
  EXPECT_EQ(guards([] { return local_index() + 36; }), 0);
  EXPECT_EQ(guards([] { return local_index() + 37; }), 1);
  EXPECT_EQ(guards([] { return 62 - local_index(); }), 1);
  EXPECT_EQ(guards([] { return (-global_index() % 10 * 10) + (global_index() & 9); }), 0);
  EXPECT_EQ(guards([] { return clip(global_index() * 3, 0, 99); }), 0);
  EXPECT_EQ(guards([] { return minimum(global_index() * 3, 99); }), 1);
}

TEST(Confine, ReachesPositionsPast31Bits) {
  const kernel::ir::Program program = confined([](Buffer<int> x) { x[local_index()] = 1; }, true);
  Memory memory(4);
  const std::vector<core::Bits> parameters{1, 1, 1, core::Bits{1} << 32U, 1};
  EXPECT_THAT([&] { run_program(program, 1, {&memory}, parameters); },
              throws<std::logic_error>("index 4294967296 "));
}

}  // namespace
}  // namespace phalanx::testing
