#include "core/jit/mil/model_places.h"

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "core/jit/mil/print_statement.h"
#include "core/kernel/launch_plan.h"
#include "core/kernel/merge.h"

namespace wattlab::jit {
namespace {

/// Each op's MLIR follows a comment that names it.
class ModelLines {
 public:
  ModelLines(std::string_view mlir, const mil::Program& program) {
    for (const mil::Function& function : program.functions) add(function.body);
    for (const std::string_view row : split(mlir, '\n')) {
      const auto named = of_comment_.find(trim(row));
      lines_.push_back(named == of_comment_.end() ? lines_.back() : named->second);
    }
  }

  /// 0 for a line that belongs to no op.
  int of(int mlir_line) const { return mlir_line < std::ssize(lines_) ? lines_[mlir_line] : 0; }

 private:
  void add(const mil::Block& block) {
    for (const mil::Operation& operation : block.operations) {
      const std::string label = operation.label();
      of_comment_.emplace(comment_on({.origin = label}), operation.position.line);
      for (const mil::Block& inner : operation.blocks) add(inner);
    }
  }

  std::map<std::string, int, std::less<>> of_comment_;
  std::vector<int> lines_{0};
};

}  // namespace

void place_in_model(Report& report, std::string_view mlir, const mil::Program& program,
                    const std::map<std::string, std::string>& names) {
  const ModelLines lines(mlir, program);
  auto plan = std::make_shared<LaunchPlan>(*report.launch_plan);
  for (PlannedKernel& kernel : plan->kernels) {
    std::set<int> own;
    for (const int line : kernel.lines) own.insert(lines.of(line));
    own.erase(0);
    kernel.lines.assign(own.begin(), own.end());
    for (PlannedBuffer& buffer : kernel.buffers) {
      if (names.contains(buffer.name)) buffer.name = names.at(buffer.name);
      if (buffer.name.starts_with("weight")) buffer.name = "weights";
    }
  }
  report.launch_plan = std::move(plan);

  for (Listing& listing : report.listings) {
    for (int& line : listing.source_lines) line = lines.of(line);
  }
  Report placed{.diagnostics = std::exchange(report.diagnostics, {}),
                .profile = std::exchange(report.profile, {})};
  // MIL gives its sums no order.
  std::erase_if(placed.diagnostics,
                [](const Diagnostic& said) { return said.message.starts_with("summed"); });
  for (Diagnostic& said : placed.diagnostics) {
    said.location = program.at({lines.of(said.location.position.line)});
  }
  for (LineProfile& line : placed.profile) line.line = lines.of(line.line);
  merge(report, std::move(placed));
}

}  // namespace wattlab::jit
