// Running totals over the threads of one group.
#pragma once

#include <functional>
#include <vector>

#include "kernel/ordering/frame.hpp"

namespace phalanx::kernel::ordering {

/// One term, or the two parts of a complex number.
using Number = std::vector<Term>;

/// Sums or products of numbers.
class Totals {
 public:
  /// `reduction` is Sum or Prod, and `dtype` is not narrow.
  Totals(Frame& frame, core::Reduction reduction, DType dtype, int parts = 1)
      : frame_(frame), reduction_(reduction), dtype_(dtype), parts_(parts) {}

  [[nodiscard]] Number identity() const;
  [[nodiscard]] Number join(const Number& earlier, const Number& later) const;
  [[nodiscard]] Number choose(Term condition, const Number& a, const Number& b) const;

  // These count whole numbers, whose parts lie side by side.
  [[nodiscard]] int shared(int size) const { return frame_.shared(dtype_, size * parts_); }
  [[nodiscard]] Number load(int buffer, Term at) const;
  /// Rounds each part to `dtype`.
  void store(int buffer, Term at, const Number& value, DType dtype) const;
  void store(int buffer, Term at, const Number& value) const { store(buffer, at, value, dtype_); }

  /// A variable that holds the identity.
  [[nodiscard]] Number variable() const;
  [[nodiscard]] Number get(const Number& variable) const;
  void set(const Number& variable, const Number& value) const;
  [[nodiscard]] Number shuffle(const Number& value, Term lane) const;

 private:
  Frame& frame_;
  core::Reduction reduction_;
  DType dtype_;
  int parts_;
};

/// Joins one number from each thread, in an order that depends only on the size of a subgroup.
class GroupScan {
 public:
  struct Result {
    Number before;  ///< Of the threads before this one.
    Number total;   ///< Of all. It means nothing if there are segments.
  };
  /// Of a thread, the first one in its segment.
  using Segments = std::function<Term(Term thread)>;

  GroupScan(Frame& frame, const Totals& totals, int subgroup_size)
      : frame_(frame), totals_(totals), lanes_(subgroup_size), sums_(totals.shared(kThreads / lanes_)) {}

  /// The whole group runs it. It holds one barrier, and there must be another before it runs again. With
  /// `segments`, `before` is the total of the previous thread's segment.
  Result operator()(Number own, const Segments& segments = nullptr) const;

 private:
  Frame& frame_;
  Totals totals_;
  int lanes_;
  int sums_;  ///< Of each subgroup.
};

}  // namespace phalanx::kernel::ordering
