#include "core/jit/mlir/listings.h"

#include <llvm/IR/AssemblyAnnotationWriter.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/FormattedStream.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Pass/PassRegistry.h>

#include "core/base/text.h"

namespace wattlab::jit {
namespace {

/// `row` counts from 0.
void set_origin(Listing& listing, std::size_t row, int line) {
  if (listing.source_lines.size() <= row) listing.source_lines.resize(row + 1);
  listing.source_lines[row] = line;
}

Listing completed(Listing listing) {
  listing.source_lines.resize(std::ranges::count(listing.text, '\n') +
                              (listing.text.ends_with('\n') ? 0 : 1));
  return listing;
}

void add_row(Listing& listing, std::string_view row, int line) {
  listing.text.append(row).append("\n");
  listing.source_lines.push_back(line);
}

class OriginRecorder final : public llvm::AssemblyAnnotationWriter {
 public:
  OriginRecorder(const llvm::Module& module, Listing& listing) : listing_(listing) {
    for (const llvm::Function& function : module) {
      for (const llvm::Instruction& instruction : llvm::instructions(function)) {
        if (const auto& place = instruction.getDebugLoc()) lines_[&instruction] = place.getLine();
      }
    }
  }

  void emitInstructionAnnot(const llvm::Instruction* instruction,
                            llvm::formatted_raw_ostream& stream) override {
    set_origin(listing_, stream.getLine(), static_cast<int>(lines_.lookup(instruction)));
  }

 private:
  Listing& listing_;
  llvm::DenseMap<const llvm::Instruction*, unsigned> lines_;
};

/// Takes the line from `.loc FILE LINE COLUMN`. False if the row is something else.
bool read_loc(llvm::StringRef row, int& line) {
  const auto [directive, rest] = llvm::getToken(row);
  if (directive != ".loc") return false;
  line = parse_integer<int>(llvm::getToken(llvm::getToken(rest).second).first).value_or(0);
  return true;
}

bool is_label(llvm::StringRef row) { return llvm::getToken(row).first.ends_with(":"); }

/// Each target has its own prefix for them.
bool is_debug_label(llvm::StringRef row) {
  if (!is_label(row) ||
      !(row.consume_front("$L__") || row.consume_front(".L") || row.consume_front("L"))) {
    return false;
  }
  return row.starts_with("tmp") || row.starts_with("func_begin") || row.starts_with("func_end");
}

}  // namespace

Listing list_mlir(std::string title, mlir::Operation* root, const Messages& messages) {
  mlir::AsmState::LocationMap places;
  Listing listing{std::move(title), print(root, &places)};
  for (const auto& [operation, place] : places) {
    set_origin(listing, place.first - 1, messages.line_of(operation->getLoc()));
  }
  return completed(std::move(listing));
}

void carry_lines_to_llvm(mlir::ModuleOp module, const Messages& messages) {
  // Every operation gets a place, since LLVM cannot inline a call that has none.
  const std::string path = messages.place(mlir::UnknownLoc::get(module.getContext())).file;
  const auto file = mlir::StringAttr::get(module.getContext(), path);
  module.walk([&](mlir::Operation* operation) {
    const int line = messages.line_of(operation->getLoc());
    operation->setLoc(mlir::FileLineColLoc::get(
        file, line, line > 0 ? messages.place(operation->getLoc()).position.column : 0));
  });
  mlir::PassManager manager(module.getContext());
  manager.enableVerifier(false);
  (void)mlir::parsePassPipeline(
      "ensure-debug-info-scope-on-llvm-func{emission-kind=DebugDirectivesOnly}", manager);
  (void)manager.run(module);
}

Listing list_llvm_ir(const llvm::Module& module) {
  Listing listing{"LLVM IR"};
  const std::unique_ptr<llvm::Module> copy = llvm::CloneModule(module);
  OriginRecorder recorder(*copy, listing);
  llvm::StripDebugInfo(*copy);
  llvm::raw_string_ostream stream(listing.text);
  copy->print(stream, &recorder);
  return completed(std::move(listing));
}

Listing list_assembly(std::string_view text) {
  Listing listing{"Assembly"};
  int line = 0;
  // Whether they label code or data shows only in what follows them.
  std::vector<std::string_view> labels;
  for (const std::string_view whole : split(text, '\n')) {
    const llvm::StringRef row = trim(whole);
    if (row.empty() || read_loc(row, line) || is_debug_label(row) || row.starts_with(".cfi") ||
        row.starts_with(".p2align") || row.starts_with(".file")) {
      continue;
    }
    if (is_label(row)) {
      labels.push_back(whole);
    } else if (row.starts_with(".")) {
      labels.clear();
    } else {
      for (const std::string_view label : std::exchange(labels, {})) add_row(listing, label, 0);
      add_row(listing, whole, line);
    }
  }
  return listing;
}

Listing list_ptx(std::string_view text) {
  Listing listing{"PTX"};
  int line = 0;
  for (const std::string_view whole : split(text, '\n')) {
    const llvm::StringRef row = trim(whole);
    if (row.starts_with(".section")) break;
    if (read_loc(row, line) || is_debug_label(row) || row.starts_with(".file")) continue;
    if (whole.starts_with('}')) line = 0;
    const bool is_instruction = row.ends_with(";") && !row.starts_with(".");
    add_row(listing, whole, is_instruction ? line : 0);
  }
  return listing;
}

}  // namespace wattlab::jit
