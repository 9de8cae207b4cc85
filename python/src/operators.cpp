#include "operators.hpp"

#include <array>

#include "bindings.hpp"
#include "errors.hpp"
#include "host.hpp"
#include "instances.hpp"
#include "subscript.hpp"

namespace phalanx::python {
namespace {

using Operator = Array (*)(const Operand&, const Operand&);
constexpr const char* kOp = "operator";

const Array& self_array(PyObject* self) {
  if (const Array* x = as_array(self)) return *x;
  throw TypeError("this Array is not initialized");
}

// Other types get their turn at an operator, except host arrays: Python would answer `x == [1]` with False.
std::optional<Operand> operand(nb::handle value, nb::handle peer) {
  std::optional<Operand> result = as_operand(value, as_array(peer), kOp);
  if (!result && is_host_array(value)) result = to_operand(value, nullptr, kOp);
  return result;
}

PyObject* apply(Operator op, PyObject* left, PyObject* right) {
  return guarded(nullptr, [&] {
    const Array* x = as_array(left);
    if (const Array* y = x != nullptr ? as_array(right) : nullptr)
      return new_instance([&] { return op(*x, *y); });
    const auto a = operand(left, right);
    const auto b = operand(right, left);
    return a && b ? new_instance([&] { return op(*a, *b); }) : Py_NewRef(Py_NotImplemented);
  });
}

PyObject* apply_in_place(Operator op, PyObject* self, PyObject* right) {
  return guarded(nullptr, [&] {
    const Array& x = self_array(self);
    const auto value = operand(right, self);
    if (!value) return Py_NewRef(Py_NotImplemented);
    sharing_gil(x.size(), [&] { update(x, op, *value); });
    return Py_NewRef(self);
  });
}

template <Array (*Op)(const Array&)>
PyObject* unary(PyObject* self) {
  return guarded(nullptr, [&] { return new_instance([&] { return Op(self_array(self)); }); });
}

template <Operator Op>
PyObject* binary(PyObject* left, PyObject* right) {
  return apply(Op, left, right);
}

template <Operator Op>
PyObject* in_place(PyObject* self, PyObject* right) {
  return apply_in_place(Op, self, right);
}

template <PyObject* (*Apply)(Operator, PyObject*, PyObject*)>
PyObject* power(PyObject* left, PyObject* right, PyObject* modulus) {
  return modulus == Py_None ? Apply(pow, left, right) : Py_NewRef(Py_NotImplemented);
}

PyObject* compare(PyObject* self, PyObject* other, int relation) {
  switch (relation) {
    case Py_LT: return apply(less, self, other);
    case Py_LE: return apply(less_equal, self, other);
    case Py_EQ: return apply(equal, self, other);
    case Py_NE: return apply(not_equal, self, other);
    case Py_GT: return apply(greater, self, other);
    default: return apply(greater_equal, self, other);
  }
}

Array matrix_product(const Operand& a, const Operand& b) {
  if (a.array() == nullptr || b.array() == nullptr) throw TypeError("matmul: an operand is a number; use *");
  return matmul(*a.array(), *b.array());
}

Array matrix_product_of_same_shape(const Operand& a, const Operand& b) {
  const Array product = matrix_product(a, b);
  const Shape& shape = a.array()->shape();
  if (product.shape() != shape)
    throw ShapeMismatch("matmul", "@= cannot change the shape", shape, product.shape());
  return product;
}

PyObject* get_item(PyObject* self, PyObject* key) {
  return guarded(nullptr,
                 [&] { return new_instance([&] { return read_subscript(self_array(self), key); }); });
}

int set_item(PyObject* self, PyObject* key, PyObject* value) {
  return guarded(-1, [&] {
    if (value == nullptr) throw TypeError("the elements of an array cannot be deleted");
    write_subscript(self_array(self), key, value);
    return 0;
  });
}

template <class Function>
PyType_Slot slot(int id, Function* function) {
  return {id, reinterpret_cast<void*>(function)};
}

}  // namespace

const PyType_Slot* array_operators() {
  static const std::array slots{
      slot(Py_nb_negative, unary<negative>),
      slot(Py_nb_positive, unary<positive>),
      slot(Py_nb_absolute, unary<abs>),
      slot(Py_nb_invert, unary<bitwise_invert>),
      slot(Py_nb_add, binary<add>),
      slot(Py_nb_subtract, binary<subtract>),
      slot(Py_nb_multiply, binary<multiply>),
      slot(Py_nb_true_divide, binary<divide>),
      slot(Py_nb_floor_divide, binary<floor_divide>),
      slot(Py_nb_remainder, binary<remainder>),
      slot(Py_nb_power, power<apply>),
      slot(Py_nb_and, binary<bitwise_and>),
      slot(Py_nb_or, binary<bitwise_or>),
      slot(Py_nb_xor, binary<bitwise_xor>),
      slot(Py_nb_lshift, binary<bitwise_left_shift>),
      slot(Py_nb_rshift, binary<bitwise_right_shift>),
      slot(Py_nb_matrix_multiply, binary<matrix_product>),
      slot(Py_nb_inplace_add, in_place<add>),
      slot(Py_nb_inplace_subtract, in_place<subtract>),
      slot(Py_nb_inplace_multiply, in_place<multiply>),
      slot(Py_nb_inplace_true_divide, in_place<divide>),
      slot(Py_nb_inplace_floor_divide, in_place<floor_divide>),
      slot(Py_nb_inplace_remainder, in_place<remainder>),
      slot(Py_nb_inplace_power, power<apply_in_place>),
      slot(Py_nb_inplace_and, in_place<bitwise_and>),
      slot(Py_nb_inplace_or, in_place<bitwise_or>),
      slot(Py_nb_inplace_xor, in_place<bitwise_xor>),
      slot(Py_nb_inplace_lshift, in_place<bitwise_left_shift>),
      slot(Py_nb_inplace_rshift, in_place<bitwise_right_shift>),
      slot(Py_nb_inplace_matrix_multiply, in_place<matrix_product_of_same_shape>),
      slot(Py_tp_richcompare, compare),
      slot(Py_mp_subscript, get_item),
      slot(Py_mp_ass_subscript, set_item),
      PyType_Slot{0, nullptr},
  };
  return slots.data();
}

}  // namespace phalanx::python
