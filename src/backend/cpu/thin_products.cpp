#include "backend/cpu/thin_products.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "backend/cpu/elements.hpp"
#include "backend/cpu/vector_moves.hpp"
#include "backend/cpu/vector_products.hpp"
#include "core/shapes.hpp"

namespace phalanx::backend::cpu {
namespace {

using core::ceil_div;

/// The most elements of a vector, and of its sums, that a thread holds at a time.
constexpr std::int64_t kPiece = 4096;
/// The elements of the matrix that are worth a task.
constexpr std::int64_t kTaskElements = 1 << 15;
/// With fewer tasks than this, the sums are cut into parts.
constexpr std::int64_t kEnoughTasks = 32;

Gemm::Matrix transposed(Gemm::Matrix matrix) {
  matrix.transposed = !matrix.transposed;
  return matrix;
}

/// A product as a few vectors times a matrix, cut into tasks: for each of the batch, strips of the matrix's
/// columns by parts of its rows.
class Product {
 public:
  explicit Product(const Gemm& gemm)
      : gemm_(gemm),
        wide_(core::widened(gemm.dtype)),
        size_(itemsize(gemm.dtype)),
        wide_size_(itemsize(wide_)),
        swapped_(gemm.m > gemm.n),
        vectors_(swapped_ ? transposed(gemm.b) : gemm.a),
        matrix_(swapped_ ? transposed(gemm.a) : gemm.b),
        few_(std::min(gemm.m, gemm.n)),
        many_(std::max(gemm.m, gemm.n)) {
    // One column whose elements lie side by side is a single run of memory.
    if (many_ == 1 && matrix_.leading == 1) matrix_.transposed = true;
    loop_ = product_loop(gemm.dtype, matrix_.transposed);
    const std::int64_t widest =
        matrix_.transposed ? std::clamp<std::int64_t>(kTaskElements / gemm.k / 4 * 4, 4, kPiece) : kPiece;
    strip_ = std::min(widest, core::round_up(ceil_div(many_, ceil_div(many_, widest)), kChunk));
    strips_ = ceil_div(many_, strip_);
    const std::int64_t least = std::max<std::int64_t>(kTaskElements / std::min(strip_, many_), 16);
    part_ =
        core::round_up(std::max(least, ceil_div(gemm.k, ceil_div(kEnoughTasks, gemm.batch * strips_))), 4);
    parts_ = ceil_div(gemm.k, part_);
  }

  [[nodiscard]] std::size_t workspace_bytes() const {
    return parts_ == 1 ? 0 : static_cast<std::size_t>(parts_ * gemm_.batch * few_ * many_) * wide_size_;
  }

  void run(Workers& workers, Handle workspace) const {
    const std::int64_t elements =
        std::max<std::int64_t>(std::min(strip_, many_) * std::min(part_, gemm_.k) * few_, 256);
    const auto multiply = [&](int, std::int64_t first, std::int64_t end) {
      for (std::int64_t task = first; task < end; ++task) multiply_part(task, workspace);
    };
    workers.share(gemm_.batch * strips_ * parts_, std::max<std::int64_t>(kTaskElements / elements, 1),
                  std::cref(multiply));
    if (parts_ == 1) return;
    constexpr std::int64_t kJoined = 256;
    const std::int64_t pieces = ceil_div(many_, kJoined);
    const auto join = [&](int, std::int64_t first, std::int64_t end) {
      for (std::int64_t task = first; task < end; ++task) {
        const std::int64_t column = task % pieces * kJoined;
        join_parts(task / pieces, column, static_cast<std::size_t>(std::min(kJoined, many_ - column)),
                   workspace);
      }
    };
    workers.share(gemm_.batch * few_ * pieces, ceil_div(2 * kTaskElements, parts_ * kJoined),
                  std::cref(join));
  }

 private:
  struct alignas(kCacheLine) Piece {
    std::array<double, kPiece> room;
  };

  [[nodiscard]] const std::byte* element(const Gemm::Matrix& of, std::int64_t batch, std::int64_t row,
                                         std::int64_t column) const {
    const std::int64_t inside = of.transposed ? (column * of.leading) + row : (row * of.leading) + column;
    return static_cast<const std::byte*>(of.memory) +
           (static_cast<std::size_t>(of.offset + (batch * of.batch_stride) + inside) * size_);
  }

  /// `vector` counts through the batch.
  [[nodiscard]] std::byte* partial_sums(Handle workspace, std::int64_t part, std::int64_t vector,
                                        std::int64_t column) const {
    const std::int64_t position = (((vector * parts_) + part) * many_) + column;
    return static_cast<std::byte*>(workspace) + (static_cast<std::size_t>(position) * wide_size_);
  }

  void multiply_part(std::int64_t task, Handle workspace) const {
    const std::int64_t part = task % parts_;
    const std::int64_t column = task / parts_ % strips_ * strip_;
    const std::int64_t batch = task / parts_ / strips_;
    const auto count = static_cast<std::size_t>(std::min(strip_, many_ - column));
    const std::int64_t end = std::min(gemm_.k, (part + 1) * part_);
    Piece sums;
    Piece factors;
    for (std::int64_t vector = 0; vector < few_; ++vector) {
      std::memset(&sums, 0, whole_chunks(count) * wide_size_);
      for (std::int64_t row = part * part_; row < end; row += kPiece) {
        const auto length = static_cast<std::size_t>(std::min(kPiece, end - row));
        loop_(&sums, widened(element(vectors_, batch, vector, row), length, factors),
              element(matrix_, batch, row, column), matrix_.leading, length, count);
      }
      if (parts_ == 1) {
        store(sums, (batch * few_) + vector, column, count);
      } else {
        std::memcpy(partial_sums(workspace, part, (batch * few_) + vector, column), &sums,
                    count * wide_size_);
      }
    }
  }

  /// Elements of a vector, side by side and in the widened dtype.
  const void* widened(const std::byte* from, std::size_t length, Piece& room) const {
    if (wide_ == gemm_.dtype && step_ == 1) return from;
    // Halves lie beyond the room that they take once widened.
    double* packed = room.room.data() + (wide_ == gemm_.dtype ? 0 : kPiece / 2);
    read_(packed, from, step_, length);
    if (widen_ != nullptr) widen_(&room, {Input{packed, kVarying}, {}, {}}, length);
    return &room;
  }

  void join_parts(std::int64_t vector, std::int64_t column, std::size_t count, Handle workspace) const {
    Piece sums;
    std::memset(&sums, 0, whole_chunks(count) * wide_size_);
    // The sum of the parts is a vector of ones times them.
    Piece ones;
    fill(&ones, wide_size_, wide_size_ == 4 ? core::to_bits(1.0F) : core::to_bits(1.0),
         static_cast<std::size_t>(parts_));
    product_loop(wide_, false)(&sums, &ones, partial_sums(workspace, 0, vector, column), many_,
                               static_cast<std::size_t>(parts_), count);
    store(sums, vector, column, count);
  }

  void store(Piece& sums, std::int64_t vector, std::int64_t column, std::size_t count) const {
    double* results = sums.room.data();
    if (round_ != nullptr) {
      results += kPiece / 2;
      round_(results, {Input{&sums, kVarying}, {}, {}}, count);
    }
    const std::int64_t position =
        swapped_ ? (((vector / few_ * many_) + column) * few_) + (vector % few_) : (vector * many_) + column;
    write_strided(static_cast<std::byte*>(gemm_.c) + (static_cast<std::size_t>(position) * size_), size_,
                  swapped_ ? few_ : 1, {results, kVarying}, count);
  }

  const Gemm& gemm_;
  DType wide_;
  std::size_t size_;
  std::size_t wide_size_;
  bool swapped_;  ///< The vectors are the columns of `b`, so that the result is transposed.
  Gemm::Matrix vectors_;
  Gemm::Matrix matrix_;
  std::int64_t few_;
  std::int64_t many_;
  std::int64_t strip_;
  std::int64_t strips_;
  std::int64_t part_;
  std::int64_t parts_;

  std::int64_t step_ = vectors_.transposed ? vectors_.leading : 1;
  ReadLoop read_ = read_loop(size_, step_);
  MapLoop widen_ = half_loop(core::Op::Cast, gemm_.dtype, wide_);
  MapLoop round_ = half_loop(core::Op::Cast, wide_, gemm_.dtype);
  ProductLoop loop_;
};

class ThinProducts final : public Blas {
 public:
  explicit ThinProducts(Workers& workers) : workers_(workers) {}

  [[nodiscard]] const char* name() const override { return "our loops"; }
  [[nodiscard]] bool suits_wide_products() const override { return false; }
  [[nodiscard]] std::size_t wanted_workspace(const Gemm& gemm) const override {
    return Product(gemm).workspace_bytes();
  }
  [[nodiscard]] bool needs_workspace(const Gemm& /*gemm*/) const override { return true; }

  void multiply(const Gemm& gemm, Handle workspace, std::size_t /*workspace_bytes*/) override {
    Product(gemm).run(workers_, workspace);
  }

 private:
  Workers& workers_;
};

}  // namespace

std::unique_ptr<Blas> thin_products(Workers& workers) { return std::make_unique<ThinProducts>(workers); }

}  // namespace phalanx::backend::cpu
