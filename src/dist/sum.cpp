#include "dist/sum.hpp"

#include <algorithm>
#include <cstdint>

namespace phalanx::dist {
namespace {

template <class T, class Add = std::plus<T>>
void add_as(std::span<std::byte> total, const std::byte* term) {
  auto* totals = reinterpret_cast<T*>(total.data());
  std::transform(totals, totals + (total.size() / sizeof(T)), reinterpret_cast<const T*>(term), totals,
                 Add{});
}

void add(DType dtype, std::span<std::byte> total, const std::byte* term) {
  // Integers are added as unsigned ones, whose overflow is defined.
  switch (dtype) {
    case DType::Bool: add_as<std::uint8_t, std::bit_or<std::uint8_t>>(total, term); break;
    case DType::Int32: add_as<std::uint32_t>(total, term); break;
    case DType::Int64: add_as<std::uint64_t>(total, term); break;
    case DType::Float32: add_as<float>(total, term); break;
    default: add_as<double>(total, term); break;
  }
}

}  // namespace

void sum_in_order(DType dtype, int count, const std::function<const std::byte*(int)>& term,
                  std::span<std::byte> total) {
  std::copy_n(term(0), total.size(), total.data());
  for (int i = 1; i < count; ++i) add(dtype, total, term(i));
}

}  // namespace phalanx::dist
