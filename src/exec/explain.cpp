// Lists the planner's steps without taking them.
#include <fmt/format.h>
#include <phalanx/eval.hpp>

#include "core/text.hpp"
#include "exec/dry_run.hpp"
#include "exec/product.hpp"
#include "exec/view.hpp"

namespace phalanx {
namespace exec {
namespace {

class Explainer final : public DryRun {
 public:
  explicit Explainer(Context& context) : DryRun(context, context.evaluations + 1) {}

  [[nodiscard]] std::string text() const {
    return fmt::format("{}: {} kernel{}\n{}", to_string(context().device), kernels_, kernels_ == 1 ? "" : "s",
                       lines_);
  }

 private:
  std::string result(const Node& node) {
    pretend_stored(node);
    return fmt::format("{} {}", to_string(node.dtype), to_string(node.shape));
  }

  void list(const std::string& results, const std::string& work) {
    lines_ += fmt::format("  {}. {} = {}\n", ++kernels_, results, work);
  }

  void compute(std::span<const NodePtr> outputs, std::span<Fusion> kernels) override {
    std::string results;
    for (const NodePtr& output : outputs) results += (results.empty() ? "" : ", ") + result(*output);
    for (const Fusion& kernel : kernels) {
      const kernel::Plan& plan = kernel.with_constants().plan();
      if (const std::int64_t span = context().backend->choose_span(plan)) {
        const kernel::SplitPlan parts = kernel::split(plan, span);
        list("partial results", kernel::describe(parts.partial));
        list(results, kernel::describe(parts.final));
      } else {
        list(results, kernel::describe(plan));
      }
    }
  }

  void multiply(Node& node) override { list(result(node), describe_product(context(), node)); }

  void read(Node& node) override {
    const std::string& origin = node.read->origin;
    lines_ += fmt::format("  -  {} = {} from the host{}\n", result(node), core::format_size(node.bytes()),
                          origin.empty() ? "" : ": " + origin);
  }

  int kernels_ = 0;
  std::string lines_;
};

}  // namespace
}  // namespace exec

std::string explain(const std::vector<Array>& arrays) {
  std::string text;
  exec::for_each_device(exec::list_of(arrays),
                        [&](exec::Context& context, std::span<const exec::NodePtr> nodes) {
                          exec::Explainer explainer(context);
                          explainer.store(exec::NodeList(nodes));
                          text += explainer.text();
                          for (const exec::NodePtr& node : nodes) {
                            if (node->path != nullptr)
                              text += fmt::format("  -  came from other ranks through {}\n", node->path);
                          }
                        });
  if (!text.empty()) text.pop_back();
  return text;
}

}  // namespace phalanx
