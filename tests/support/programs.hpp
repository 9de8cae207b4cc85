// Array programs that between them reach every schedule of a GPU kernel.
#pragma once

#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include <phalanx/array.hpp>

namespace phalanx::testing {

/// Makes an array of small whole numbers, the same ones for the same arguments.
using MakeInput = std::function<Array(const Shape& shape, DType dtype)>;

/// Its arithmetic is exact, so any order of summation gives the same bits.
struct ArrayProgram {
  std::string name;
  std::function<Array(const MakeInput&)> run;

  friend std::ostream& operator<<(std::ostream& out, const ArrayProgram& program) {
    return out << program.name;
  }
};

[[nodiscard]] Array small_numbers(const Shape& shape, DType dtype);
[[nodiscard]] std::vector<ArrayProgram> schedule_programs();

}  // namespace phalanx::testing
