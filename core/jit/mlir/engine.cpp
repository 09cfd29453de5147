#include "core/jit/mlir/engine.h"

#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/ExecutionEngine/ExecutionEngine.h>
#include <mlir/Target/LLVMIR/Export.h>

#include <mutex>

#include "core/jit/mlir/large_globals.h"
#include "core/jit/mlir/listings.h"

namespace wattlab::jit {
namespace {

/// LLVM's code generator calls these, and the C library may not have them.
constexpr std::array late_symbols{"__truncsfbf2", "__truncdfbf2"};

enum class Use { jit, linking };

Result<std::unique_ptr<llvm::TargetMachine>> target_machine(int opt_level, Use use) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    llvm::InitializeNativeTargetAsmParser();
  });
  auto builder = llvm::orc::JITTargetMachineBuilder::detectHost();
  if (!builder) return fail(FailureKind::unavailable, "{}", llvm::toString(builder.takeError()));
  builder->setCodeGenOptLevel(*llvm::CodeGenOpt::getLevel(opt_level));
  if (const char* name = std::getenv("WATTLAB_CPU"); name != nullptr && *name != 0) {
    auto host = builder->createTargetMachine();
    if (!host) return fail(FailureKind::unavailable, "{}", llvm::toString(host.takeError()));
    if (!(*host)->getMCSubtargetInfo()->isCPUStringValid(name)) {
      return fail("WATTLAB_CPU is '{}', which LLVM does not know as a processor", name);
    }
    builder->setCPU(name).setFeatures("");
  }
  if (use == Use::linking) {
    builder->setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  }
  auto machine = builder->createTargetMachine();
  if (!machine) return fail(FailureKind::unavailable, "{}", llvm::toString(machine.takeError()));
  return std::move(*machine);
}

std::unique_ptr<llvm::TargetMachine> ptx_machine(int architecture) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
  });
  const llvm::Triple triple("nvptx64-nvidia-cuda");
  std::string ignored;
  return std::unique_ptr<llvm::TargetMachine>(
      llvm::TargetRegistry::lookupTarget(triple, ignored)
          ->createTargetMachine(triple, fmt::format("sm_{}", architecture), "+ptx70", {},
                                std::nullopt));
}

Status optimize(llvm::Module& module, llvm::TargetMachine& machine, const std::string& passes) {
  const std::unique_ptr<LLVMOpaquePassBuilderOptions, decltype(&LLVMDisposePassBuilderOptions)>
      options(LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions);
  LLVMPassBuilderOptionsSetLoopVectorization(options.get(), 1);
  LLVMPassBuilderOptionsSetLoopInterleaving(options.get(), 1);
  LLVMPassBuilderOptionsSetSLPVectorization(options.get(), 1);
  llvm::Error error =
      llvm::unwrap(LLVMRunPasses(llvm::wrap(&module), passes.c_str(),
                                 reinterpret_cast<LLVMTargetMachineRef>(&machine), options.get()));
  if (error) return fail("LLVM's passes failed: {}", llvm::toString(std::move(error)));
  return {};
}

std::string passes_for(const llvm::Module& module, int opt_level) {
  const bool has_matrices = llvm::any_of(module, [](const llvm::Function& function) {
    return function.getName().starts_with("llvm.matrix.");
  });
  return fmt::format("{}default<O{}>", has_matrices ? "function(lower-matrix-intrinsics)," : "",
                     opt_level);
}

std::string c_interface_of(const Abi& abi) { return "_mlir_ciface_" + abi.name; }

Status expose_entry(llvm::Module& module, const Abi& abi) {
  llvm::Function* entry = module.getFunction(abi.name);
  if (entry == nullptr || entry->isDeclaration() ||
      entry->arg_size() != abi.lowered_parameter_count() ||
      entry->getReturnType()->isVoidTy() != abi.results.empty()) {
    return fail(abi.location, "the passes removed '{}' or changed how it is called", abi.name);
  }
  for (llvm::GlobalObject& object : module.global_objects()) {
    if (object.isDeclaration() || object.getName().starts_with("llvm.")) continue;
    const bool is_exposed = &object == entry || object.getName() == c_interface_of(abi);
    object.setLinkage(is_exposed ? llvm::GlobalValue::ExternalLinkage
                                 : llvm::GlobalValue::InternalLinkage);
    object.setComdat(nullptr);
  }
  entry->removeFnAttr(llvm::Attribute::AlwaysInline);
  entry->addFnAttr(llvm::Attribute::NoInline);
  return {};
}

/// A mutable global, before it has an address.
struct Global {
  std::string name;
  ElementType type = ElementType::u8;
  Shape shape;
};

/// As bytes, if its elements are of no type that a tensor has.
Global describe(const llvm::GlobalVariable& variable) {
  Global global{variable.getName().str()};
  llvm::Type* type = variable.getValueType();
  for (; type->isArrayTy(); type = type->getArrayElementType()) {
    global.shape.push_back(static_cast<std::int64_t>(type->getArrayNumElements()));
  }
  const std::string bits = std::to_string(type->getScalarSizeInBits());
  std::optional<ElementType> element;
  if (type->isIntegerTy()) element = parse_element_type("i" + bits);
  if (type->isFloatingPointTy())
    element = parse_element_type((type->isBFloatTy() ? "bf" : "f") + bits);
  if (element) {
    global.type = *element;
  } else {
    global.shape = {static_cast<std::int64_t>(
        variable.getDataLayout().getTypeAllocSize(variable.getValueType()))};
  }
  return global;
}

/// Lets the host find the module's mutable globals. Those of OpenMP are not among them.
std::vector<Global> expose_globals(llvm::Module& code, mlir::ModuleOp module) {
  std::vector<Global> globals;
  for (auto declared : module.getOps<mlir::LLVM::GlobalOp>()) {
    llvm::GlobalVariable* variable = code.getNamedGlobal(declared.getName());
    if (variable == nullptr || variable->isConstant() || variable->isDeclaration() ||
        variable->isThreadLocal() || variable->getName().starts_with("llvm.")) {
      continue;
    }
    variable->setLinkage(llvm::GlobalValue::ExternalLinkage);
    globals.push_back(describe(*variable));
  }
  return globals;
}

Status locate(const std::vector<Global>& globals, const std::vector<LargeGlobal>& emptied,
              const mlir::ExecutionEngine& engine, MachineCode& code) {
  for (const auto& [name, type, shape] : globals) {
    auto address = engine.lookup(name);
    if (!address) return fail("{}", llvm::toString(address.takeError()));
    if (name == checking_variable) {
      code.is_checking = static_cast<bool*>(*address);
      continue;
    }
    if (const auto large = std::ranges::find(emptied, name, &LargeGlobal::name);
        large != emptied.end()) {
      large->write_to(static_cast<std::byte*>(*address));
      if (large->is_constant) continue;
    }
    const std::span bytes(static_cast<std::byte*>(*address), TRY(byte_size(type, shape)));
    code.variables.push_back({{name, TRY(Tensor::copy_of(type, shape, bytes))}, bytes});
  }
  return {};
}

/// Gives an external function a body, and a name that LLVM does not take for the C library's.
llvm::BasicBlock* define(llvm::Function& function) {
  function.setName("wattlab." + function.getName());
  function.setLinkage(llvm::GlobalValue::InternalLinkage);
  function.setAttributes({});
  return llvm::BasicBlock::Create(function.getContext(), "", &function);
}

void install_hooks(llvm::Module& module, Runtime& runtime) {
  // The system's realloc would move a block behind the runtime's back.
  const bool owns_memory = module.getFunction("realloc") == nullptr;
  for (const Runtime::Hook& hook : Runtime::hooks()) {
    llvm::Function* function = module.getFunction(hook.name);
    if (function == nullptr || !function->isDeclaration()) continue;
    if (!owns_memory && hook.manages_memory) continue;
    llvm::IRBuilder<> builder(define(*function));
    const auto constant = [&](const void* address) {
      return builder.CreateIntToPtr(builder.getInt64(reinterpret_cast<std::uintptr_t>(address)),
                                    builder.getPtrTy());
    };
    llvm::SmallVector<llvm::Value*> arguments{constant(&runtime)};
    llvm::SmallVector<llvm::Type*> types{builder.getPtrTy()};
    for (llvm::Value& argument : function->args()) {
      const bool is_size = argument.getType()->isIntegerTy();
      arguments.push_back(is_size ? builder.CreateZExt(&argument, builder.getInt64Ty())
                                  : &argument);
      types.push_back(arguments.back()->getType());
    }
    auto* type = llvm::FunctionType::get(function->getReturnType(), types, false);
    llvm::Value* result = builder.CreateCall(type, constant(hook.function), arguments);
    builder.CreateRet(type->getReturnType()->isVoidTy() ? nullptr : result);
  }
}

bool is_hooked(llvm::StringRef name) {
  return std::ranges::any_of(Runtime::hooks(), [&](const Runtime::Hook& hook) {
    return name == llvm::StringRef(hook.name);
  });
}

Result<HostFunctions> resolve(llvm::Module& code, mlir::ModuleOp module, Symbols& symbols,
                              const Messages& messages) {
  HostFunctions found;
  for (const llvm::GlobalObject& object : code.global_objects()) {
    const std::string name = object.getName().str();
    if (!object.isDeclaration() || object.use_empty() || name.starts_with("llvm.") ||
        is_hooked(name)) {
      continue;
    }
    if (void* address = symbols.find(name)) {
      found.emplace(name, address);
      continue;
    }
    mlir::Operation* declaration = module.lookupSymbol(name);
    return fail(messages.place(declaration != nullptr ? declaration->getLoc() : module.getLoc()),
                "no library has the external function '{}'; name one with --library", name);
  }
  return found;
}

std::string emit(llvm::Module& module, llvm::TargetMachine& machine, llvm::CodeGenFileType type) {
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::legacy::PassManager passes;
  if (!machine.addPassesToEmitFile(passes, stream, nullptr, type)) passes.run(module);
  return std::string(bytes);
}

/// Leaves a module that needs nothing of Wattlab and exports only the C interface.
void prepare_for_linking(llvm::Module& module, const Abi& abi) {
  if (module.getFunction(c_interface_of(abi)) != nullptr) {
    module.getFunction(abi.name)->setLinkage(llvm::GlobalValue::InternalLinkage);
  }
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (variable.isDeclaration() || variable.getName().starts_with("llvm.")) continue;
    variable.setLinkage(llvm::GlobalValue::InternalLinkage);
  }
  if (llvm::Function* handler = module.getFunction(failed_check_function)) {
    llvm::IRBuilder<> builder(define(*handler));
    builder.CreateCall(module.getOrInsertFunction("abort", builder.getVoidTy()));
    builder.CreateUnreachable();
  }
}

/// Constants this large are named in a listing but not spelled out.
void drop_large_constants(llvm::Module& module) {
  constexpr std::uint64_t max_listed_bytes = 4096;
  for (llvm::GlobalVariable& global : module.globals()) {
    if (global.hasInitializer() &&
        module.getDataLayout().getTypeAllocSize(global.getValueType()) > max_listed_bytes) {
      global.setInitializer(nullptr);
      global.setLinkage(llvm::GlobalValue::ExternalLinkage);
    }
  }
}

struct Extras {
  std::string bitcode;
  Abi abi;
  int opt_level = 0;
  bool listings = false;
  /// Empty if no object file is wanted.
  std::string header;

  Report operator()() const {
    Report report;
    llvm::LLVMContext context;
    const auto read = [&] {
      return llvm::cantFail(llvm::parseBitcodeFile({bitcode, abi.name}, context));
    };
    const auto machine = target_machine(opt_level, Use::linking);
    if (!machine) return {.diagnostics = machine.error().diagnostics};
    if (listings) {
      const auto module = read();
      drop_large_constants(*module);
      report.listings.push_back(list_llvm_ir(*module));
      report.listings.push_back(
          list_assembly(emit(*module, **machine, llvm::CodeGenFileType::AssemblyFile)));
    }
    if (!header.empty()) {
      const auto module = read();
      llvm::StripDebugInfo(*module);
      prepare_for_linking(*module, abi);
      report.files.push_back(
          {abi.name + ".o", emit(*module, **machine, llvm::CodeGenFileType::ObjectFile)});
      report.files.push_back({abi.name + ".h", header});
    }
    return report;
  }
};

/// Starts on the listings and the object file, which cost as much again as the kernel's own code.
std::future<Report> start_extras(const llvm::Module& module, const EngineRequest& request,
                                 const Symbols& symbols) {
  const MlirOptions& options = request.options.mlir;
  Extras extras{.abi = request.abi,
                .opt_level = options.opt_level,
                .listings = request.options.listings || options.trace_passes};
  if (options.object_file) extras.header = c_header(request.abi, symbols.linked());
  if (!extras.listings && !options.object_file) return {};
  llvm::raw_string_ostream stream(extras.bitcode);
  llvm::WriteBitcodeToFile(module, stream);
  return std::async(std::launch::async, std::move(extras));
}

/// The engine goes first, since its code may still call the libraries.
struct Loaded {
  Symbols symbols;
  std::unique_ptr<mlir::ExecutionEngine> engine;
};

void register_symbols(mlir::ExecutionEngine& engine, const HostFunctions& symbols) {
  engine.registerSymbols([&](llvm::orc::MangleAndInterner intern) {
    llvm::orc::SymbolMap map;
    for (const auto& [name, address] : symbols) {
      map[intern(name)] = {llvm::orc::ExecutorAddr::fromPtr(address),
                           llvm::JITSymbolFlags::Exported};
    }
    return map;
  });
}

}  // namespace

Machine host_machine(int threads) {
  const auto machine = target_machine(0, Use::jit);
  if (!machine) return {.threads = threads};
  const llvm::Triple& triple = (*machine)->getTargetTriple();
  const auto has = [&](llvm::StringRef feature) {
    return triple.isX86() && (*machine)->getMCSubtargetInfo()->checkFeatures(feature);
  };
  if (has("+avx512f")) return {64, 32, threads};
  if (has("+avx")) return {32, 16, threads};
  return {16, triple.isAArch64() ? 32 : 16, threads};
}

Result<Listing> emit_ptx(mlir::Operation* kernels, int architecture, Messages& messages) {
  carry_lines_to_llvm(kernels->getParentOfType<mlir::ModuleOp>(), messages);
  llvm::LLVMContext context;
  const auto translated = mlir::translateModuleToLLVMIR(kernels, context, "kernels");
  if (!translated) return messages.failure("the grid kernels do not translate to LLVM IR");
  const auto machine = ptx_machine(architecture);
  mlir::ExecutionEngine::setupTargetTripleAndDataLayout(translated.get(), machine.get());
  TRY(optimize(*translated, *machine, "default<O3>"));
  return list_ptx(emit(*translated, *machine, llvm::CodeGenFileType::AssemblyFile));
}

Result<MachineCode> load(mlir::ModuleOp module, Messages& messages, EngineRequest request) {
  const Abi& abi = request.abi;
  const MlirOptions& options = request.options.mlir;
  // A launch of few steps is shorter than its compile. The first level still keeps the allocas of
  // loops off the stack.
  const auto steps = request.options.sanitize ? request.options.step_limit : std::nullopt;
  const int opt_level = steps ? std::min(options.opt_level, 1) : options.opt_level;
  auto machine = TRY(target_machine(steps ? 0 : opt_level, Use::jit));
  auto loaded = std::make_shared<Loaded>();
  loaded->symbols = TRY(Symbols::open(std::move(request.host_functions), options.libraries));
  MachineCode code{.runtime = std::make_unique<Runtime>(std::move(request.checks), steps),
                   .owner = loaded};

  if (module.lookupSymbol(task_function) != nullptr) {
    void* start = loaded->symbols.find(std::string(task_function));
    if (request.threads > 1) code.runtime->start_elsewhere = reinterpret_cast<TaskStarter>(start);
  }
  if (options.trace_passes) carry_lines_to_llvm(module, messages);

  std::vector<LargeGlobal> emptied;
  if (!options.object_file) emptied = empty_large_globals(module);

  HostFunctions externals;
  std::vector<Global> globals;
  llvm::TargetMachine& target = *machine;
  const auto translate = [&](llvm::LLVMContext& context) -> Result<std::unique_ptr<llvm::Module>> {
    auto translated = mlir::translateModuleToLLVMIR(module, context, abi.name);
    if (!translated) return messages.failure("the module does not translate to LLVM IR");
    mlir::ExecutionEngine::setupTargetTripleAndDataLayout(translated.get(), &target);
    TRY(expose_entry(*translated, abi));
    globals = expose_globals(*translated, module);
    TRY(optimize(*translated, target, passes_for(*translated, opt_level)));
    externals = TRY(resolve(*translated, module, loaded->symbols, messages));
    code.extras = start_extras(*translated, request, loaded->symbols);
    llvm::StripDebugInfo(*translated);
    install_hooks(*translated, *code.runtime);
    return translated;
  };
  Status translation;
  const auto build = [&](mlir::Operation*, llvm::LLVMContext& context) {
    auto translated = translate(context);
    if (!translated) translation = Failed(translated.error());
    return std::move(translated).value_or(nullptr);
  };

  mlir::ExecutionEngineOptions settings;
  settings.llvmModuleBuilder = build;
  settings.enableGDBNotificationListener = false;
  settings.enablePerfNotificationListener = false;
  auto engine = mlir::ExecutionEngine::create(module, settings, std::move(machine));
  if (!engine) {
    const std::string reason = llvm::toString(engine.takeError());
    TRY(translation);
    return fail(abi.location, "{}", reason);
  }
  loaded->engine = std::move(*engine);
  for (const char* name : late_symbols) {
    if (void* address = loaded->symbols.find(name)) externals.emplace(name, address);
  }
  register_symbols(*loaded->engine, externals);
  auto function = loaded->engine->lookupPacked(abi.name);
  if (!function) return fail(abi.location, "{}", llvm::toString(function.takeError()));
#if LLVM_VERSION_MAJOR >= 22  // Before that, creating the engine runs the global constructors.
  loaded->engine->initialize();
#endif
  code.function = *function;
  TRY(at(abi.location, locate(globals, emptied, *loaded->engine, code)));
  return code;
}

}  // namespace wattlab::jit
