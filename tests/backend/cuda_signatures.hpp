// Compares our declaration of a function with a vendor's.
#pragma once

#include <string>
#include <type_traits>

#include <gtest/gtest.h>

#include "backend/cuda_hip/api.hpp"

namespace phalanx::testing {

/// How a value is passed. A pointer to a handle, a struct or nothing is just a pointer. `Pointer` is the
/// vendor's type for an address on a device.
template <class Pointer, class T>
std::string passing() {
  if constexpr (std::is_same_v<T, backend::cuda_hip::Address>) {
    return passing<Pointer, Pointer>();
  } else if constexpr (std::is_pointer_v<T>) {
    using Target = std::remove_cv_t<std::remove_pointer_t<T>>;
    if constexpr (std::is_void_v<Target> || std::is_class_v<Target>) {
      return "*";
    } else {
      return passing<Pointer, Target>() + "*";
    }
  } else {
    return (std::is_floating_point_v<T> ? "f" : "i") + std::to_string(sizeof(T));
  }
}

template <class Pointer, class Result, class... Parameters>
std::string signature(Result (* /*function*/)(Parameters...)) {
  return (passing<Pointer, Result>() + ... + passing<Pointer, Parameters>().insert(0, " "));
}

/// `Theirs` is not a function where a test stands in for one that old headers lack.
template <class Pointer, class Ours, class Theirs>
void expect_signature(const char* symbol) {
  if constexpr (std::is_function_v<Theirs>) {
    EXPECT_EQ(signature<Pointer>(static_cast<Ours*>(nullptr)),
              signature<Pointer>(static_cast<Theirs*>(nullptr)))
        << symbol;
  }
}

}  // namespace phalanx::testing

/// Rows that compare, where `Pointer` is declared. The symbol is only named, so nothing needs to be linked.
#define PHALANX_EXPECT_FUNCTION(name, symbol, parameters) \
  expect_signature<Pointer, int parameters, decltype(symbol)>(#symbol);
#define PHALANX_EXPECT_CONSTANT(name, vendor_name, value) \
  EXPECT_EQ(value, static_cast<int>(vendor_name)) << #vendor_name;
