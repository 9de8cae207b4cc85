// Several arrays as arguments and as results.
#pragma once

#include <string>
#include <vector>

#include "convert.hpp"

namespace phalanx::python {

inline std::vector<Array> to_arrays(const nb::args& arguments, const char* op) {
  std::vector<Array> arrays;
  arrays.reserve(arguments.size());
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

/// A class of named tuples of arrays. The module keeps it alive.
class ResultClass {
 public:
  ResultClass(nb::module_& module, const char* name, const char* fields) {
    module.attr(name) = nb::module_::import_("collections")
                            .attr("namedtuple")(name, fields, nb::arg("module") = module.attr("__name__"));
    class_ = module.attr(name);
  }

  template <class... Arrays>
  nb::object operator()(const Arrays&... arrays) const {
    return class_(wrap(arrays)...);
  }

 private:
  nb::handle class_;
};

}  // namespace phalanx::python
