#include "structure.hpp"

namespace phalanx::python {
namespace {

/// Raises RecursionError for a container that holds itself.
struct Descent {
  Descent() {
    if (Py_EnterRecursiveCall(" in the result of a captured function") != 0) throw nb::python_error();
  }
  ~Descent() { Py_LeaveRecursiveCall(); }
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;
};

nb::object maker_of(nb::handle container) {
  PyObject* object = container.ptr();
  if (PyTuple_CheckExact(object) || PyList_CheckExact(object) || PyDict_CheckExact(object)) return {};
  if (nb::hasattr(container.type(), "_make")) return container.type().attr("_make");
  if (nb::isinstance(container, nb::module_::import_("collections").attr("defaultdict")))
    return nb::module_::import_("functools")
        .attr("partial")(container.type(), container.attr("default_factory"));
  return nb::borrow(container.type());
}

}  // namespace

Structure::Structure(nb::handle value, std::vector<Array>& arrays) {
  if (const Array* x = as_array(value)) {
    kind_ = Kind::Array;
    position_ = arrays.size();
    arrays.push_back(*x);
  } else if (PyTuple_Check(value.ptr()) || PyList_Check(value.ptr()) || PyDict_Check(value.ptr())) {
    take_apart(value, arrays);
    // A subclass that cannot be made again fails now, and not after a replay has written.
    if (object_.is_valid()) (void)fill(arrays);
  } else {
    object_ = nb::borrow(value);
  }
}

void Structure::take_apart(nb::handle container, std::vector<Array>& arrays) {
  const Descent descent;
  object_ = maker_of(container);
  if (PyDict_Check(container.ptr())) {
    kind_ = Kind::Dict;
    for (const nb::handle key : container) {
      items_.emplace_back().object_ = nb::borrow(key);
      items_.emplace_back(nb::object(container[key]), arrays);
    }
  } else {
    kind_ = PyTuple_Check(container.ptr()) ? Kind::Tuple : Kind::List;
    for (const nb::handle item : container) items_.emplace_back(item, arrays);
  }
}

nb::object Structure::fill(std::span<const Array> arrays) const {
  if (kind_ == Kind::Frozen) return object_;
  if (kind_ == Kind::Array) return wrap(arrays[position_]);
  const nb::object plain = fill_container(arrays);
  return object_.is_valid() ? object_(plain) : plain;
}

nb::object Structure::fill_container(std::span<const Array> arrays) const {
  if (kind_ == Kind::Dict) {
    const nb::dict dict;
    for (std::size_t i = 0; i < items_.size(); i += 2) dict[items_[i].object_] = items_[i + 1].fill(arrays);
    return dict;
  }
  nb::list list;
  for (const Structure& item : items_) list.append(item.fill(arrays));
  return kind_ == Kind::Tuple ? nb::object(nb::tuple(list)) : list;
}

int Structure::traverse(visitproc visit, void* arg) const {
  Py_VISIT(object_.ptr());
  for (const Structure& item : items_) {
    if (const int status = item.traverse(visit, arg)) return status;
  }
  return 0;
}

}  // namespace phalanx::python
