// Complex numbers in the C++ interface, and the views between complex arrays and their parts.
#include "ops/complex.hpp"

#include <complex>

#include <gmock/gmock.h>
#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/errors.hpp>
#include <phalanx/manipulation.hpp>

namespace {

namespace px = phalanx;
using namespace std::complex_literals;
using ::testing::ElementsAre;
using Wide = std::complex<double>;

class ComplexArrays : public ::testing::Test {
 protected:
  px::DeviceScope scope{"cpu"};
};

TEST_F(ComplexArrays, TakeAndGiveStdComplex) {
  const px::Array z = px::asarray({1.0F + 2.0if, 3.0if});
  EXPECT_EQ((z * 1i).dtype(), px::DType::Complex64);
  z *= 1i;
  z[1] += 0.5;
  EXPECT_THAT(z.to_vector<Wide>(), ElementsAre(-2.0 + 1i, Wide(-2.5)));
  EXPECT_EQ(z[0].item<std::complex<float>>(), -2.0F + 1.0if);
  EXPECT_EQ(px::asarray({0.1i}).item<Wide>(), 0.1i);
  EXPECT_EQ(px::arange(3)[2].item<Wide>(), 2.0);
}

TEST_F(ComplexArrays, NeverLoseAnImaginaryPartUnasked) {
  const px::Array z = px::full({}, 1i);
  EXPECT_TRUE(z.item().is_complex());
  EXPECT_TRUE(z.item<bool>());
  EXPECT_THROW((void)z.item<double>(), px::TypeError);
  EXPECT_THROW((void)z.to_vector<float>(), px::TypeError);
}

TEST_F(ComplexArrays, ShareStorageWithAlignedPairs) {
  const px::Array parts = px::reshape(px::arange(6.0), {3, 2});
  const px::Array z = px::ops::as_complex(parts[px::Slice{1}]);
  z[0] = -1i;
  px::ops::as_real(z)[{1, 0}] = 9;
  EXPECT_THAT(parts.to_vector<float>(), ElementsAre(0, 1, 0, -1, 9, 5));
}

TEST_F(ComplexArrays, CopyOtherPairs) {
  const px::Array parts = px::reshape(px::arange(6.0), {2, 3});
  const px::Array shifted = px::ops::as_complex(parts[{px::Slice{}, px::Slice{1}}]);
  const px::Array transposed = px::ops::as_complex(px::matrix_transpose(parts));
  parts.assign(0);
  EXPECT_THAT(shifted.to_vector<Wide>(), ElementsAre(1.0 + 2i, 4.0 + 5i));
  EXPECT_THAT(transposed.to_vector<Wide>(), ElementsAre(3i, 1.0 + 4i, 2.0 + 5i));
}

TEST_F(ComplexArrays, GiveTheirPendingPartsInAnyOrder) {
  const px::Array z = px::ops::make_complex(px::arange(2), 3);
  const auto parts = [&] { return px::ops::as_real(z * z); };
  EXPECT_THAT((parts() + 1).to_vector<float>(), ElementsAre(-8, 1, -7, 7));
  EXPECT_THAT((px::flip(parts()) + 1).to_vector<float>(), ElementsAre(7, -7, 1, -8));
  EXPECT_THAT((px::matrix_transpose(parts()) + 1).to_vector<float>(), ElementsAre(-8, -7, 1, 7));
  EXPECT_THAT((px::reshape(parts(), {4}) + 1).to_vector<float>(), ElementsAre(-8, 1, -7, 7));
}

}  // namespace
