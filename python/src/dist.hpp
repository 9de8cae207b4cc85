// The parts of `phalanx.dist`, and the conversions that they share.
#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <map>
#include <string>
#include <vector>

#include "bindings.hpp"
#include "dist/binding.hpp"

namespace phalanx::python {

void bind_group(nb::module_& module);
void bind_messages(nb::class_<dist::Group>& group);
void bind_phases(nb::module_& module, nb::class_<dist::Group>& group);
void bind_manifests(nb::module_& module, nb::class_<dist::Group>& group);

template <class GroupOrRoute>
void bind_timeout(nb::class_<GroupOrRoute>& type) {
  type.def_prop_rw(
      "timeout", [](const GroupOrRoute& self) { return self.timeout().count(); },
      [](const GroupOrRoute& self, double seconds) {
        self.set_timeout(std::chrono::duration<double>(seconds));
      },
      "The most seconds that this rank waits for the others at any one point.");
}

[[nodiscard]] nb::dict text_by_rank(const std::map<int, std::string>& texts);

// Each converts the argument `name` of `op`, or throws an error that names both.
[[nodiscard]] const Array& array_argument(nb::handle value, const char* op);
[[nodiscard]] int int_argument(nb::handle value, const char* name, const char* op);
[[nodiscard]] std::string text_argument(nb::handle value, const char* name, const char* op);
/// These take a sequence of integers, or a vector of them that is ours or NumPy's.
[[nodiscard]] std::vector<std::int64_t> counts_argument(nb::handle value, const char* name, const char* op);
[[nodiscard]] std::vector<int> ranks_argument(nb::handle value, const char* name, const char* op);

/// Returns `convert()`. If that raises, `refuse(reason)` tells the other ranks, without the GIL: they would
/// otherwise pair their call with this rank's next one.
template <class Convert, class Refuse>
auto converted(const Convert& convert, const Refuse& refuse) {
  try {
    return convert();
  } catch (const std::exception& error) {
    const std::string reason = error.what();
    without_gil([&] { refuse(reason); });
    throw;
  }
}

/// Likewise for a call that all of `group` make. `convert` is given the name of the call.
template <class Convert>
auto converted(const dist::Group& group, dist::Verb verb, const Convert& convert) {
  return converted([&] { return convert(dist::name_of(verb)); },
                   [&](const std::string& reason) { dist::refuse(group, verb, reason); });
}

}  // namespace phalanx::python
