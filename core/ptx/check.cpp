#include "core/ptx/check.h"

#include <algorithm>

#include "core/base/diagnostic_limit.h"
#include "core/ptx/checker/checker.h"
#include "core/ptx/parse.h"

namespace wattlab::ptx {
namespace {

class Checker {
 public:
  explicit Checker(const Module& module) : module_(module) {}

  std::vector<Problem> run() && {
    check_header(module_, problems_);
    for (const Variable* variable : module_.variables) {
      if (has_enough()) break;
      add(check_variable(*variable, nullptr, false));
    }
    for (const Function& function : module_.functions) {
      if (has_enough()) break;
      check_signature(module_, function, problems_);
      for (const Statement& statement : function.body) {
        if (has_enough()) break;
        check_statement(function, statement);
      }
    }
    return std::move(problems_);
  }

 private:
  bool has_enough() const { return problems_.size() >= 2 * max_errors; }

  /// Whether it was an error.
  bool add(Finding finding) {
    if (!finding) return false;
    const bool error = finding->severity == Severity::error;
    if (error || ++warnings_ < max_errors) problems_.push_back(std::move(*finding));
    return error;
  }

  void check_statement(const Function& function, const Statement& statement) {
    if (const auto* instruction = std::get_if<Instruction>(&statement)) {
      const Site site{module_, function, *instruction};
      add(check_guard(site));
      if (add(check_mnemonic(site))) return;
      if (instruction->opcode() == Opcode::call) add(check_call(site));
      check_operands(site, problems_);
    } else if (const auto* declaration = std::get_if<Declaration>(&statement)) {
      add(check_variable(*declaration->variable, &function, false));
    } else if (const auto* targets = std::get_if<Targets>(&statement)) {
      add(check_targets(module_, *targets));
    }
  }

  const Module& module_;
  std::vector<Problem> problems_;
  std::size_t warnings_ = 0;
};

}  // namespace

Diagnostics check(const Module& module) {
  Diagnostics diagnostics;
  for (Problem& found : Checker(module).run()) {
    diagnostics.push_back({module.at(found.position), found.severity, std::move(found.message)});
  }
  return diagnostics;
}

Result<Checked> parse_and_check(const Source& source) {
  auto [module, diagnostics] = parse(source);
  if (diagnostics.size() < max_errors) {
    std::ranges::move(check(module), std::back_inserter(diagnostics));
  }
  std::ranges::sort(diagnostics, {},
                    [](const Diagnostic& found) { return found.location.position; });
  limit_diagnostics(diagnostics);
  if (has_errors(diagnostics)) return failed(std::move(diagnostics));
  return Checked{std::make_shared<const Module>(std::move(module)), std::move(diagnostics)};
}

}  // namespace wattlab::ptx
