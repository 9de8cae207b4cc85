// Arrays inside tuples, lists and dicts: taking them out, and putting others in their places.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <span>
#include <vector>

#include "convert.hpp"

namespace phalanx::python {

/// A value without its arrays. What is neither an array nor such a container is kept as it is. Every member
/// needs the GIL.
class Structure {
 public:
  Structure() = default;
  /// Appends the arrays in `value` to `arrays`.
  Structure(nb::handle value, std::vector<Array>& arrays);

  /// New containers, with as many arrays as were taken out.
  [[nodiscard]] nb::object fill(std::span<const Array> arrays) const;
  int traverse(visitproc visit, void* arg) const;

 private:
  enum class Kind : std::uint8_t { Frozen, Array, Tuple, List, Dict };

  void take_apart(nb::handle container, std::vector<Array>& arrays);
  [[nodiscard]] nb::object fill_container(std::span<const Array> arrays) const;

  Kind kind_ = Kind::Frozen;
  /// The frozen value. For a subclass of a container, what makes it from a plain one.
  nb::object object_;
  std::size_t position_ = 0;      ///< Of an array.
  std::vector<Structure> items_;  ///< For a dict, keys and values in turn.
};

}  // namespace phalanx::python
