// The C++ spellings of the standard's functions, where they differ from Python's.
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>

#include <gmock/gmock.h>
#include <phalanx/phalanx.hpp>

namespace {

namespace px = phalanx;
using namespace std::complex_literals;
using px::DType;
using ::testing::ElementsAre;

class CppStandard : public ::testing::Test {
 protected:
  px::DeviceScope scope{"cpu"};
};

TEST_F(CppStandard, LinspaceIsComplexIfAnEndIs) {
  EXPECT_EQ(px::linspace(0, 1, 3).dtype(), DType::Float32);
  const px::Array line = px::linspace(0, 2.0i, 3);
  EXPECT_EQ(line.dtype(), DType::Complex64);
  EXPECT_THAT(line.to_vector<std::complex<double>>(), ElementsAre(0.0i, 1.0i, 2.0i));
}

TEST_F(CppStandard, RollTakesOneShiftOrSeveral) {
  const px::Array x = px::reshape(px::arange(6), {2, 3});
  EXPECT_THAT(px::roll(x, 1).to_vector<int>(), ElementsAre(5, 0, 1, 2, 3, 4));
  EXPECT_THAT(px::roll(x, {1, -1}, {0, 1}).to_vector<int>(), ElementsAre(4, 5, 3, 1, 2, 0));
}

TEST_F(CppStandard, SeveralArraysAreAVector) {
  const auto grids = px::meshgrid({px::arange(2), px::arange(3)}, px::Indexing::Ij);
  EXPECT_THAT(grids.at(0).to_vector<int>(), ElementsAre(0, 0, 0, 1, 1, 1));
  EXPECT_THAT(px::unstack(grids.at(1), 1).at(2).to_vector<int>(), ElementsAre(2, 2));
  EXPECT_EQ(px::broadcast_arrays({px::ones({2, 1}), px::ones({3})}).at(1).shape(), (px::Shape{2, 3}));
}

TEST_F(CppStandard, DiffTakesNumbersAsBorders) {
  EXPECT_THAT(px::diff(px::asarray({1, 4, 9}), -1, 1, 0).to_vector<int>(), ElementsAre(1, 3, 5));
}

TEST_F(CppStandard, AsarrayOfAnArraySharesUnlessItMustCopy) {
  const px::Array x = px::zeros({2});
  px::asarray(x)[0] = px::constants::pi;
  px::asarray(x, DType::Float64)[1] = px::constants::e;
  EXPECT_THAT(x.to_vector<float>(), ElementsAre(static_cast<float>(px::constants::pi), 0));
  EXPECT_THROW((void)px::asarray(x, DType::Float64, {}, false), px::ValueError);
}

TEST_F(CppStandard, Inspection) {
  EXPECT_EQ(px::result_type({DType::Int8, DType::Float64}, {1.0i}), DType::Complex128);
  EXPECT_TRUE(px::isdtype(DType::BFloat16, px::DTypeKind::RealFloating));
  EXPECT_EQ(px::finfo(DType::Complex128).eps, std::numeric_limits<double>::epsilon());
  EXPECT_EQ(px::iinfo(DType::Int64).min, std::numeric_limits<std::int64_t>::min());
  EXPECT_EQ(px::inspection::capabilities().max_dimensions, px::kMaxRank);
  EXPECT_EQ(px::inspection::dtypes().size(), 13U);
}

TEST_F(CppStandard, ConstantsDoNotClashWithThoseOfAProgram) {
  using namespace phalanx;
  EXPECT_TRUE(isnan(full({}, nan(""))).item<bool>());
}

}  // namespace
