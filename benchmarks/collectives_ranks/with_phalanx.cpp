// A rank of collectives.py. Phalanx checks each call, finds the counts and allocates the result.
#include <optional>

#include <phalanx/phalanx.hpp>

#include "harness.hpp"

namespace collectives {
namespace {

namespace px = phalanx;

class Phalanx {
 public:
  class Call {
   public:
    Call(const Phalanx& library, const Case& work)
        : world_(library.world_), operation_(work.operation()), sent_(work.sent()), input_(input_of(work)) {}

    void operator()() {
      result_.reset();
      switch (operation_) {
        case Operation::AllReduce: result_ = world_.all_reduce_sum(input_); break;
        case Operation::Gather: result_ = world_.all_gather_uneven(input_); break;
        case Operation::AllToAll: result_ = world_.variable_all_to_all(input_, sent_).values; break;
      }
    }

    [[nodiscard]] std::vector<float> result(std::int64_t step) const {
      return result_.value()[px::Slice{.step = step}].to_vector<float>();
    }

   private:
    static px::Array input_of(const Case& work) {
      std::vector<float> values(total(work.sent()));
      work.fill(values);
      return px::asarray(values);
    }

    px::dist::Group world_;
    Operation operation_;
    Counts sent_;
    px::Array input_;
    std::optional<px::Array> result_;
  };

  [[nodiscard]] int rank() const { return world_.rank(); }
  [[nodiscard]] int size() const { return world_.size(); }
  void barrier() const { world_.barrier(); }
  [[nodiscard]] double largest(double value) const {
    return world_.all_reduce(px::asarray(std::vector{value}), px::dist::Reduction::Max).item<double>();
  }

 private:
  px::dist::Group world_ = px::dist::init();
};

}  // namespace
}  // namespace collectives

int main(int argc, char** argv) { return collectives::run<collectives::Phalanx>(argc, argv); }
