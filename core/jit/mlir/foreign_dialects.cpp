#include "core/jit/mlir/foreign_dialects.h"

#include <algorithm>
#include <array>

#include "core/base/shell.h"

namespace wattlab::jit {
namespace {

struct ForeignDialect {
  std::string_view name;
  std::string_view project;
  /// Reads the file that follows it. Empty if there is a better way, which `advice` then tells.
  std::string_view command;
  /// Whether the command only gets as far as StableHLO.
  bool gives_stablehlo = false;
  std::string_view advice;
};

constexpr std::string_view from_stablehlo = "stablehlo-opt --stablehlo-legalize-to-linalg";
constexpr std::string_view run_triton = "run the kernel's Python source, or the PTX that it gives";

constexpr std::array foreign_dialects{
    ForeignDialect{"stablehlo", "StableHLO", from_stablehlo},
    ForeignDialect{"chlo", "StableHLO", "stablehlo-opt --chlo-legalize-to-stablehlo", true},
    ForeignDialect{"vhlo", "StableHLO", "stablehlo-translate --deserialize", true},
    ForeignDialect{"mhlo", "XLA", "mlir-hlo-opt --hlo-legalize-to-stablehlo", true},
    ForeignDialect{"onnx", "ONNX-MLIR", "onnx-mlir-opt --convert-onnx-to-stablehlo", true},
    ForeignDialect{"torch", "Torch-MLIR",
                   "torch-mlir-opt --torch-backend-to-linalg-on-tensors-backend-pipeline"},
    ForeignDialect{"tf", "TensorFlow", "tf-opt --tf-to-tosa-pipeline"},
    ForeignDialect{"tfl", "TensorFlow Lite", "tf-opt --tfl-to-tosa-pipeline"},
    ForeignDialect{.name = "tt", .project = "Triton", .advice = run_triton},
    ForeignDialect{.name = "ttg", .project = "Triton", .advice = run_triton},
};

/// The dialect that the parser's complaint is about, or nothing if it is about something else.
std::string_view missing_dialect(const Source& source, const Diagnostic& complaint) {
  const std::string_view message = complaint.message;
  const auto quoted = [&](std::string_view quotes) {
    const std::string_view rest = message.substr(message.find_first_of(quotes) + 1);
    return rest.substr(0, rest.find_first_of(quotes));
  };
  if (message.starts_with("Dialect `") || message.starts_with("dialect '")) return quoted("`'");
  if (message.find("unregistered dialect") == std::string::npos) return {};
  if (!message.starts_with("operation")) return quoted("\"");

  // Of an operation in the generic form it points just past the quoted name.
  std::string_view line = source.text;
  for (int number = 1; number < complaint.location.position.line; ++number) {
    line.remove_prefix(line.find('\n') + 1);
  }
  line = line.substr(0, complaint.location.position.column);
  line = line.substr(0, line.rfind('"'));
  line.remove_prefix(line.rfind('"') + 1);
  return line.substr(0, line.find('.'));
}

std::string advice_for(const ForeignDialect& dialect, const std::string& path) {
  if (dialect.command.empty()) return std::string(dialect.advice);
  return fmt::format("convert the file with: {} {}{} -o converted.mlir", dialect.command,
                     shell_word(path),
                     dialect.gives_stablehlo ? fmt::format(" | {}", from_stablehlo) : "");
}

}  // namespace

void explain_foreign_dialect(const Source& source, Diagnostics& said) {
  Diagnostic& complaint = said.front();
  const std::string name(missing_dialect(source, complaint));
  if (name.empty()) return;
  const auto known = std::ranges::find(foreign_dialects, name, &ForeignDialect::name);
  if (known == foreign_dialects.end()) {
    complaint.message = fmt::format(
        "upstream MLIR has no dialect '{}'; if it is another project's, convert the file to "
        "linalg with that project's opt tool",
        name);
    return;
  }
  complaint.message = fmt::format("the dialect '{}' belongs to {}, not to upstream MLIR; {}", name,
                                  known->project, advice_for(*known, source.path));
  said.resize(1);
}

}  // namespace wattlab::jit
