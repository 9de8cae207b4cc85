#include "support/programs.hpp"

#include <limits>
#include <random>

#include <phalanx/phalanx.hpp>

#include "core/shapes.hpp"
#include "ops/complex.hpp"

namespace phalanx::testing {
namespace {

constexpr DType kFloat = DType::Float32;
constexpr Slice kAll{};

using MatrixProgram = std::pair<std::string, std::function<Array(const Array&)>>;

std::vector<MatrixProgram> matrix_programs() {
  return {
      {"broadcast", [](const Array& x) { return (x * x[0]) + x[{kAll, Slice{0, 1}}]; }},
      {"shifted",
       [](const Array& x) { return x[{kAll, Slice{1}}] - x[{Slice{.step = -1}, Slice{.stop = -1}}]; }},
      {"transposed", [](const Array& x) { return matrix_transpose(x) + reshape(x, {x.shape()[1], -1}); }},
      {"sum_rows", [](const Array& x) { return sum(x, 1) + max(x, 1); }},
      {"sum_columns", [](const Array& x) { return sum(x * x, 0); }},
      {"argmin_rows", [](const Array& x) { return argmin(x, 1); }},
      {"argmax_columns", [](const Array& x) { return argmax(x, 0); }},
      {"centre_rows",
       [](const Array& x) {
         const Array shifted = x - max(x, 1, true);
         return shifted + sum(shifted, 1, true);
       }},
      {"centre_columns", [](const Array& x) { return x - min(x, 0, true); }},
      {"in_place",
       [](const Array& x) {
         x -= max(x, 1, true);
         return x;
       }},
  };
}

Array distances(const MakeInput& make, std::int64_t points, std::int64_t centres, std::int64_t length) {
  return sum(square(expand_dims(make({points, length}, kFloat), 1) - make({centres, length}, kFloat)), -1);
}

void add_other_programs(std::vector<ArrayProgram>& programs) {
  for (const Shape& size : {Shape{50, 7, 3}, Shape{1 << 18, 2, 4}, Shape{33000, 3, 5}, Shape{32800, 3, 66},
                            Shape{300, 40, 17}, Shape{64, 33, 100}}) {
    const std::string name = std::to_string(size[0]);
    programs.push_back({"nearest_" + name, [=](const MakeInput& make) {
                          return argmin(distances(make, size[0], size[1], size[2]), 1);
                        }});
    if (size[0] > 1000) continue;
    programs.push_back({"margins_" + name, [=](const MakeInput& make) {
                          const Array all = distances(make, size[0], size[1], size[2]);
                          return all - min(all, 1, true);
                        }});
  }
  for (const std::int64_t count : {10, 4000}) {
    for (const std::int64_t rows : {7, 600}) {
      const std::string name = std::to_string(count) + "_" + std::to_string(rows);
      programs.push_back({"take_" + name, [=](const MakeInput& make) {
                            return take(make({rows, 12}, kFloat), make({count}, DType::Int32), 0);
                          }});
      programs.push_back({"scatter_" + name, [=](const MakeInput& make) {
                            return scatter_add(make({rows, 12}, kFloat), make({count}, DType::Int64),
                                               make({count, 12}, kFloat));
                          }});
    }
  }
  programs.push_back({"many_axes", [](const MakeInput& make) {
                        return argmax(permute_dims(make({6, 10, 20, 40}, DType::Int32), {2, 0, 3, 1}),
                                      {1, 3});
                      }});
  programs.push_back({"nan_wins", [](const MakeInput& make) {
                        const Array x = make({3, 70000}, kFloat);
                        return argmax(where(x == 2, std::numeric_limits<double>::quiet_NaN(), x), 1);
                      }});
  for (const std::int64_t length : {9001, 30001, 40000}) {
    programs.push_back({"long_passes_" + std::to_string(length), [=](const MakeInput& make) {
                          const Array x = make({3, length}, kFloat);
                          const Array low = x - max(x, 1, true);
                          return low + argmin(where(low == sum(low, 1, true), 1, low), 1, true);
                        }});
  }
  for (const Shape& size : {Shape{300, 256}, Shape{700, 61}, Shape{40, 2000}}) {
    programs.push_back({"vector_product_" + std::to_string(size[0]), [=](const MakeInput& make) {
                          return sum(make({size[0], 1}, kFloat) * make(size, kFloat), 0);
                        }});
  }
  programs.push_back({"long_column_passes", [](const MakeInput& make) {
                        const Array x = make({2100, 301}, kFloat);
                        return x - max(x, 0, true);
                      }});
  programs.push_back({"planes", [](const MakeInput& make) {
                        return permute_dims(make({2, 6001, 3}, kFloat), {0, 2, 1}) - make({3, 1}, kFloat);
                      }});
  programs.push_back({"odd_cube", [](const MakeInput& make) {
                        const Array x = make({35, 35, 35}, kFloat);
                        const Slice inner{1, -1};
                        return x[{Slice{2}, inner, inner}] - x[{inner, inner, Slice{.stop = -2}}];
                      }});
  programs.push_back({"any", [](const MakeInput& make) { return any(make({300, 200}, DType::Bool), 1); }});
  programs.push_back(
      {"fused_matmul", [](const MakeInput& make) {
         return sum(make({40, 1, 70}, DType::Int32) * matrix_transpose(make({70, 24}, DType::Int32)), -1);
       }});
  programs.push_back({"tiled_matmul", [](const MakeInput& make) {
                        return matmul(make({40, 70}, DType::Int32), make({70, 24}, DType::Int32));
                      }});
}

void add_dtype_programs(std::vector<ArrayProgram>& programs) {
  for (const DType dtype :
       {DType::Int8, DType::UInt16, DType::UInt32, DType::UInt64, DType::Float16, DType::BFloat16}) {
    const auto add = [&](const std::string& name, Shape shape, Array (*run)(const Array&)) {
      programs.push_back(
          {name + "_" + to_string(dtype), [=](const MakeInput& make) { return run(make(shape, dtype)); }});
    };
    // Rows of whole vectors, and rows whose neighbours share a word.
    add("wide_accesses", {64, 128}, [](const Array& x) { return where(x > 1, (x * 101) + x[0], x); });
    add("odd_rows", {37, 67}, [](const Array& x) {
      x[{kAll, Slice{1}}] -= max(x, 1, true);
      return x;
    });
    add("totals", {40, 300}, [](const Array& x) { return sum(x, 1, false, x.dtype()) + min(x, 1); });
  }
  programs.push_back({"narrow_scatter", [](const MakeInput& make) {
                        return scatter_add(make({7, 3}, DType::Float16), make({4000}, DType::Int8),
                                           make({4000, 3}, DType::Float16));
                      }});
  programs.push_back({"narrow_casts", [](const MakeInput& make) {
                        const Array x = make({1001}, DType::Float64) * 50.3;
                        return astype(x, DType::UInt8) + astype(astype(x, DType::BFloat16), DType::Int16);
                      }});
}

/// Each iteration of these stores two numbers.
void add_complex_programs(std::vector<ArrayProgram>& programs) {
  for (const Shape& shape : {Shape{5, 7}, Shape{131, 333}, Shape{2, 20000}}) {
    const auto add = [&](const std::string& name, Array (*run)(const Array&)) {
      programs.push_back({name + "_" + std::to_string(shape[0]), [=](const MakeInput& make) {
                            const Array z = run(ops::as_complex(make(exec::with_parts(shape), kFloat)));
                            eval(z);
                            return real(z) - (2 * imag(z));
                          }});
    };
    add("complex_sums", [](const Array& z) { return sum(z * z, 1); });
    add("complex_in_place", [](const Array& z) {
      z *= z - sum(z, 1, true);
      return z;
    });
  }
}

}  // namespace

Array small_numbers(const Shape& shape, DType dtype) {
  std::vector<std::int32_t> values(static_cast<std::size_t>(core::element_count(shape)));
  std::minstd_rand random(values.size());
  for (std::int32_t& value : values) value = static_cast<std::int32_t>(random() % 13) - 6;
  return astype(asarray(values, shape, "cpu"), dtype);
}

std::vector<ArrayProgram> schedule_programs() {
  std::vector<ArrayProgram> programs;
  const std::vector<Shape> shapes{{5, 7},     {3, 2000},  {20000, 2}, {2000, 17}, {3001, 16},
                                  {256, 256}, {131, 333}, {12, 4096}, {5, 12001}, {2, 70000}};
  for (const auto& [name, program] : matrix_programs()) {
    for (const Shape& shape : shapes) {
      const DType dtype = shape[0] == 3001 ? DType::Int64 : kFloat;
      programs.push_back({name + "_" + std::to_string(shape[0]) + "x" + std::to_string(shape[1]),
                          [=, run = program](const MakeInput& make) { return run(make(shape, dtype)); }});
    }
  }
  add_other_programs(programs);
  add_dtype_programs(programs);
  add_complex_programs(programs);
  return programs;
}

}  // namespace phalanx::testing
