#include "core/runner/advice.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/ptx/parser/lexer.h"

namespace wattlab::lab {
namespace {

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool has_placeholder_for(std::string_view text, std::string_view name) {
  for (std::size_t open = 0; (open = text.find("${")) != std::string_view::npos;) {
    const std::string_view inside = text.substr(open, text.find('}', open) - open);
    if (contains(inside, name)) return true;
    text.remove_prefix(open + inside.size());
  }
  return false;
}

/// A script may also compute the name, or leave it to a library.
bool script_may_read(std::string_view text, std::string_view name) {
  return contains(text, name) || contains(text, "params[") || contains(text, "params)") ||
         contains(text, "require");
}

/// What a launch of one block or of one thread may have been left without.
std::string_view missing_sizes(const Experiment& experiment, const LaunchShape& shape) {
  if (shape.grid.volume() == 1 && shape.block.volume() == 1) return "grid and block";
  if (experiment.grid.empty()) return "grid";
  return experiment.block.empty() ? "block" : "";
}

bool adds_to_global_memory(std::string_view ptx) {
  ptx::Lexer lexer(ptx);
  for (auto token = lexer.next(); token.kind != ptx::TokenKind::end; token = lexer.next()) {
    if (token.text != "atom" && token.text != "red") continue;
    lexer.take_modifiers(token);
    const bool adds = contains(token.text, ".add") || contains(token.text, ".inc");
    if (adds && !contains(token.text, ".shared")) return true;
  }
  return false;
}

/// The first buffer that came out wrong and did not start as zeros, or null.
const Argument* unclean_buffer(const CompileRequest& request, std::span<const Output> outputs) {
  for (const Output& output : outputs) {
    if (!output.written || !output.is_wrong()) continue;
    const auto argument = std::ranges::find(request.arguments, output.name, &Argument::name);
    if (argument != request.arguments.end() &&
        as_chars(argument->data.bytes()).find_first_not_of('\0') != std::string_view::npos) {
      return &*argument;
    }
  }
  return nullptr;
}

}  // namespace

Diagnostics warn_of_unused_params(const Experiment& experiment, std::string_view text) {
  // In the window, a source with no file of its own may still have sizes that use them.
  const bool bare = experiment.path.empty() && experiment.arguments.empty() &&
                    experiment.results.empty() && experiment.grid.empty() &&
                    experiment.block.empty() && experiment.mlir.transform.empty();
  if (!bare) return {};
  Diagnostics warnings;
  for (const auto& [name, value] : experiment.params) {
    const bool used = info_of(experiment.language).is_script
                          ? script_may_read(text, name)
                          : has_placeholder_for(text, name) ||
                                has_placeholder_for(experiment.mlir.pipeline, name);
    if (used) continue;
    warnings.push_back({experiment.location(), Severity::warning,
                        fmt::format("the source has no parameter {}, so setting it does nothing; "
                                    "an input is given by an [[arg]] in an experiment",
                                    name)});
  }
  return warnings;
}

Diagnostics warn_of_types(const Inputs& inputs) {
  const std::vector<ValueSpec>& specs = inputs.specs;
  Diagnostics warnings;
  for (std::size_t i = 0; i < specs.size(); ++i) {
    const Parameter& parameter = inputs.parameters[i];
    const ElementType given = inputs.request.arguments[i].data.type();
    if (parameter.passing != Passing::buffer || !parameter.type || parameter.any_type ||
        is_float(*parameter.type) || !is_float(given)) {
      continue;
    }
    warnings.push_back({specs[i].location.file.empty() ? parameter.location : specs[i].location,
                        Severity::warning,
                        fmt::format("argument {} holds {}, but the kernel takes its bits as {}",
                                    specs[i].name, to_string(given), to_string(*parameter.type))});
  }
  return warnings;
}

Diagnostics explain_mismatch(const Experiment& experiment, const CompileRequest& request,
                             const Run& run, std::string_view ptx) {
  Diagnostics notes;
  const auto note = [&](std::string message) {
    notes.push_back({experiment.location(), Severity::note, std::move(message)});
  };
  const LaunchShape& shape = request.launches.front().shape;
  if (const std::string_view missing = missing_sizes(experiment, shape);
      !missing.empty() && experiment.launches.empty()) {
    note(fmt::format("it ran as {} of {}; set {} if it needs more",
                     counted(shape.grid.volume(), "block"), counted(shape.block.volume(), "thread"),
                     missing));
  }
  if (const Argument* buffer = unclean_buffer(request, run.outputs);
      buffer != nullptr && adds_to_global_memory(ptx)) {
    note(
        fmt::format("{} did not start as zeros, and an atomic add adds to what a buffer began with",
                    buffer->name));
  }
  if (run.sanitized != Sanitized::yes) {
    note("to look for races and bad accesses, run with --sanitize (F6 in the window)");
  }
  return notes;
}

}  // namespace wattlab::lab
