// Linear algebra as C++ spells it. The conformance suite in Python checks the values on every device.
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <phalanx/phalanx.hpp>

namespace phalanx {
namespace {

using ::testing::ElementsAre;

Array matrix(const std::vector<double>& values) { return asarray(values, {2, 2}, Device("cpu")); }

TEST(Linalg, FactorsAndSolves) {
  const Array a = matrix({4, 2, 2, 5});
  EXPECT_THAT(linalg::cholesky(a).to_vector<double>(), ElementsAre(2, 0, 1, 2));
  const auto [lu, pivots] = linalg::lu_factor(a);
  EXPECT_THAT(linalg::lu_solve(lu, pivots, a[0]).to_vector<double>(), ElementsAre(1, 0));
  EXPECT_EQ(linalg::det(a).item<double>(), 16);
}

TEST(Linalg, TakesNormsByNameAndByNumber) {
  const Array a = matrix({3, 0, 0, -4});
  EXPECT_EQ(linalg::matrix_norm(a).item<double>(), 5);
  EXPECT_EQ(linalg::matrix_norm(a, false, 1).item<double>(), 4);
  EXPECT_EQ(tensordot(a, a, {0, 1}, {1, 0}).item<double>(), 25);
}

TEST(Linalg, TakesTheModeOfMatmulByValueOrByName) {
  set_matmul_mode(MatmulMode::Split);
  EXPECT_EQ(to_string(matmul_mode()), "split");
  EXPECT_THROW(set_matmul_mode("fast"), ValueError);
  set_matmul_mode("plain");
  EXPECT_EQ(matmul_mode(), MatmulMode::Plain);
}

TEST(Linalg, NamesTheZeroPivot) {
  try {
    (void)linalg::inv(matrix({1, 1, 1, 1}));
    FAIL() << "a singular matrix was inverted";
  } catch (const linalg::LinAlgError& error) {
    EXPECT_EQ(error.info, 2);
  }
}

}  // namespace
}  // namespace phalanx
