#include "exec/graph.hpp"

#include <algorithm>
#include <utility>

#include <phalanx/errors.hpp>

#include "core/shapes.hpp"
#include "exec/chain.hpp"
#include "exec/complex.hpp"
#include "exec/locked.hpp"
#include "exec/product.hpp"
#include "exec/recording.hpp"
#include "exec/runner.hpp"
#include "exec/shared_reads.hpp"
#include "exec/submit.hpp"
#include "exec/view.hpp"
#include "exec/write.hpp"

namespace phalanx::exec {
namespace {

using core::Layout;
using Kind = Node::Kind;

bool has(const Context& context, DType dtype) {
  return core::real_dtype(dtype) != DType::Float64 || context.traits.float64;
}

void require(const Context& context, std::string_view op, DType dtype) {
  if (!has(context, dtype)) throw Unsupported(std::string(op), dtype, context.device);
}

/// The array of the new node that `make` gives under the lock.
template <class Make>
Array publish(Context& context, const Make& make) {
  return detail::Access::array(locked(context, [&] {
    NodePtr node = make();
    read_shared_now(context, node);
    cut_chain(context, node);
    context.orphans.limit();
    return make_view(context, std::move(node));
  }));
}

NodePtr make_constant(const Input& value, const Shape& shape) {
  NodePtr node = make_node(Kind::Constant, value.dtype, shape);
  node->bits = value.bits;
  return node;
}

Window resolve(const Input& input, const Shape& shape) {
  Window window = input.array != nullptr
                      ? view_of(*input.array).resolve()
                      : Window{make_constant(input, {}), {0, shape, core::filled(shape.size(), 0)}};
  if (window.node->dtype != input.dtype) {
    const NodePtr cast = make_node(Kind::Apply, input.dtype, window.layout.shape);
    cast->add_input(std::move(window));
    window = cast->whole();
  }
  if (window.layout.shape != shape) window.layout = window.layout.broadcast(shape);
  return window;
}

Array record(Context& on, Kind kind, core::Op op, DType dtype, const Shape& shape,
             std::span<const Input> inputs) {
  return publish(on, [&] {
    NodePtr node = make_node(kind, dtype, shape);
    node->op = op;
    for (const Input& input : inputs) node->add_input(resolve(input, shape));
    return node;
  });
}

/// Spreads an array and its indices over the shape of a gather, and notes how an index moves along `axis`.
std::pair<Layout, Layout> spread(Node& node, const Layout& x, const Layout& indices, std::size_t axis) {
  std::pair<Layout, Layout> result{{x.offset, {}, {}}, {indices.offset, {}, {}}};
  for (std::size_t i = 0; i < x.rank(); ++i) {
    for (std::size_t j = 0; j < (i == axis ? indices.rank() : 1); ++j) {
      const std::int64_t extent = i == axis ? indices.shape[j] : x.shape[i];
      result.first.add_axis(extent, i == axis ? 0 : x.strides[i]);
      result.second.add_axis(extent, i == axis ? indices.strides[j] : 0);
    }
  }
  node.index_extent = x.shape[axis];
  node.index_stride = x.strides[axis];
  return result;
}

}  // namespace

const Layout& layout_of(const Array& x) { return view_of(x).layout(); }

bool is_broadcast(const Array& x) { return view_of(x).is_broadcast(); }

Array with_layout(const Array& x, const Layout& layout) {
  const Lock lock(view_of(x).context().mutex);
  return make_array(view_of(x), x.dtype(), layout);
}

Array constant(Device device, DType dtype, const Shape& shape, core::Bits bits) {
  return constant(device, shape, {dtype, nullptr, bits});
}

Array constant(Device device, const Shape& shape, const Input& value) {
  Context& on = context(device);
  require(on, "full", value.dtype);
  if (core::is_complex(value.dtype)) return complex_constant(device, shape, value);
  return publish(on, [&] { return make_constant(value, shape); });
}

Array iota(Device device, std::int64_t count) {
  Context& on = context(device);
  return publish(on, [&] { return make_node(Kind::Iota, DType::Int64, {count}); });
}

Array allocate(Device device, DType dtype, const Shape& shape) {
  Context& on = context(device);
  require(on, "asarray", dtype);
  if (core::is_complex(dtype))
    return as_complex(allocate(device, core::real_dtype(dtype), with_parts(shape)));
  return publish(on, [&] {
    NodePtr node = make_node(Kind::Stored, dtype, shape);
    if (node->size > 0) on.orphans.retrying([&] { node->store(take_memory(on, node->bytes()), {}); });
    return node;
  });
}

Array make_outside_capture(const std::function<Array()>& make) {
  const Array made = [&] {
    const Recording::Pause pause;
    return make();
  }();
  return Recording::current() == nullptr ? made : cast(made, made.dtype());
}

Array deferred(Device device, DType dtype, const Shape& shape, ReadFunction read, std::string origin) {
  if (core::element_count(shape) == 0) return allocate(device, dtype, shape);
  Context& on = context(device);
  require(on, "load", dtype);
  if (Recording::current() != nullptr)
    return make_outside_capture([&] { return deferred(device, dtype, shape, read, origin); });
  const Lock lock(on.mutex);
  const auto source = std::make_shared<Source>(dtype, shape.empty() ? Shape{1} : shape,
                                               Outside{std::move(read), std::move(origin)});
  return make_array(on, dtype, source, Layout::dense(shape));
}

Array apply(core::Op op, DType result, const Shape& shape, std::span<const Input> inputs) {
  const Input* first = inputs.data();
  while (first->array == nullptr) ++first;
  Context& on = view_of(*first->array).context();
  if (!on.traits.float64) {
    require(on, core::info(op).name, result);
    for (const Input& input : inputs) require(on, core::info(op).name, input.dtype);
  }
  if (core::is_complex(result) || std::ranges::any_of(inputs, involves_complex))
    return complex_apply(on.device, op, result, shape, inputs);
  return record(on, Kind::Apply, op, result, shape, inputs);
}

Array cast(const Array& x, DType dtype) {
  const Input input{x.dtype(), &x};
  return apply(core::Op::Cast, dtype, x.shape(), std::span(&input, 1));
}

Array interleave(Device device, const Shape& shape, std::span<const Input, 2> inputs) {
  return record(context(device), Kind::Pair, core::Op::Cast, inputs[0].dtype, shape, inputs);
}

Array apply_to_pairs(core::Op op, const Shape& shape, std::span<const Input> inputs) {
  return record(view_of(*inputs[0].array).context(), Kind::Complex, op, inputs[0].dtype, shape, inputs);
}

std::vector<std::size_t> marked_last(const std::vector<bool>& axes) {
  std::vector<std::size_t> order;
  order.reserve(axes.size());
  for (const bool marked : {false, true}) {
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      if (axes[axis] == marked) order.push_back(axis);
    }
  }
  return order;
}

Array reduce(core::Reduction reduction, const Array& x, DType dtype, const std::vector<bool>& axes) {
  const std::vector<std::size_t> order = marked_last(axes);
  Shape kept;
  for (const std::size_t axis : order) {
    if (!axes[axis]) kept.push_back(x.shape()[axis]);
  }
  Context& on = view_of(x).context();
  require(on, core::name(reduction), dtype);
  if (involves_complex({dtype, &x})) return complex_reduce(reduction, x, dtype, axes);
  return publish(on, [&] {
    NodePtr node = make_node(Kind::Reduce, core::gives_position(reduction) ? DType::Int64 : dtype, kept);
    node->reduction = reduction;
    const Window operand = resolve({dtype, &x}, x.shape());
    node->add_input({operand.node, operand.layout.select(order)});
    return node;
  });
}

Array gather(const Array& x, const Array& indices, std::size_t axis, const Shape& shape) {
  if (core::is_complex(x.dtype())) return as_complex(gather(as_real(x), indices, axis, with_parts(shape)));
  Context& on = view_of(x).context();
  return publish(on, [&] {
    NodePtr node = make_node(Kind::Gather, x.dtype(), shape);
    const Window from = view_of(x).resolve();
    const Window at = view_of(indices).resolve();
    const auto [source, positions] = spread(*node, from.layout, at.layout, axis);
    node->add_input({from.node, source});
    node->add_input({at.node, positions});
    return node;
  });
}

Array scatter_add(const Array& x, const Array& indices, const Input& values, std::size_t axis,
                  const Shape& shape) {
  if (core::is_complex(x.dtype())) {
    const Array parts = parts_of(x.device(), values);
    return as_complex(
        scatter_add(as_real(x), indices, {core::real_dtype(x.dtype()), &parts}, axis, with_parts(shape)));
  }
  Context& on = view_of(x).context();
  return publish(on, [&] {
    NodePtr node = make_node(Kind::Scatter, x.dtype(), x.shape());
    const Window at = view_of(indices).resolve();
    const auto [target, positions] = spread(*node, Layout::dense(x.shape()), at.layout, axis);
    node->place = std::make_unique<Layout>(target);
    node->add_input(view_of(x).resolve());
    node->add_input({at.node, positions});
    node->add_input(resolve(values, shape));
    return node;
  });
}

bool supports(Device device, DType dtype) { return has(context(device), dtype); }

bool has_blas(const Array& x, bool thin) {
  Context& on = view_of(x).context();
  const Lock lock(on.mutex);
  const backend::Blas* blas = on.backend->blas(x.dtype());
  return blas != nullptr && (thin ? blas->suits_thin_products() : blas->suits_wide_products());
}

Array multiply(const Array& a, const Array& b, MatmulMode mode) {
  if (core::is_complex(a.dtype())) return as_complex(multiply(as_real(a), as_real(b)));
  Context& on = view_of(a).context();
  return publish(on, [&] {
    Shape result = a.shape();
    result[2] = b.shape()[2];
    NodePtr node = make_node(Kind::Matmul, a.dtype(), result);
    node->matmul_mode = mode;
    for (const Array* operand : {&a, &b}) {
      Window window = view_of(*operand).resolve();
      if (!as_blas_matrix(window.layout)) {
        const Shape shape = window.layout.shape;
        if (window.layout.strides[0] == 0) window.layout.shape[0] = 1;
        window = make_copy(std::move(window))->whole();
        window.layout = window.layout.broadcast(shape);
      }
      node->add_input(std::move(window));
    }
    return node;
  });
}

void assign(const Array& x, const Input& value) {
  if (involves_complex(value)) return complex_assign(x, value);
  if (x.size() == 0) return;
  Context& on = view_of(x).context();
  locked(on, [&] {
    // Resolving one view of a source can move the elements of another, so the target's turn comes last.
    const Window from = resolve(value, x.shape());
    on.orphans.retrying([&] { write(on, view_of(x).resolve(true), from); });
  });
}

}  // namespace phalanx::exec
