// Each allocation of a mixed program fails in turn. The step is tried again, and nothing leaks or differs.
#include <cstdint>
#include <functional>
#include <map>
#include <optional>

#include "exec/guarded_device.hpp"

namespace phalanx::testing {
namespace {

using Step = std::function<void()>;
using Values = std::map<std::string, std::vector<float>>;

constexpr int kSide = 16;

Array whole_numbers(const Shape& shape, int count) {
  return asarray(tabulate(count, [](int i) { return static_cast<float>(((i * 7) + (i / 5)) % 9) - 4; }),
                 shape);
}

/// A step has at most one call that writes, and that call comes last, so it can be tried again.
class Program {
 public:
  Program(std::size_t block_bytes, std::function<void(const Step&)> attempt)
      : block_bytes_(block_bytes), attempt_(std::move(attempt)) {}

  Values run() {
    compute();
    write();
    replay();
    crowd();
    Values values;
    for (const auto& named : arrays_)
      attempt_([&] { values[named.first] = named.second.to_vector<float>(); });
    return values;
  }

 private:
  const Array& at(const std::string& name) const { return arrays_.at(name); }
  void define(const std::string& name, const std::function<Array()>& make) {
    attempt_([&] { arrays_.insert_or_assign(name, make()); });
  }

  void compute() {
    define("x", [] { return whole_numbers({kSide, kSide}, kSide * kSide); });
    define("long", [] { return whole_numbers({3000}, 3000); });
    define("positions", [] { return asarray({5, 0, 9, 3}); });
    define("fused", [&] { return abs(at("x")) * 2 + 1; });
    define("total", [&] { return sum(at("long") * at("x")[{Slice{}, 0, newaxis}]); });
    define("product", [&] { return matmul(at("fused"), matrix_transpose(at("x")) + 1); });
    attempt_([&] { eval(at("total"), at("product")); });
    define("solution", [&] { return linalg::solve(at("x") + eye(kSide) * 80, at("fused")); });
    define("sorted", [&] { return sort(at("long") + 1); });
    define("scanned", [&] { return cumulative_sum(at("long")); });
    define("spectrum", [&] { return real(fft::fft(at("fused")[{Slice{}, Slice{0, 11}}])); });
    define("gathered", [&] { return take(at("x") - 1, at("positions"), 0); });
    define("scattered", [&] { return scatter_add(at("x"), at("positions"), at("gathered")); });
    define("selected", [&]() -> Array { return at("x")[at("x") > 2]; });
  }

  void write() {
    define("reader", [&] { return at("x") * 3; });
    attempt_([&] { at("x").assign(at("x") + matrix_transpose(at("x"))); });
    define("later reader", [&] { return at("x") - 1; });
    attempt_([&] { at("x")[at("positions")] = at("x")[Slice{0, 4}] + 1; });
    attempt_([&] { at("fused")[Slice{1}] = at("fused")[Slice{0, -1}]; });
  }

  void replay() {
    define("state", [] { return zeros({kSide, kSide}); });
    random::Generator generator(1);
    const auto function = [&](const Array& x) {
      at("state").assign(at("state") + x + generator.integers(0, 9, {kSide}, DType::Int32));
      x[at("positions")] = 1;
      return sort(matmul(at("state"), x) + asarray({2.0F}));
    };
    std::optional<Graph> graph;
    attempt_([&] { graph = capture(function, at("x")); });
    for (const std::string round : {"1", "2"}) {
      define("before " + round, [&] { return at("state") + at("x"); });
      define("replayed " + round,
             [&] { return (*graph)(round == "1" ? at("x") : matrix_transpose(at("x"))).at(0); });
    }
    define("drawn", [&] { return generator.uniform({4}); });
  }

  /// Where the device spills, these do not fit together.
  void crowd() {
    std::vector<Array> blocks;
    for (int i = 0; i < 5; ++i) {
      const std::vector<std::uint8_t> bytes(block_bytes_, static_cast<std::uint8_t>(i));
      attempt_([&] { blocks.push_back(asarray(bytes)); });
    }
    std::vector<Array> ends;
    for (const Array& x : blocks) {
      attempt_([&] { x[0] = x[0] + x[-1]; });
      ends.push_back(x[Slice{0, 2}]);
    }
    define("ends", [&] { return concat(ends); });
    attempt_([&] { eval(at("ends")); });
  }

  std::size_t block_bytes_;
  std::function<void(const Step&)> attempt_;
  std::map<std::string, Array> arrays_;
};

TEST_P(GuardedDevice, AnyAllocationMayFailWithNoLeakAndNoWrongValue) {
  const auto refuse = [&](std::uint64_t request) {
    exec::Context& on = context();
    const exec::Lock lock(on.mutex);
    return on.pool.refuse_request(request);
  };
  // A budget must have several of the device's pages.
  const std::size_t block_bytes = can_spill() && context().backend->paging() != nullptr ? 2 * kMiB : kMiB / 4;
  const Values expected = Program(block_bytes, [](const Step& step) { step(); }).run();
  EXPECT_THAT(expected.at("ends"), ::testing::ElementsAre(0, 0, 2, 1, 4, 2, 6, 3, 8, 4));
  const std::size_t before = live_bytes();
  if (can_spill()) memory().set_spill(64 * kMiB);
  allow(can_spill() ? 4 * block_bytes : 32 * kMiB);

  int refusals = 0;
  bool spilled = false;
  const auto twice = [&](const Step& step) {
    try {
      step();
    } catch (const BudgetExceeded&) {
      ++refusals;
      step();
    }
    spilled |= memory().stats().spilled_bytes > 0;
  };
  for (std::uint64_t request = 1;; ++request) {
    SCOPED_TRACE("request " + std::to_string(request));
    refuse(request);
    const Values got = Program(block_bytes, twice).run();
    const bool was_past_the_end = refuse(0) != 0;
    for (const auto& [name, values] : expected) {
      // A product that does without its workspace may round otherwise.
      const float tolerance = name == "solution" ? 1e-6F : 0;
      ASSERT_THAT(got.at(name), ::testing::Pointwise(::testing::FloatNear(tolerance), values)) << name;
    }
    ASSERT_EQ(live_bytes(), before);
    if (was_past_the_end) break;
  }
  EXPECT_GT(refusals, 40);
  EXPECT_EQ(spilled, can_spill());
  EXPECT_TRUE(kept_budget());
}

}  // namespace
}  // namespace phalanx::testing
