#include "backend/cpu/atomics.hpp"

#include <cstdint>

namespace phalanx::backend::cpu {
namespace {

using core::Bits;
using core::from_bits;
using kernel::ir::Atomic;

Bits sum(DType dtype, Bits a, Bits b) {
  if (dtype == DType::Float32) return core::to_bits(from_bits<float>(a) + from_bits<float>(b));
  if (!core::is_floating(dtype)) return a + b;
  return core::encode(core::decode(a, dtype).as<double>() + core::decode(b, dtype).as<double>(), dtype);
}

Bits combine(Atomic atomic, DType dtype, Bits old, Bits value, Bits expected) {
  const bool less =
      dtype == DType::Int32 ? from_bits<std::int32_t>(value) < from_bits<std::int32_t>(old) : value < old;
  switch (atomic) {
    case Atomic::Add: return sum(dtype, old, value);
    case Atomic::Min: return less ? value : old;
    case Atomic::Max: return less ? old : value;
    case Atomic::And: return old & value;
    case Atomic::Or: return old | value;
    case Atomic::Xor: return old ^ value;
    case Atomic::Exchange: return value;
    case Atomic::CompareExchange: break;
  }
  return old == expected ? value : old;
}

}  // namespace

Bits update_atomically(Atomic atomic, DType dtype, void* element, Bits value, Bits expected) {
  const auto update = [&]<class Word>(Word old) -> Bits {
    auto* word = static_cast<Word*>(element);
    old = __atomic_load_n(word, __ATOMIC_RELAXED);
    while (true) {
      const auto next = static_cast<Word>(combine(atomic, dtype, old, value, expected));
      if (__atomic_compare_exchange_n(word, &old, next, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) return old;
    }
  };
  return core::dispatch_size(itemsize(dtype), update);
}

}  // namespace phalanx::backend::cpu
