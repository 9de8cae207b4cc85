// Keeps arrays where they are while other code reads or fills their memory without the device's lock.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include <phalanx/array.hpp>

#include "exec/context.hpp"
#include "exec/node.hpp"

namespace phalanx::exec {

/// One input and one result, on one device, which neither move nor spill until this is dropped. It is for use
/// outside any capture. Each function takes the device's lock, and gives null unless the array lies in order
/// in host memory.
class Holds {
 public:
  Holds() = default;
  ~Holds();
  Holds(const Holds&) = delete;
  Holds& operator=(const Holds&) = delete;

  /// It comes before all else.
  void use(Context& context) { context_ = &context; }

  /// As `Array::copy_to`, and quicker for few elements that lie ready in host memory.
  void copy_input(const Array& x, std::span<std::byte> out);

  /// Evaluates `x`, and throws if it stems from a bad index.
  [[nodiscard]] std::byte* hold_input(const Array& x);

  /// Sets `result` to a dense array of unspecified values, in place of any earlier one. Throws BudgetExceeded
  /// or OutOfMemory.
  [[nodiscard]] std::byte* hold_result(std::optional<Array>& result, DType dtype, const Shape& shape);
  /// Notes for `explain` what brought the values of the result to a GPU. `path` is never freed.
  void set_path(const char* path) { path_ = path; }

 private:
  Context* context_ = nullptr;
  NodePtr input_;
  NodePtr result_;
  memory::Pins pins_;
  const char* path_ = nullptr;
};

}  // namespace phalanx::exec
