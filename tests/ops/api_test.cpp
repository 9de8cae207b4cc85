// What only C++ has of the public interface. The conformance suite covers the behaviour that both languages
// share.
#include <cstdint>
#include <limits>
#include <sstream>

#include <gmock/gmock.h>
#include <phalanx/phalanx.hpp>

namespace {

namespace px = phalanx;
using ::testing::ElementsAre;

class CppApi : public ::testing::Test {
 protected:
  px::DeviceScope scope{"cpu"};
};

TEST_F(CppApi, SubscriptsWriteThrough) {
  const px::Array x = px::reshape(px::arange(6), {2, 3});
  const px::Array before = x + 0;
  x[{px::Slice{}, 0}] = -1;
  x[1] *= 10;
  x[{0, px::Slice{1}}] = x[{0, px::Slice{.stop = -1}}];
  EXPECT_THAT(x.to_vector<int>(), ElementsAre(-1, -1, 1, -10, 40, 50));
  EXPECT_THAT(before.to_vector<int>(), ElementsAre(0, 1, 2, 3, 4, 5));
}

TEST_F(CppApi, AssigningToANameRebindsIt) {
  px::Array a = px::asarray({1.0F, 2.0F});
  const px::Array same = a;
  a = a * 2;
  EXPECT_THAT(same.to_vector<float>(), ElementsAre(1, 2));
  EXPECT_EQ(px::sum(a).item<double>(), 6);
}

TEST_F(CppApi, PlainNumbersTakeTheArraysDType) {
  EXPECT_EQ((px::asarray({1, 2}) + 1L).dtype(), px::DType::Int32);
  EXPECT_EQ((0.5 * px::asarray({1, 2})).dtype(), px::DType::Float32);
  EXPECT_THROW((void)(px::asarray({1}) + (1LL << 40)), px::OverflowError);
  EXPECT_THROW((void)px::add(1, 2), px::TypeError);
}

static_assert(px::dtype_of<signed char> == px::DType::Int8 &&
              px::dtype_of<std::uint16_t> == px::DType::UInt16);
static_assert(px::dtype_of<unsigned long long> == px::DType::UInt64 && !px::Element<char>);

TEST_F(CppApi, HalvesGoInAndOut) {
  EXPECT_EQ(px::Float16(1 + 0x1p-11 + 0x1p-40).bits, 0x3C01);
  EXPECT_EQ(px::BFloat16(-2.0F).bits, 0xC000);
  const px::Array x = px::asarray({px::Float16(0.5), px::Float16(2048)}) + px::Float16(1);
  EXPECT_EQ(x.dtype(), px::DType::Float16);
  EXPECT_THAT(x.to_vector<double>(), ElementsAre(1.5, 2048));
  EXPECT_EQ(static_cast<float>(x.to_vector<px::BFloat16>()[0]), 1.5);
  EXPECT_EQ(x[0].item<px::Float16>().bits, 0x3E00);
}

TEST_F(CppApi, NumbersHoldEveryUInt64) {
  constexpr std::uint64_t kMost = std::numeric_limits<std::uint64_t>::max();
  const px::Array x = px::full({2}, kMost, px::DType::UInt64);
  EXPECT_EQ((x - 1)[0].item<std::uint64_t>(), kMost - 1);
  EXPECT_THROW((void)px::full({2}, kMost), px::OverflowError);
  EXPECT_THROW((void)x[kMost], px::OverflowError);
}

TEST_F(CppApi, CopiesOfTheWrongLengthAreRefused) {
  EXPECT_THROW((void)px::asarray(std::vector<float>(5), {2, 3}), px::LengthMismatch);
  std::vector<std::byte> bytes(7);
  EXPECT_THROW(px::zeros({2}).copy_to(bytes), px::LengthMismatch);
}

TEST_F(CppApi, ArraysPrint) {
  std::ostringstream out;
  out << px::reshape(px::asarray({1.5, -2.0, 0.0, 10.0}), {2, 2});
  EXPECT_EQ(out.str(), "Array([[1.5, -2.],\n       [ 0., 10.]], dtype=float64, device=cpu:0)");
}

}  // namespace
