// Random numbers and Fourier transforms, as a C++ program uses them. Their values are tested from Python.
#include <complex>
#include <thread>
#include <vector>

#include <gmock/gmock.h>
#include <phalanx/phalanx.hpp>

namespace phalanx {
namespace {

using ::testing::ElementsAre;

TEST(Generator, GivesThePublishedWords) {
  random::Generator generator(0, 0, Device("cpu"));
  EXPECT_THAT(generator.integers(0, ~0ULL, {1}, DType::UInt64, true).to_vector<std::uint64_t>(),
              ElementsAre(0x9b00dbd8'bc57ac4c));
  EXPECT_EQ(generator.state(), (random::State{0, 0, 1}));
}

TEST(Generator, ACopyGoesOnByItself) {
  random::Generator generator(7, 1, Device("cpu"));
  (void)generator.normal({5});
  random::Generator copied = generator;
  const std::vector<float> values = generator.uniform({9}).to_vector<float>();
  EXPECT_EQ(copied.uniform({9}).to_vector<float>(), values);
  (void)copied.uniform({1});
  generator = copied;
  EXPECT_EQ(generator.state(), (random::State{7, 1, 7}));
  EXPECT_THROW((void)generator.integers(0, 2.5, {1}), TypeError);
}

TEST(Generator, ThreadsShareOutTheStream) {
  constexpr int kThreads = 4;
  constexpr int kCalls = 50;
  random::Generator generator(3, 0, Device("cpu"));
  random::Generator alone = generator;
  std::vector<std::int64_t> values(std::size_t{kThreads} * kCalls);
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&, thread] {
      for (int call = 0; call < kCalls; ++call)
        values[(thread * kCalls) + call] = generator.integers(0, 1LL << 62U, {}).item<std::int64_t>();
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_THAT(values, ::testing::UnorderedElementsAreArray(
                          alone.integers(0, 1LL << 62U, {kThreads, kCalls}).to_vector<std::int64_t>()));
}

TEST(Fft, TransformsAndBack) {
  using Complex = std::complex<float>;
  const Array x = astype(arange(1, 5, 1, {}, Device("cpu")), DType::Float32);
  EXPECT_THAT(fft::rfft(x).to_vector<Complex>(), ElementsAre(Complex(10), Complex(-2, 2), Complex(-2)));
  EXPECT_THAT(fft::irfft(fft::rfft(x)).to_vector<float>(), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(fft::fftn(reshape(x, {2, 2}), Shape{2, 2}, {0, 1}, fft::Norm::Ortho).to_vector<Complex>(),
              ElementsAre(Complex(5), Complex(-1), Complex(-2), Complex(0)));
  EXPECT_THAT(fft::fftshift(fft::fftfreq(4, 0.25, DType::Float32, x.device())).to_vector<float>(),
              ElementsAre(-2, -1, 0, 1));
}

}  // namespace
}  // namespace phalanx
