// An array that lives outside the device, as in a file, and comes in piece by piece.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "exec/box.hpp"
#include "exec/context.hpp"
#include "exec/node.hpp"

namespace phalanx::exec {

/// A node for one box of a source. The views that use it keep it alive.
struct Piece {
  Piece(Box box, NodePtr node);
  ~Piece() { --node->handles; }
  Piece(const Piece&) = delete;
  Piece& operator=(const Piece&) = delete;

  const Box box;
  const NodePtr node;
};

using PiecePtr = std::shared_ptr<Piece>;

/// Each view reads only its own box, and yet all see each other's writes: a piece that was written is kept
/// here, and takes the place of the outside data. Its device's lock guards it.
class Source {
 public:
  /// `shape` has axes and elements.
  Source(DType dtype, const Shape& shape, Outside outside);

  /// The piece for a new view. That is its parent's if that is stored, or is no larger.
  [[nodiscard]] PiecePtr piece_for(const core::Layout& layout, const PiecePtr& parent) const;

  /// The present elements of a view. May change the view's `piece`.
  [[nodiscard]] Window resolve(Context& context, const core::Layout& layout, PiecePtr& piece, bool to_write);

  /// Whether some of it that `layout` does not reach is still outside.
  [[nodiscard]] bool has_more_outside(const core::Layout& layout) const;
  /// Gives all of it one node, which then serves every view for good.
  void gather(Context& context);

 private:
  [[nodiscard]] PiecePtr make_piece(const Box& box) const;
  /// Makes one written piece of `box` and the written pieces that it meets.
  PiecePtr merge(Context& context, Box box, const core::Layout& layout);

  Shape shape_;
  /// All of it. Once this is stored it serves every view, and nothing holds the outside data open any more.
  PiecePtr whole_;
  std::size_t merged_bytes_ = 0;
  std::vector<PiecePtr> written_;            ///< No two of them meet.
  std::deque<std::weak_ptr<Piece>> recent_;  ///< Pieces that other views can share, once they are stored.
};

}  // namespace phalanx::exec
