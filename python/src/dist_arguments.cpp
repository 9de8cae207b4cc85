#include <fmt/format.h>

#include <utility>

#include "dist.hpp"
#include "host.hpp"
#include "text.hpp"

namespace phalanx::python {
namespace {

template <class Integer>
Integer integer(nb::handle value, const char* name, const char* op) {
  const nb::int_ index = to_integer(value, name, op);
  if (Integer result = 0; nb::try_cast(index, result)) return result;
  throw ValueError(fmt::format("{}: {} {} is out of range", op, name, printable(index)));
}

template <class Integer>
std::vector<Integer> integers(nb::handle value, const char* name, const char* op) {
  const bool is_array =
      as_array(value) != nullptr || (!nb::isinstance<nb::list>(value) && is_numpy(value, "ndarray"));
  const nb::object entries = is_array ? value.attr("tolist")() : nb::borrow(value);
  if (PySequence_Check(entries.ptr()) == 0 || nb::isinstance<nb::str>(entries) ||
      nb::isinstance<nb::bytes>(entries)) {
    throw TypeError(fmt::format("{}: {} must be a sequence of integers, not {}", op, name, type_of(entries)));
  }
  const std::string entry_name = std::string("an entry of ") + name;
  std::vector<Integer> result;
  for (const nb::handle entry : entries) {
    // A mask would otherwise pass for ranks or counts.
    if (PyBool_Check(entry.ptr()))
      throw TypeError(fmt::format("{}: {} must be an integer, not bool", op, entry_name));
    result.push_back(integer<Integer>(entry, entry_name.c_str(), op));
  }
  return result;
}

}  // namespace

nb::dict text_by_rank(const std::map<int, std::string>& texts) {
  const nb::dict result;
  for (const auto& [rank, text] : texts) result[nb::int_(rank)] = lossy_text(text);
  return result;
}

const Array& array_argument(nb::handle value, const char* op) {
  if (const Array* x = as_array(value)) return *x;
  throw TypeError(fmt::format("{}: expected a phalanx array, got {}; asarray converts", op, type_of(value)));
}

int int_argument(nb::handle value, const char* name, const char* op) { return integer<int>(value, name, op); }

std::string text_argument(nb::handle value, const char* name, const char* op) {
  if (nb::isinstance<nb::str>(value)) return printable(value);
  throw TypeError(fmt::format("{}: {} must be a string, not {}", op, name, type_of(value)));
}

std::vector<std::int64_t> counts_argument(nb::handle value, const char* name, const char* op) {
  return integers<std::int64_t>(value, name, op);
}

std::vector<int> ranks_argument(nb::handle value, const char* name, const char* op) {
  return integers<int>(value, name, op);
}

}  // namespace phalanx::python
