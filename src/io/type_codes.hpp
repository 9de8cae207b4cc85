// How formats name dtypes.
#pragma once

#include <optional>

#include "core/dtypes.hpp"

namespace phalanx::io {

/// The dtype for which `code_of` gives `code`, if there is one.
template <class Code, class CodeOf>
[[nodiscard]] std::optional<DType> dtype_with(const Code& code, const CodeOf& code_of) {
  for (int number = 0; number < static_cast<int>(core::kDTypeCount); ++number) {
    if (code_of(static_cast<DType>(number)) == code) return static_cast<DType>(number);
  }
  return std::nullopt;
}

/// NumPy's letter for the kind: b, i, u, f or c.
[[nodiscard]] inline char kind_letter(DType dtype) {
  if (core::is_integer(dtype)) return core::is_unsigned(dtype) ? 'u' : 'i';
  return dtype == DType::Bool ? 'b' : core::is_complex(dtype) ? 'c' : 'f';
}

}  // namespace phalanx::io
