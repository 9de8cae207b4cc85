// What a manifest allows on one group or route.
#pragma once

#include <memory>

#include "dist/declarations.hpp"
#include "dist/header.hpp"
#include "dist/transport.hpp"

namespace phalanx::dist {

class Rules {
 public:
  /// Allows everything.
  Rules() = default;
  Rules(const detail::Declaration& declaration, bool is_route)
      : declaration_(std::make_shared<const detail::Declaration>(declaration)), is_route_(is_route) {}

  /// Null if everything is allowed.
  [[nodiscard]] const detail::Declaration* declaration() const { return declaration_.get(); }

  /// Each throws NotDeclared.
  void check(Verb verb, int rank) const;
  void check(Verb verb, const Array& x) const;

  /// A route is a group of two, but speaks of its ends as the manifest does.
  [[nodiscard]] int as_declared(int rank) const { return is_route_ ? declaration_->members.at(rank) : rank; }
  [[nodiscard]] Breakdown as_declared(Breakdown breakdown) const;

 private:
  [[noreturn]] void refuse(Verb verb, const std::string& allowed) const;

  std::shared_ptr<const detail::Declaration> declaration_;
  bool is_route_ = false;
};

}  // namespace phalanx::dist
