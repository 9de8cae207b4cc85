// Scans, sorts, searches and scattered writes: the work that no plan can express.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "backend/kernels.hpp"
#include "core/layout.hpp"
#include "core/operations.hpp"

namespace phalanx::backend {

/// The elements of an allocation from `first` on.
struct Elements {
  Handle memory = nullptr;
  std::int64_t first = 0;
};

/// Running totals along the middle axis of (outer, length, inner).
struct Scan {
  core::Reduction reduction;  ///< Sum or Prod.
  DType from;
  DType to;       ///< Not bool. Elements are cast to it, and joined in its widened dtype.
  int parts = 1;  ///< With 2, an element is a complex number of two such floats.
  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;
  Elements x;
  Handle out = nullptr;
};

/// A stable sort of each row, in the order of kernel::ordering::KeyOrder.
struct Sort {
  DType dtype;
  bool descending;
  std::int64_t rows;
  std::int64_t length;
  Elements x;
  Handle values;
  Handle positions;  ///< Of int64: where in its row each value was. It may be null.
};

/// For each of `count` elements, how many of the `length` sorted ones come before it, as int64.
struct Search {
  DType dtype;
  bool past_equals;
  Elements sorted;
  std::int64_t length;
  Elements sought;
  std::int64_t count;
  Handle out;
};

/// Over a loop of `extents`: `target[at + scale * positions[at]] = values[at]`. A negative position is
/// skipped.
struct Scatter {
  struct Access {
    Handle memory;
    core::Affine at;
  };

  DType dtype;
  Shape extents;
  std::int64_t scale;
  Access target;
  Access positions;  ///< Of int64.
  Access values;
};

/// No extent or count is zero, no dtype is complex, and an allocation that is written is passed once. A
/// result that is a bare Handle is dense from the start of its allocation.
class Ordering {
 public:
  struct Abilities {
    bool scan_casts;        ///< If not, `from` and `to` must be one dtype, which is not narrow.
    bool scatter_in_order;  ///< The last write to a position stays. If not, such writes must have equal
                            ///< values.
    std::int64_t longest_sort;
  };

  virtual ~Ordering() = default;
  [[nodiscard]] virtual Abilities abilities() const = 0;

  /// The bytes of each allocation that the call needs as a workspace.
  [[nodiscard]] virtual std::vector<std::size_t> workspaces(const Scan& scan) = 0;
  [[nodiscard]] virtual std::vector<std::size_t> workspaces(const Sort& sort) = 0;
  virtual void scan(const Scan& scan, std::span<const Handle> workspaces) = 0;
  virtual void sort(const Sort& sort, std::span<const Handle> workspaces) = 0;
  virtual void search(const Search& search) = 0;
  virtual void scatter(const Scatter& scatter) = 0;

  /// Writes an int64 for each run of kernel::ordering::kMaskRun bools.
  virtual void count_true(Elements mask, std::int64_t size, Handle counts) = 0;
  /// Writes the positions of the true ones. `ends` has the running sums of the counts.
  virtual void list_true(Elements mask, std::int64_t size, Handle ends, Handle list) = 0;
};

}  // namespace phalanx::backend
