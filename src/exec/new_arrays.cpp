#include "exec/new_arrays.hpp"

#include <new>
#include <utility>

#include <phalanx/eval.hpp>

#include "core/per_thread.hpp"
#include "exec/locked.hpp"
#include "exec/recording.hpp"
#include "exec/view.hpp"

namespace phalanx::exec {

struct NewArrays::List {
  std::vector<std::weak_ptr<const View>> views;
  std::size_t prune_at = 0;
  bool overflowed = false;

  void add(const std::shared_ptr<const View>& view) noexcept {
    if (views.size() >= prune_at) {
      std::erase_if(views, [](const auto& entry) { return entry.expired(); });
      prune_at = (2 * views.size()) + 64;
    }
    try {
      views.push_back(view);
    } catch (const std::bad_alloc&) {
      overflowed = true;
    }
  }
};

namespace {

using OpenLists = core::PerThread<std::vector<std::weak_ptr<NewArrays::List>>>;

}  // namespace

NewArrays::NewArrays() : list_(std::make_shared<List>()) { OpenLists::get().push_back(list_); }

void NewArrays::note(const std::shared_ptr<const View>& view) noexcept {
  auto* const lists = OpenLists::find();
  if (lists == nullptr || lists->empty() || Recording::current() != nullptr) return;
  std::erase_if(*lists, [&](const std::weak_ptr<List>& entry) {
    const std::shared_ptr<List> list = entry.lock();
    if (list) list->add(view);
    return !list;
  });
}

void NewArrays::finish() const {
  if (list_->overflowed) throw std::bad_alloc();
  std::vector<Array> arrays;
  for (const std::weak_ptr<const View>& entry : list_->views) {
    if (auto view = entry.lock()) arrays.push_back(detail::Access::array(std::move(view)));
  }
  eval(arrays);
  const Context* awaited = nullptr;
  for (const Array& array : arrays) {
    Context& on = view_of(array).context();
    if (std::exchange(awaited, &on) != &on) wait(on);
    locked(on, [&] { on.faults.verify(view_of(array).resolve().node->checks); });
  }
}

}  // namespace phalanx::exec
