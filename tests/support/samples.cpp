#include "support/samples.hpp"

#include <cfloat>
#include <cmath>
#include <limits>

namespace phalanx::testing {
namespace {

using core::Bits;

Bits truncated(Bits bits, DType dtype) {
  return dtype == DType::Bool ? bits & 1 : bits & (~Bits{0} >> (64 - (8 * itemsize(dtype))));
}

template <class T>
std::vector<Bits> special_floats() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> sizes{
      0, Limits::denorm_min(), Limits::min(), Limits::max(), Limits::infinity(), Limits::quiet_NaN()};
  for (const double size :
       {1e-20, 0.1, 1.5, 2.5, 3.0, 7.0, 44.0, 88.5, 89.4, 103.9, 709.5, 710.4, 745.1, 1e30})
    sizes.push_back(static_cast<T>(size));
  for (const int exponent : {-1, 0, 1, Limits::digits - 1, Limits::digits, 31, 32, 63, 64}) {
    const T power = std::ldexp(T{1}, exponent);
    sizes.insert(sizes.end(), {std::nextafter(power, T{0}), power, std::nextafter(power, Limits::max())});
  }
  std::vector<Bits> bits;
  for (const T size : sizes) bits.insert(bits.end(), {core::to_bits(size), core::to_bits(-size)});
  return bits;
}

}  // namespace

double float_value(Bits bits, DType dtype) {
  return dtype == DType::Float32 ? core::from_bits<float>(bits) : core::from_bits<double>(bits);
}

Bits float_bits(double value, DType dtype) {
  return dtype == DType::Float32 ? core::to_bits(static_cast<float>(value)) : core::to_bits(value);
}

Column special_values(DType dtype) {
  if (dtype == DType::Float32) return {dtype, special_floats<float>()};
  if (dtype == DType::Float64) return {dtype, special_floats<double>()};
  Column column{dtype, {}};
  for (const int exponent : {0, 1, 3, 5, 6, 31, 32, 63}) {
    const Bits power = Bits{1} << exponent;
    for (const Bits size : {power - 1, power, power + 1})
      column.bits.insert(column.bits.end(), {truncated(size, dtype), truncated(-size, dtype)});
  }
  return column;
}

std::vector<Column> special_operands(DType dtype, int arity) {
  const Column values = special_values(dtype);
  if (arity == 1) return {values};
  std::vector<Column> pairs(2, {dtype, {}});
  for (const Bits a : values.bits) {
    pairs[0].bits.insert(pairs[0].bits.end(), values.bits.size(), a);
    pairs[1].bits.insert(pairs[1].bits.end(), values.bits.begin(), values.bits.end());
  }
  return pairs;
}

Bits random_bits(std::mt19937_64& random, DType dtype) {
  const Bits width = 8 * itemsize(dtype);
  Bits bits = truncated(random(), dtype);
  if (core::is_floating(dtype) && random() % 2 == 0)
    bits = float_bits(std::normal_distribution(0.0, 100.0)(random), dtype);
  const Bits ones = (Bits{1} << (random() % width)) - 1;
  const Bits run = core::is_floating(dtype) ? ones & ~(ones >> (random() % width)) : ~ones;
  const Bits kind = random() % 4;
  return truncated(kind == 0 ? bits | run : kind == 1 ? bits & ~run : bits, dtype);
}

bool is_flushed(const LooseDriver& driver, const Column& column, std::size_t row) {
  if (!driver.flushes || !core::is_floating(column.dtype)) return false;
  const double size = std::fabs(float_value(column.bits[row], column.dtype));
  return size > 0 && size < (column.dtype == DType::Float32 ? FLT_MIN : DBL_MIN);
}

}  // namespace phalanx::testing
