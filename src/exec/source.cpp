#include "exec/source.hpp"

#include <algorithm>
#include <utility>

#include "exec/runner.hpp"
#include "exec/write.hpp"

namespace phalanx::exec {
namespace {

// These keep the cost of resolving a view constant.
constexpr std::size_t kMostRecent = 16;
constexpr std::size_t kMostWritten = 128;

PiecePtr new_piece(DType dtype, const Box& box, std::shared_ptr<const Outside> read) {
  auto place = std::make_unique<core::Layout>(box.layout());
  NodePtr node = make_node(Node::Kind::Read, dtype, place->shape);
  node->capture = 0;  // Even if a view of it is made inside one.
  node->place = std::move(place);
  node->read = std::move(read);
  return std::make_shared<Piece>(box, std::move(node));
}

}  // namespace

Piece::Piece(Box box, NodePtr node) : box(std::move(box)), node(std::move(node)) { ++this->node->handles; }

Source::Source(DType dtype, const Shape& shape, Outside outside)
    : shape_(shape),
      whole_(new_piece(dtype, Box(shape, core::Layout::dense(shape)),
                       std::make_shared<const Outside>(std::move(outside)))) {}

PiecePtr Source::make_piece(const Box& box) const {
  const Node& all = *whole_->node;
  return box == whole_->box || !all.is_pending() ? whole_ : new_piece(all.dtype, box, all.read);
}

PiecePtr Source::piece_for(const core::Layout& layout, const PiecePtr& parent) const {
  const Box box(shape_, layout);
  const bool shares =
      parent && (parent->box == box || !parent->node->is_pending()) && parent->box.locate(layout);
  return shares ? parent : make_piece(box);
}

Window Source::resolve(Context& context, const core::Layout& layout, PiecePtr& piece, bool to_write) {
  const auto holds = [&](const PiecePtr& other) { return other->box.locate(layout).has_value(); };
  if (const auto found = std::ranges::find_if(written_, holds); found != written_.end()) {
    piece = *found;
    return {piece->node, piece->box.locate(layout).value()};
  }
  if (!whole_->node->is_pending()) piece = whole_;
  if (piece->node->is_pending()) {
    for (const std::weak_ptr<Piece>& entry : recent_) {
      const PiecePtr other = entry.lock();
      if (other && !other->node->is_pending() && holds(other)) piece = other;
    }
  }
  const Box needed = to_write ? piece->box : Box(shape_, layout);
  const bool meets =
      std::ranges::any_of(written_, [&](const PiecePtr& other) { return other->box.meets(needed); });
  if (meets || (to_write && written_.size() >= kMostWritten)) {
    piece = merge(context, needed, layout);
  } else if (to_write) {
    written_.push_back(piece);
  } else if (std::ranges::none_of(recent_, [&](const auto& entry) { return entry.lock() == piece; })) {
    std::erase_if(recent_, [](const auto& entry) { return entry.expired(); });
    if (recent_.size() == kMostRecent) recent_.pop_front();
    recent_.push_back(piece);
  }
  return {piece->node, piece->box.locate(layout).value()};
}

bool Source::has_more_outside(const core::Layout& layout) const {
  return whole_->node->is_pending() && Box(shape_, layout) != whole_->box;
}

void Source::gather(Context& context) {
  PiecePtr piece = whole_;
  (void)resolve(context, core::Layout::dense(shape_), piece, true);
}

PiecePtr Source::merge(Context& context, Box box, const core::Layout& layout) {
  // Once merging has cost as much as reading everything would, that is done, so the cost stays linear.
  const Node& all = *whole_->node;
  if (!all.is_pending() || (merged_bytes_ >= all.bytes() && all.bytes() <= context.pool.headroom() / 2))
    box = whole_->box;
  std::vector<PiecePtr> apart = written_;
  std::vector<PiecePtr> inside;
  for (bool grew = true; grew;) {
    grew = std::erase_if(apart, [&](const PiecePtr& other) {
             if (!other->box.meets(box) && written_.size() < kMostWritten) return false;
             box.include(other->box);
             inside.push_back(other);
             return true;
           }) > 0;
    // A view that runs over the ends of rows fits only a box whose positions are contiguous.
    if (!grew && !box.locate(layout)) {
      box.fill_gaps();
      grew = true;
    }
  }
  PiecePtr merged = make_piece(box);
  Runner(context).store({merged->node});
  for (const PiecePtr& part : inside)
    write(context, {merged->node, box.locate(part->box.layout()).value()}, part->node->whole());
  merged_bytes_ += merged->node->bytes();
  apart.push_back(merged);
  written_ = std::move(apart);
  return merged;
}

}  // namespace phalanx::exec
