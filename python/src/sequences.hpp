// Several arrays as arguments and as results.
#pragma once

#include <string>
#include <vector>

#include "convert.hpp"

namespace phalanx::python {

inline std::vector<Array> to_arrays(const nb::args& arguments, const char* op) {
  std::vector<Array> arrays;
  for (const nb::handle argument : arguments) {
    const Array* x = as_array(argument);
    if (x == nullptr) throw TypeError(std::string(op) + ": expected arrays, got " + type_of(argument));
    arrays.push_back(*x);
  }
  return arrays;
}

inline nb::tuple to_tuple(const std::vector<Array>& arrays) {
  nb::list objects;
  for (const Array& x : arrays) objects.append(wrap(x));
  return nb::tuple(objects);
}

}  // namespace phalanx::python
