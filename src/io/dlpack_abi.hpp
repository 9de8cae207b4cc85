// Our own declarations of DLPack 1.0, since systems carry older headers. A test compares them with DLPack's.
#pragma once

#include <cstdint>

#include <phalanx/exchange.hpp>

namespace phalanx::io::dlpack {

inline constexpr std::uint32_t kMajor = 1;
inline constexpr std::uint32_t kMinor = 0;

inline constexpr std::uint64_t kReadOnly = 1;
inline constexpr std::uint64_t kCopied = 2;

inline constexpr DLPackDevice kHost{1, 0};

enum class Code : std::uint8_t { Int = 0, UInt = 1, Float = 2, BFloat = 4, Complex = 5, Bool = 6 };

struct DataType {
  Code code;
  std::uint8_t bits;
  std::uint16_t lanes;

  friend bool operator==(const DataType&, const DataType&) = default;
};

struct Tensor {
  void* data;
  DLPackDevice device;
  std::int32_t rank;
  DataType dtype;
  std::int64_t* shape;
  std::int64_t* strides;  ///< In elements. Null stands for row-major order.
  std::uint64_t byte_offset;
};

/// DLManagedTensor.
struct Legacy {
  Tensor tensor;
  void* manager;
  void (*deleter)(Legacy*);  ///< May be null.
};

/// DLManagedTensorVersioned. Under another major version, only the members up to `deleter` may be read.
struct Versioned {
  std::uint32_t major;
  std::uint32_t minor;
  void* manager;
  void (*deleter)(Versioned*);  ///< May be null.
  std::uint64_t flags;
  Tensor tensor;
};

}  // namespace phalanx::io::dlpack
