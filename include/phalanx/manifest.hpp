// A job's groups and routes, declared in one place.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <phalanx/dist.hpp>

#pragma GCC visibility push(default)
namespace phalanx::dist {

namespace detail {
struct [[gnu::visibility("hidden")]] Declarations;
}  // namespace detail

/// Who talks to whom, and what they may say. `Group::apply` puts it to use.
class Manifest {
 public:
  /// Throws a FormatError that names the place and the cause.
  [[nodiscard]] static Manifest from_json(std::string_view text);

  // A move is a copy, so that no Manifest is ever empty.
  Manifest(const Manifest&) = default;
  Manifest& operator=(const Manifest&) = default;
  ~Manifest() = default;

  /// The same text for all manifests that declare the same.
  [[nodiscard]] std::string to_json() const;
  [[nodiscard]] int world_size() const;

  friend bool operator==(const Manifest& a, const Manifest& b) { return a.to_json() == b.to_json(); }

 private:
  friend struct detail::Access;
  explicit Manifest(std::shared_ptr<const detail::Declarations> declarations)
      : declarations_(std::move(declarations)) {}

  std::shared_ptr<const detail::Declarations> declarations_;
};

/// Carries arrays one way between two ranks. Ranks here and in its errors are those of the manifest.
class Route {
 public:
  [[nodiscard]] int source() const;
  [[nodiscard]] int destination() const;

  /// As those of a Group.
  [[nodiscard]] std::chrono::duration<double> timeout() const { return pair_.timeout(); }
  void set_timeout(std::chrono::duration<double> timeout) const { pair_.set_timeout(timeout); }

  /// Each throws NotDeclared at the other end.
  void send(const Array& x) const;
  [[nodiscard]] Array receive() const;

 private:
  friend struct detail::Access;
  explicit Route(const Group& pair) : pair_(pair) {}

  Group pair_;
};

/// The groups and routes of a manifest that this rank belongs to. Each allows only what it declares.
struct Layout {
  std::map<std::string, Group> groups;
  std::map<std::string, Route> routes;
};

}  // namespace phalanx::dist
#pragma GCC visibility pop
