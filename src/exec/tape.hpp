// What a capture writes down, and a replay follows.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include <phalanx/array.hpp>

#include "exec/capture_memory.hpp"
#include "exec/node.hpp"

namespace phalanx::exec {

struct Step {
  backend::Work work;
  bool fits_a_graph;  ///< It may be passed to Backend::as_graph.
};

/// The function sees only nodes of its own, so that its pending work never meets that of the program. A port
/// is such a node that stands for an array outside.
struct Port {
  NodePtr node;
  bool written = false;
};

/// Its node has memory of the graph's, which a replay copies to and fro.
struct Parameter : Port {
  DType dtype = DType::Float32;
  Shape shape;
};

/// Its node has the memory of the array that the function closed over.
struct Closed : Port {
  NodePtr outside;
  memory::Pins pin;
};

struct Result {
  NodePtr node;
  Shape shape;  ///< It has as many elements as the node.
  bool is_complex = false;
};

/// Three words that the host gives at each replay, such as the state of a generator.
struct Feed {
  using Words = std::array<std::uint64_t, 3>;
  /// It is told the `total`, runs under the device's lock, and may be dropped without it.
  using Fill = std::function<Words(std::uint64_t total)>;

  const void* key;
  Fill fill;
  NodePtr node;
  std::uint64_t total = 0;
};

struct Tape {
  explicit Tape(Context& context) : context(context) {}
  /// Takes the device's lock.
  ~Tape();
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;

  Context& context;
  std::vector<Step> steps;                    ///< Each counts as one launch.
  std::vector<backend::Work> program;         ///< The steps, or native graphs of them.
  std::vector<std::optional<Array>> handles;  ///< To each array that was closed over.

  /// The device's lock guards these, and their dropping.
  struct State {
    Loans loans;
    std::vector<Parameter> parameters;
    std::unordered_map<const Node*, Closed> closed;  ///< By the node outside.
    std::vector<Result> results;
    std::vector<Feed> feeds;
    NodePtr faults;      ///< A table like the device's, which each replay clears. Null if nothing is checked.
    IndexChecks checks;  ///< By slot. They only stand for those that each replay makes.
    bool writes = false;        ///< To some port.
    bool skips_writes = false;  ///< After a fault.
  };
  std::unique_ptr<State> state = std::make_unique<State>();
};

}  // namespace phalanx::exec
