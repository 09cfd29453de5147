#include "core/jit/ptx/compile.h"

#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>

#include <map>

#include "core/jit/ptx/runtime/builtins.h"
#include "core/jit/ptx/translate/translator.h"

namespace wattlab::jit::simt {
namespace {

/// The translation is close to final, so this only shares and drops values.
constexpr std::string_view passes = "function(early-cse,adce)";

template <typename T>
Result<T> checked(llvm::Expected<T> value) {
  if (value) return std::move(*value);
  return fail(FailureKind::unavailable, "LLVM failed: {}", llvm::toString(value.takeError()));
}

Status checked(llvm::Error error) {
  if (!error) return {};
  return fail(FailureKind::unavailable, "LLVM failed: {}", llvm::toString(std::move(error)));
}

/// Tuning the machine code of a huge kernel, as a debug build is, takes longer than it saves.
llvm::CodeGenOptLevel effort_for(const ptx::Module& module,
                                 const std::vector<ptx::SymbolId>& reachable) {
  constexpr std::size_t max_tuned_statements = 5000;
  std::size_t statements = 0;
  for (const ptx::SymbolId id : reachable) {
    const ptx::Symbol& symbol = module.symbols[id];
    if (symbol.kind == ptx::SymbolKind::function)
      statements += module.functions[symbol.function].body.size();
  }
  return statements > max_tuned_statements ? llvm::CodeGenOptLevel::None
                                           : llvm::CodeGenOptLevel::Less;
}

Result<std::unique_ptr<llvm::orc::LLJIT>> create_engine(llvm::CodeGenOptLevel effort) {
  [[maybe_unused]] static const bool missing =
      llvm::InitializeNativeTarget() || llvm::InitializeNativeTargetAsmPrinter();
  auto host = TRY(checked(llvm::orc::JITTargetMachineBuilder::detectHost()));
  host.setCodeGenOptLevel(effort);
  host.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return checked(llvm::orc::LLJITBuilder()
                     .setJITTargetMachineBuilder(std::move(host))
                     .setPlatformSetUp(llvm::orc::setUpInactivePlatform)
                     .create());
}

Status tidy(llvm::Module& module) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager cycles;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder;
  builder.registerModuleAnalyses(modules);
  builder.registerFunctionAnalyses(functions);
  builder.crossRegisterProxies(loops, functions, cycles, modules);
  llvm::ModulePassManager manager;
  TRY(checked(builder.parsePassPipeline(manager, passes)));
  manager.run(module, modules);
  return {};
}

/// Gives the name of each routine's code, by its index.
Result<std::map<int, std::string>> translate(Unit& unit,
                                             const std::vector<ptx::SymbolId>& reachable,
                                             llvm::Module& into) {
  std::map<int, std::string> names;
  for (const ptx::SymbolId id : reachable) {
    const ptx::Symbol& symbol = unit.module.symbols[id];
    if (symbol.kind != ptx::SymbolKind::function) continue;
    const ptx::Function& function = unit.module.functions[symbol.function];
    if (function.is_entry && symbol.function != unit.program.entry) continue;
    if (function.defined) {
      names[symbol.function] = TRY(Translator(unit, symbol.function, into).translate());
    } else if (auto builtin = find_builtin(function.name)) {
      unit.program.uses_heap |= function.name == "malloc" || function.name == "free";
      unit.program.routines[symbol.function] = std::move(*builtin);
    }
  }
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (llvm::verifyModule(into, &stream)) {
    return fail(unit.module.at(unit.module.functions[unit.program.entry].position),
                "cpu cannot translate this kernel: {}", problems);
  }
  return names;
}

}  // namespace

Result<std::unique_ptr<Compiled>> compile(const ptx::Module& module, const Globals& globals,
                                          const ptx::Function& entry, const LaunchShape& shape,
                                          const CompileOptions& options) {
  auto compiled = std::make_unique<Compiled>();
  CompiledEntry& program = compiled->program;
  program.entry = static_cast<int>(&entry - module.functions.data());
  program.routines.resize(module.functions.size());
  program.constants = globals.constants;
  Unit unit{module, globals.placements, shape, options.sanitize, options.profile, program};
  unit.debug = options.debug != nullptr;
  const std::vector<ptx::SymbolId> reachable = reachable_symbols(module, entry);
  TRY(place_launch(module, reachable, shape.shared_bytes, options.sanitize, unit.placements,
                   program));

  std::shared_ptr<llvm::orc::LLJIT> engine = TRY(create_engine(effort_for(module, reachable)));
  auto context = std::make_unique<llvm::LLVMContext>();
  auto ir = std::make_unique<llvm::Module>(entry.name, *context);
  ir->setDataLayout(engine->getDataLayout());
  ir->setTargetTriple(engine->getTargetTriple());
  const auto names = TRY(translate(unit, reachable, *ir));
  TRY(tidy(*ir));
  if (options.listings) llvm::raw_string_ostream(compiled->llvm_ir) << *ir;

  TRY(checked(engine->addIRModule({std::move(ir), std::move(context)})));
  for (const auto& [index, name] : names) {
    program.routines[index].code = TRY(checked(engine->lookup(name))).toPtr<Code*>();
  }
  compiled->code = std::move(engine);
  return compiled;
}

}  // namespace wattlab::jit::simt
