#include "memory/arena.hpp"

#include <algorithm>
#include <new>

#include "core/system.hpp"

namespace phalanx::memory {

Arena::Arena(Ledger& ledger, backend::Paging& paging)
    : ledger_(ledger), paging_(paging), page_(paging.page_bytes()) {
  cold_.add({0, paging.length()});
}

Run Arena::block_at(backend::Handle address, std::size_t bytes) const {
  const auto offset = static_cast<std::size_t>(static_cast<std::byte*>(address) - paging_.start());
  return {offset, offset + bytes};
}

Run Arena::pages_inside(Run run) const {
  const std::size_t begin = whole_pages(run.begin);
  return {begin, std::max(begin, run.end / page_ * page_)};
}

// Blocks of whole pages are kept to pages, so that a budget which they fill exactly holds them.
Run Arena::block_from(std::size_t offset, std::size_t bytes) const {
  const std::size_t begin = bytes % page_ == 0 ? whole_pages(offset) : offset;
  return {begin, begin + bytes};
}

std::size_t Arena::warm_from(std::size_t offset) const {
  const std::optional<Run> run = warm_.run_at(offset);
  return run ? run->begin : offset;
}

bool Arena::is_free(Run run) const {
  while (run.begin < run.end) {
    std::optional<Run> free = warm_.run_at(run.begin);
    if (!free) free = cold_.run_at(run.begin);
    if (!free) return false;
    run.begin = free->end;
  }
  return true;
}

std::optional<Run> Arena::find_warm(std::size_t bytes) const {
  std::optional<Run> found;
  warm_.search(bytes, [&](Run run) {
    if (const Run block = block_from(run.begin, bytes); block.end <= run.end) found = block;
    return found.has_value();
  });
  return found;
}

std::optional<Run> Arena::find_any(std::size_t bytes) const {
  std::optional<Run> best;
  std::size_t fewest = 0;
  cold_.search(0, [&](Run cold) {
    const std::optional<Run> before = cold.begin > 0 ? warm_.run_at(cold.begin - 1) : std::nullopt;
    const std::size_t fresh =
        bytes >= 2 * core::kHugePage ? core::whole_units(cold.begin, core::kHugePage) : cold.begin;
    const Run block = block_from(before ? before->begin : fresh, bytes);
    if (!is_free(block)) return false;
    if (const std::size_t lacking = missing(block); !best || lacking < fewest) {
      best = block;
      fewest = lacking;
    }
    return false;
  });
  return best;
}

void Arena::vacate(Run block) noexcept {
  try {
    for (const Run cold : cold_.within(block)) {
      warm_.add({block.begin, cold.begin});
      block.begin = cold.end;
    }
    warm_.add(block);
  } catch (const std::bad_alloc&) {
    return;  // The addresses are lost, and the ledger goes on counting their memory.
  }
}

std::size_t Arena::missing(Run block) const {
  std::size_t bytes = 0;
  for (const Run cold : cold_.within(pages_around(block))) bytes += cold.bytes();
  return bytes;
}

bool Arena::fill(Run block, std::size_t moved) {
  for (Run cold : cold_.within(pages_around(block))) {
    while (cold.bytes() > 0) {
      const Run from = take_spare(std::min(whole_pages(moved), cold.bytes()));
      const Run to = from.bytes() > 0 ? Run{cold.begin, cold.begin + from.bytes()} : cold;
      if (from.bytes() > 0 ? !ledger_.move(to.begin, from.begin, to.bytes())
                           : !ledger_.map(to.begin, to.bytes()))
        return false;
      moved -= std::min(moved, from.bytes());
      cold_.remove(to);
      warm_.add({to.begin, block.begin});
      warm_.add({block.end, to.end});
      cold.begin = to.end;
    }
  }
  return true;
}

std::size_t Arena::spare() const {
  std::size_t bytes = 0;
  warm_.search(page_, [&](Run run) {
    bytes += pages_inside(run).bytes();
    return false;
  });
  return bytes;
}

// Short runs go first, since long ones can serve more requests where they are.
Run Arena::take_spare(std::size_t bytes) {
  Run pages;
  if (bytes == 0) return pages;
  warm_.search(page_, [&](Run run) {
    pages = pages_inside(run);
    return pages.bytes() > 0;
  });
  if (pages.bytes() == 0) return pages;
  pages.begin = pages.end - std::min(pages.bytes(), bytes);
  warm_.remove(pages);
  cold_.add(pages);
  return pages;
}

void Arena::release(std::size_t bytes) noexcept {
  try {
    for (bytes = whole_pages(std::min(bytes, paging_.length())); bytes > 0;) {
      const Run pages = take_spare(bytes);
      if (pages.bytes() == 0) return;
      ledger_.unmap(pages.begin, pages.bytes());
      bytes -= pages.bytes();
    }
  } catch (const std::bad_alloc&) {
    return;  // The pages stay in the ledger.
  }
}

bool Arena::grow(std::size_t bytes) {
  std::optional<Run> pages;
  cold_.search(bytes, [&](Run cold) {
    pages = Run{cold.begin, cold.begin + bytes};
    return true;
  });
  if (!pages || !ledger_.map(pages->begin, bytes)) return false;
  cold_.remove(*pages);
  warm_.add(*pages);
  paging_.commit(pages->begin, bytes);
  return true;
}

}  // namespace phalanx::memory
