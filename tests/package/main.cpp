// Uses each part of the library across the boundary of its shared object: `user VERSION RANKS TRANSPORT`.
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

#include <phalanx/phalanx.hpp>

namespace {

namespace px = phalanx;
using Floats = std::vector<float>;

void check(bool holds, const char* what) {
  if (holds) return;
  std::cerr << "wrong: " << what << '\n';
  std::exit(1);
}

template <class Error, class Work>
Error caught(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    return error;
  }
  std::cerr << "nothing was thrown\n";
  std::exit(1);
}

void check_arrays() {
  const px::Array x = px::asarray(Floats{3, 1, 2});
  x[x > 2] += 1;
  check(px::sort(x * 2).to_vector<float>() == Floats{2, 4, 8}, "sort");
  check(px::linalg::solve(px::eye(3) * 2, x).to_vector<float>() == Floats{2, 0.5, 1}, "solve");
  check(px::fft::irfft(px::fft::rfft(px::ones({4}))).to_vector<float>() == Floats(4, 1), "fft");
  check(px::all(px::random::Generator(1).uniform({8}) < 1).item<bool>(), "uniform");

  const px::Graph graph = px::capture([](const px::Array& a) { return a + 1; }, x);
  check(graph(x)[0].to_vector<float>() == Floats{5, 2, 3}, "capture");

  using namespace px::kernels;
  const Kernel scale("scale", 64, [](Buffer<float> y, Float a) {
    const Int i = global_index();
    if_(i < y.size(), [&] { y[i] *= a; });
  });
  scale.launch(x.size(), x, 3);
  check(x.to_vector<float>() == Floats{12, 3, 6}, "kernel");
}

void check_errors() {
  check(caught<px::LengthMismatch>([] { (void)(px::ones({3}) + px::ones({4})); }).b == 4, "LengthMismatch");
  check(caught<px::linalg::LinAlgError>([] { (void)px::linalg::inv(px::zeros({1, 1})); }).info == 1,
        "LinAlgError");
  check(caught<px::FormatError>([] { (void)px::load("absent.npy"); }).path == "absent.npy", "FormatError");
  (void)caught<px::Error>([] { (void)px::parse_accelerator("abacus"); });

  const px::MemoryGuard memory = px::default_device().memory();
  memory.set_budget(px::parse_size("1MiB"));
  check(caught<px::BudgetExceeded>([] { px::eval(px::ones({1 << 20}) + 1); }).budget_bytes == 1 << 20,
        "BudgetExceeded");
  memory.set_budget(0);
}

void check_ranks(int ranks, const std::string& transport) {
  const px::dist::Group world = px::dist::init();
  check(world.size() == ranks && world.transport() == transport, "the job");
  check(world.all_reduce_sum(px::ones({1})).item<int>() == ranks, "all_reduce_sum");
  const auto mismatch =
      caught<px::dist::CollectiveMismatch>([&] { (void)world.all_reduce_sum(px::ones({world.rank() + 1})); });
  check(std::ssize(mismatch.calls) == ranks, "CollectiveMismatch");
}

}  // namespace

int main(int argc, char** argv) {
  check(argc == 4, "the arguments");
  check(px::version() == argv[1], "version");
  px::set_default_device("cpu");
  check_arrays();
  check_errors();
  check_ranks(std::stoi(argv[2]), argv[3]);
}
