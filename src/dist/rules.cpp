#include "dist/rules.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace phalanx::dist {
namespace {

template <class T>
std::string listed(const std::set<T>& values) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const T value : values) names.push_back(to_string(value));
  return names.empty() ? "nothing" : fmt::format("only {}", fmt::join(names, ", "));
}

}  // namespace

void Rules::refuse(Verb verb, const std::string& allowed) const {
  throw NotDeclared(fmt::format("{}: the manifest's {} '{}' declares {}", name_of(verb),
                                is_route_ ? "route" : "group", declaration_->name, allowed),
                    operation_of(verb).value());
}

void Rules::check(Verb verb, int rank) const {
  if (!declaration_) return;
  if (is_route_) {
    if ((verb == Verb::Send) == (rank == 0)) return;
    refuse(verb, fmt::format("only sends from rank {} to rank {}", as_declared(0), as_declared(1)));
  }
  if (const auto operation = operation_of(verb); operation && !declaration_->operations.contains(*operation))
    refuse(verb, fmt::format("{}, not {}", listed(declaration_->operations), to_string(*operation)));
}

void Rules::check(Verb verb, const Array& x) const {
  if (!declaration_) return;
  if (const auto& dtypes = declaration_->dtypes; dtypes && !dtypes->contains(x.dtype()))
    refuse(verb, fmt::format("{}, not {}", listed(*dtypes), to_string(x.dtype())));
  if (const auto most = declaration_->max_elements; most && x.size() > *most)
    refuse(verb, fmt::format("at most {} elements, not {}", *most, x.size()));
}

Breakdown Rules::as_declared(Breakdown breakdown) const {
  for (int& rank : breakdown.ranks) rank = as_declared(rank);
  std::ranges::sort(breakdown.ranks);
  return breakdown;
}

}  // namespace phalanx::dist
