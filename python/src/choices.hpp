// Arguments that are one of a few words.
#pragma once

#include <fmt/format.h>

#include <initializer_list>
#include <string>
#include <utility>

#include "convert.hpp"

namespace phalanx::python {

/// What the word `value` stands for, as the argument `name` of `op`. Throws a ValueError that lists the
/// words.
template <class Enum>
Enum to_choice(nb::handle value, const char* name, const char* op,
               std::initializer_list<std::pair<const char*, Enum>> choices) {
  for (const auto& [word, meaning] : choices) {
    if (nb::isinstance<nb::str>(value) && PyUnicode_CompareWithASCIIString(value.ptr(), word) == 0)
      return meaning;
  }
  std::string words;
  for (const auto& choice : choices) {
    if (!words.empty()) words += &choice + 1 == choices.end() ? " or " : ", ";
    words += fmt::format("'{}'", choice.first);
  }
  throw ValueError(fmt::format("{}: {} must be {}, got {}", op, name, words, nb::repr(value).c_str()));
}

}  // namespace phalanx::python
