// Masks and integer arrays as subscripts, by NumPy's rules.
#include <algorithm>

#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/errors.hpp>
#include <phalanx/manipulation.hpp>

#include "core/shapes.hpp"
#include "ops/operands.hpp"
#include "ops/ordering/primitives.hpp"
#include "ops/positions.hpp"

namespace phalanx {
namespace {

template <class T>
bool is(const Selector& entry) {
  return entry.index() != nullptr && std::holds_alternative<T>(entry.index()->entry());
}

bool is_mask(const Array& array) { return array.dtype() == DType::Bool; }

/// The axes of the array that an entry stands for.
std::size_t axes_taken(const Selector& entry) {
  if (entry.array() != nullptr) return is_mask(*entry.array()) ? entry.array()->shape().size() : 1;
  return is<std::int64_t>(entry) || is<Slice>(entry) ? 1 : 0;
}

/// A subscript with all but its arrays applied.
class Subscript {
 public:
  Subscript(std::string_view op, const Array& x, const std::vector<Selector>& entries) : op_(op), view_(x) {
    std::size_t taken = 0;
    for (const Selector& entry : entries) taken += axes_taken(entry);
    std::vector<Index> basic;
    std::size_t axis = 0;
    for (const Selector& entry : entries) {
      if (entry.index() != nullptr) {
        basic.push_back(*entry.index());
        if (is<Ellipsis>(entry)) axis += std::max(x.shape().size(), taken) - taken;
        if (is<Slice>(entry) || is<NewAxis>(entry)) ++axis;
        continue;
      }
      const Array& array = *entry.array();
      ops::check_same_device(op, x, array);
      if (!is_mask(array) && !core::is_integer(array.dtype())) {
        throw IndexError(fmt::format("{}: an index array must hold integers or bools, got {}", op,
                                     to_string(array.dtype())));
      }
      // A mask without axes selects from a new one.
      const bool adds_axis = axes_taken(entry) == 0;
      arrays_.push_back({adds_axis ? array[newaxis] : array, axis});
      const std::size_t count = adds_axis ? 1 : axes_taken(entry);
      basic.insert(basic.end(), count, adds_axis ? Index(newaxis) : Index(Slice{}));
      axis += count;
    }
    view_ = x[basic];
    for (const Placed& placed : arrays_) check_mask(placed);

    // The arrays' axes go first if something parts the arrays and plain integers from each other.
    const auto selects = [](const Selector& entry) {
      return entry.array() != nullptr || is<std::int64_t>(entry);
    };
    const auto parting = std::find_if_not(std::ranges::find_if(entries, selects), entries.end(), selects);
    if (!arrays_.empty() && std::none_of(parting, entries.end(), selects)) result_axis_ = arrays_[0].axis;
  }

  [[nodiscard]] Array read() const { return arrays_.empty() ? view_ : locate().read(op_); }

  void write(const Operand& value) const {
    if (arrays_.empty()) return view_.assign(value);
    ops::check_assignable(view_);
    if (value.array() != nullptr) ops::check_same_device(op_, view_, *value.array());
    Array values = value.array() != nullptr
                       ? astype(*value.array(), view_.dtype(), false)
                       : exec::constant(view_.device(), {}, ops::as_input(value, view_.dtype()));
    if (values.size() == 1 && arrays_.size() == 1 && is_mask(arrays_[0].array))
      return fill(reshape(values, {}));

    const ops::Located at = locate();
    const Shape shape = at.shape(op_);
    while (values.shape().size() > shape.size() && values.shape()[0] == 1) values = values[0];
    core::check_broadcasts_to(op_, values.shape(), shape);
    if (core::element_count(shape) == 0) return ops::verify_indices(ops::checked(at.along));
    at.write(along_one_axis(values, shape, at), std::ranges::all_of(arrays_, is_mask, &Placed::array));
  }

 private:
  struct Placed {
    Array array;
    std::size_t axis;  ///< Its first in the view.

    [[nodiscard]] std::size_t end() const { return axis + (is_mask(array) ? array.shape().size() : 1); }
  };

  void check_mask(const Placed& placed) const {
    const Shape axes = core::part(view_.shape(), placed.axis, placed.end());
    const auto fits = [](std::int64_t own, std::int64_t extent) { return own == extent || own == 0; };
    if (!is_mask(placed.array) || std::ranges::equal(placed.array.shape(), axes, fits)) return;
    throw IndexError(fmt::format("{}: a mask of shape {} does not fit axes of shape {}", op_,
                                 to_string(placed.array.shape()), to_string(axes)));
  }

  [[nodiscard]] ops::Located locate() const {
    const core::Layout& layout = exec::layout_of(view_);
    core::Layout rest{layout.offset, {}, {}};
    std::vector<ops::Indexed> indexed;
    std::size_t next = 0;
    const auto keep_until = [&](std::size_t end) {
      for (; next < end; ++next) rest.add_axis(layout.shape[next], layout.strides[next]);
    };
    for (const auto& placed : arrays_) {
      keep_until(placed.axis);
      next = placed.end();
      if (!is_mask(placed.array)) {
        indexed.push_back({placed.array, layout.shape[placed.axis], layout.strides[placed.axis], false});
        continue;
      }
      const Array positions = ops::true_positions(placed.array);
      core::Layout axes{0, core::part(layout.shape, placed.axis, next),
                        core::part(layout.strides, placed.axis, next)};
      // Axes that follow each other in memory need no coordinates of their own.
      if (const auto merged = axes.reshaped({core::element_count(axes.shape)})) axes = *merged;
      const std::vector<Array> coordinates = ops::unravel(positions, axes.shape);
      for (std::size_t i = 0; i < axes.rank(); ++i)
        indexed.push_back({coordinates[i], axes.shape[i], axes.strides[i], true});
    }
    keep_until(layout.rank());
    return ops::locate(op_, view_, rest, result_axis_, indexed);
  }

  /// One value under one mask needs no positions, and so no wait for their count.
  void fill(const Array& value) const {
    const Placed& mask = arrays_[0];
    if (mask.array.size() == 0) return;
    const Shape shape = core::joined(mask.array.shape(), core::filled(view_.shape().size() - mask.end(), 1));
    view_.assign(where(reshape(mask.array, shape), value, view_));
  }

  /// `values` broadcast to `shape`. Gives them with one axis for those of the positions.
  static Array along_one_axis(const Array& values, const Shape& shape, const ops::Located& at) {
    Shape own = core::joined(core::filled(shape.size() - values.shape().size(), 1), values.shape());
    const Array raised = reshape(values, own);
    const std::size_t end = at.axis + at.along.positions.shape().size();
    const bool varies = core::element_count(core::part(own, at.axis, end)) > 1;
    if (varies) std::copy(shape.begin() + at.axis, shape.begin() + end, own.begin() + at.axis);
    Shape merged = core::part(own, 0, at.axis);
    merged.push_back(varies ? at.along.positions.size() : 1);
    return reshape(broadcast_to(raised, own), core::joined(merged, core::part(own, end, own.size())));
  }

  std::string_view op_;
  Array view_;  ///< With whole axes in the places of the arrays.
  std::vector<Placed> arrays_;
  std::size_t result_axis_ = 0;  ///< Where the shape of the positions goes.
};

}  // namespace

Selection Array::operator[](const Array& selector) const { return {*this, {selector}}; }

void Array::assign(const std::vector<Selector>& subscript, const Operand& value) const {
  Subscript("assign", *this, subscript).write(value);
}

Selection::Selection(const Array& source, std::vector<Selector> subscript)
    : Array(Subscript("index", source, subscript).read()),
      source_(source),
      subscript_(std::move(subscript)) {}

void Selection::assign(const Operand& value) && {
  // Its own pending values would be computed before the write, for nobody.
  *this = source_;
  source_.assign(subscript_, value);
}

#define PHALANX_UPDATE(symbol)                               \
  void Selection::operator symbol(const Operand & value)&& { \
    const Array updated = *this;                             \
    updated symbol value;                                    \
    source_.assign(subscript_, updated);                     \
  }
PHALANX_UPDATE(+=)
PHALANX_UPDATE(-=)
PHALANX_UPDATE(*=)
PHALANX_UPDATE(/=)
PHALANX_UPDATE(%=)
PHALANX_UPDATE(&=)
PHALANX_UPDATE(|=)
PHALANX_UPDATE(^=)
PHALANX_UPDATE(<<=)
PHALANX_UPDATE(>>=)
#undef PHALANX_UPDATE

}  // namespace phalanx
