// A manifest as JSON, in both directions.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>
#include <phalanx/manifest.hpp>

#include "core/dtypes.hpp"
#include "core/text.hpp"
#include "dist/declarations.hpp"

namespace phalanx::dist {
namespace {

using Json = nlohmann::json;
using detail::Declaration;
using Keys = std::vector<std::string_view>;

constexpr int kVersion = 1;
constexpr std::size_t kMaxBytes = std::size_t{4} << 20U;
constexpr std::size_t kMaxDeclarations = 4096;
constexpr std::size_t kMaxNameBytes = 128;
constexpr std::size_t kMaxDepth = 16;

[[noreturn]] void fail(std::string cause) { throw FormatError("manifest", std::move(cause)); }

/// A value as messages show it: short, and on one line.
std::string shown(const Json& value) {
  constexpr std::size_t kLongest = 60;
  if (value.is_structured()) return value.is_array() ? "a list" : "an object";
  const std::string text = value.dump(-1, ' ', /*ensure_ascii=*/true);
  return text.size() > kLongest ? text.substr(0, kLongest) + "..." : text;
}

// A place is spelled like `groups[2].members`, and is empty for the whole.
std::string place_of(const std::string& object, const std::string& key) {
  return object.empty() ? key : object + "." + key;
}
std::string place_of(const std::string& list, std::size_t index) {
  return fmt::format("{}[{}]", list, index);
}
std::string subject(const std::string& place) { return place.empty() ? "it" : place; }

/// Watches the parser, which by itself would keep the last of repeated keys and build a tree of any size.
class Lookout {
 public:
  void see(Json::parse_event_t event, const Json& parsed) {
    using enum Json::parse_event_t;
    if (event == object_start || event == array_start) {
      open(event == array_start);
    } else if (event == key) {
      name(parsed);
    } else {
      if (event == object_end || event == array_end) levels_.pop_back();
      if (!levels_.empty()) ++levels_.back().index;
    }
  }

 private:
  struct Level {
    std::string place;
    bool is_list = false;
    std::size_t index = 0;
    std::string key;
    std::set<std::string> keys;
  };

  void open(bool is_list) {
    Level level;
    level.is_list = is_list;
    if (!levels_.empty()) {
      const Level& outer = levels_.back();
      level.place = outer.is_list ? place_of(outer.place, outer.index) : place_of(outer.place, outer.key);
    }
    if (levels_.size() == kMaxDepth) fail(fmt::format("it is nested more than {} deep", kMaxDepth));
    if (!is_list && !levels_.empty() && ++objects_ > kMaxDeclarations)
      fail(fmt::format("it has more than {} groups and routes", kMaxDeclarations));
    levels_.push_back(std::move(level));
  }

  void name(const Json& key) {
    Level& level = levels_.back();
    if (!level.keys.insert(key.get<std::string>()).second)
      fail(fmt::format("{} has the key {} twice", subject(level.place), shown(key)));
    level.key = key.get<std::string>().substr(0, kMaxNameBytes);
  }

  std::vector<Level> levels_;
  std::size_t objects_ = 0;
};

/// What a person is likely to have done, if the parser gave up at the character `at`; or nothing.
std::string_view likely_slip(std::string_view text, std::size_t at) {
  const std::string whole = core::normalized(text);
  if (whole.empty()) return "it is empty";
  if (whole.ends_with(".json")) return "this is the name of a file; pass the file's text";
  if (text.starts_with("\u00EF\u00BB\u00BF"))
    return "its byte-order mark was decoded as Latin-1; read the file as UTF-8";
  if (at >= text.size()) return "it ends too early";
  const std::string_view before = core::trimmed(text.substr(0, at));
  const std::string_view rest = text.substr(at);
  if ((rest[0] == '}' || rest[0] == ']') && before.ends_with(','))
    return "JSON has no comma after the last item";
  if (rest[0] == '/' || rest[0] == '#') return "JSON has no comments";
  if (rest[0] == '\'' || rest.starts_with("“") || rest.starts_with("”") || rest.starts_with("‘"))
    return "JSON takes only straight double quotes";
  if (static_cast<unsigned char>(rest[0]) > 127 && core::trimmed(rest).data() != rest.data())
    return "there is an unseen character, such as a no-break space";
  return {};
}

Json parse(std::string_view text) {
  if (text.size() > kMaxBytes)
    fail(fmt::format("its {} bytes are past the limit of {}", text.size(), core::format_size(kMaxBytes)));
  // The parser would take it for the end.
  if (text.find('\0') != std::string_view::npos)
    fail("it has a null character; a manifest is UTF-8, not UTF-16");
  Lookout lookout;
  try {
    return Json::parse(text, [&](int /*depth*/, Json::parse_event_t event, const Json& value) {
      lookout.see(event, value);
      return true;
    });
  } catch (const Json::exception& error) {
    // The message gives the line and the column, between a code and an echo of any length.
    constexpr std::size_t kLongest = 200;
    const std::string_view message = error.what();
    const auto* syntax = dynamic_cast<const Json::parse_error*>(&error);
    const std::string_view slip = syntax != nullptr ? likely_slip(text, syntax->byte - 1) : "";
    fail(fmt::format("it is not valid JSON: {}{}", message.substr(message.find(' ') + 1, kLongest),
                     slip.empty() ? "" : fmt::format(" ({})", slip)));
  }
}

/// Not negative, and exact, however it is written: 4, 4.0 or 1e6.
bool is_whole(const Json& value) {
  if (!value.is_number_float()) return value.is_number_unsigned();
  const auto number = value.get<double>();
  return number >= 0 && number < 0x1p53 && number == std::floor(number);
}

/// A value and its place. Each reader throws FormatError if the value is not of its kind.
class Field {
 public:
  Field(const Json& value, std::string place) : value_(&value), place_(std::move(place)) {}

  [[noreturn]] void refuse(std::string_view rule) const {
    fail(fmt::format("{} is {}, but {}", subject(place_), shown(*value_), rule));
  }

  /// A null stands for a key that is left out.
  [[nodiscard]] bool has(const std::string& key) const {
    return object().contains(key) && !value_->at(key).is_null();
  }

  [[nodiscard]] Field at(const std::string& key) const {
    if (!object().contains(key)) fail(fmt::format("{} lacks the key \"{}\"", subject(place_), key));
    return {value_->at(key), place_of(place_, key)};
  }

  void allow_only(const Keys& keys) const {
    for (const auto& entry : object().items()) {
      if (std::ranges::find(keys, entry.key()) != keys.end()) continue;
      fail(fmt::format("{} has the unknown key {}; the keys are {}", subject(place_), shown(entry.key()),
                       fmt::join(keys, ", ")));
    }
  }

  [[nodiscard]] std::vector<Field> items() const {
    if (!value_->is_array()) refuse("must be a list");
    std::vector<Field> fields;
    for (const Json& item : *value_) fields.emplace_back(item, place_of(place_, fields.size()));
    return fields;
  }

  [[nodiscard]] std::string text() const {
    if (!value_->is_string()) refuse("must be a string");
    return value_->get<std::string>();
  }

  template <class Integer>
  [[nodiscard]] Integer integer(Integer least, Integer most = std::numeric_limits<Integer>::max()) const {
    if (!is_whole(*value_) || std::cmp_less(value_->get<std::uint64_t>(), least) ||
        std::cmp_greater(value_->get<std::uint64_t>(), most))
      refuse(fmt::format("must be an integer from {} to {}", least, most));
    return value_->get<Integer>();
  }

 private:
  [[nodiscard]] const Json& object() const {
    if (!value_->is_object()) refuse("must be an object");
    return *value_;
  }

  const Json* value_;
  std::string place_;
};

/// Reads a list of the names of an enumeration with `count` values.
template <class Enum>
std::set<Enum> read_names(const Field& list, std::size_t count) {
  std::vector<std::string> names;
  names.reserve(count);
  for (std::size_t i = 0; i < count; ++i) names.push_back(to_string(static_cast<Enum>(i)));
  std::set<Enum> values;
  for (const Field& item : list.items()) {
    const auto found = std::ranges::find(names, core::normalized(item.text()));
    if (found == names.end()) item.refuse(fmt::format("must be one of {}", fmt::join(names, ", ")));
    if (!values.insert(static_cast<Enum>(found - names.begin())).second)
      item.refuse("that is listed already");
  }
  return values;
}

Declaration read_group(const Field& entry, int world_size) {
  constexpr auto kOperationCount = static_cast<std::size_t>(CommunicationOperation::FailureAgreement) + 1;
  entry.allow_only({"name", "members", "operations", "dtypes", "max_elements"});
  Declaration group;
  std::set<int> seen;
  const Field members = entry.at("members");
  for (const Field& member : members.items()) {
    group.members.push_back(member.integer(0, world_size - 1));
    if (!seen.insert(group.members.back()).second) member.refuse("that rank is listed already");
  }
  if (seen.empty()) members.refuse("must have at least one rank");
  group.operations = read_names<CommunicationOperation>(entry.at("operations"), kOperationCount);
  return group;
}

Declaration read_route(const Field& entry, int world_size) {
  entry.allow_only({"name", "source", "destination", "dtypes", "max_elements"});
  Declaration route;
  for (const char* end : {"source", "destination"})
    route.members.push_back(entry.at(end).integer(0, world_size - 1));
  if (route.members[0] == route.members[1]) entry.at("destination").refuse("must differ from the source");
  route.operations = {CommunicationOperation::SendReceive};
  return route;
}

std::string read_name(const Field& field) {
  std::string name = field.text();
  if (name.empty() || name.size() > kMaxNameBytes)
    field.refuse(fmt::format("must have from 1 to {} bytes", kMaxNameBytes));
  if (std::ranges::any_of(name, [](unsigned char byte) { return byte < ' ' || byte == '\x7f'; }))
    field.refuse("must have no control characters");
  if (name.starts_with(' ') || name.ends_with(' ')) field.refuse("must not start or end with a space");
  return name;
}

std::vector<Declaration> read_list(const Field& whole, const std::string& key, int world_size,
                                   Declaration (*read)(const Field&, int)) {
  std::vector<Declaration> list;
  if (!whole.has(key)) return list;
  std::set<std::string> names;
  for (const Field& entry : whole.at(key).items()) {
    Declaration& declaration = list.emplace_back(read(entry, world_size));
    declaration.name = read_name(entry.at("name"));
    if (!names.insert(declaration.name).second) entry.at("name").refuse("an earlier one has that name");
    if (entry.has("dtypes")) declaration.dtypes = read_names<DType>(entry.at("dtypes"), core::kDTypeCount);
    if (entry.has("max_elements"))
      declaration.max_elements = entry.at("max_elements").integer<std::int64_t>(0);
  }
  std::ranges::sort(list, {}, &Declaration::name);
  return list;
}

template <class Enum>
Json names_of(const std::set<Enum>& values) {
  Json names = Json::array();
  for (const Enum value : values) names.push_back(to_string(value));
  return names;
}

/// What groups and routes have in common.
Json entry_of(const Declaration& declaration) {
  Json entry{{"name", declaration.name}};
  if (declaration.dtypes) entry["dtypes"] = names_of(*declaration.dtypes);
  if (declaration.max_elements) entry["max_elements"] = *declaration.max_elements;
  return entry;
}

}  // namespace

Manifest Manifest::from_json(std::string_view text) {
  const Json tree = parse(text);
  const Field whole(tree, "");
  // First, because another version may have other keys.
  if (const Field version = whole.at("version"); version.integer(1) != kVersion)
    version.refuse(fmt::format("only version {} can be read", kVersion));
  whole.allow_only({"version", "world_size", "groups", "routes"});
  auto declarations = std::make_shared<detail::Declarations>();
  declarations->world_size = whole.at("world_size").integer(1);
  declarations->groups = read_list(whole, "groups", declarations->world_size, read_group);
  declarations->routes = read_list(whole, "routes", declarations->world_size, read_route);
  return Manifest(std::move(declarations));
}

std::string Manifest::to_json() const {
  Json whole{{"version", kVersion}, {"world_size", world_size()}};
  for (const Declaration& group : declarations_->groups) {
    Json& entry = whole["groups"].emplace_back(entry_of(group));
    entry["members"] = group.members;
    entry["operations"] = names_of(group.operations);
  }
  for (const Declaration& route : declarations_->routes) {
    Json& entry = whole["routes"].emplace_back(entry_of(route));
    entry["source"] = route.members[0];
    entry["destination"] = route.members[1];
  }
  return whole.dump();
}

int Manifest::world_size() const { return declarations_->world_size; }

}  // namespace phalanx::dist
