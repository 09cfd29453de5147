#include "core/jit/mlir/compiler.h"

#include "core/base/host.h"
#include "core/jit/mlir/engine.h"
#include "core/jit/mlir/entries.h"
#include "core/jit/mlir/gpu/gpu.h"
#include "core/jit/mlir/grid.h"
#include "core/jit/mlir/host/code_cache.h"
#include "core/jit/mlir/listings.h"
#include "core/jit/mlir/memory/data_flow.h"
#include "core/jit/mlir/memory/overruns.h"
#include "core/jit/mlir/memory/poison.h"
#include "core/jit/mlir/parse.h"
#include "core/jit/mlir/pipeline.h"
#include "core/jit/mlir/sizes.h"

namespace wattlab::jit {
namespace {

/// A context never frees a type or a constant, so it is replaced after this much work.
constexpr std::size_t context_budget = std::size_t{16} << 20;
constexpr std::size_t cost_of_a_use = std::size_t{64} << 10;

constexpr std::string_view no_grid_work =
    "there is nothing here for a GPU, which runs gpu.func, gpu.launch, linalg operations and "
    "parallel loops";

/// Large enough to start the threads.
constexpr std::string_view warm_up_text = R"(
func.func @main() -> tensor<262144xf32> {
  %one = arith.constant 1.0 : f32
  %space = tensor.empty() : tensor<262144xf32>
  %ones = linalg.fill ins(%one : f32) outs(%space : tensor<262144xf32>) -> tensor<262144xf32>
  return %ones : tensor<262144xf32>
})";

Status check(const MlirOptions& options) {
  if (options.opt_level < 0 || options.opt_level > 3) {
    return fail("the optimization level is {}; it must be 0 to 3", options.opt_level);
  }
  if (options.index_bits != 32 && options.index_bits != 64) {
    return fail("the index width is {}; it must be 32 or 64", options.index_bits);
  }
  return {};
}

Status check_for_grids(const MlirOptions& options, const Location& location) {
  if (!options.object_file && options.index_bits == 64) return {};
  return fail(location, "grid kernels cannot be saved as an object file or have a 32-bit index");
}

int thread_count(const CompileOptions& options) {
  const int wanted = options.threads > 0 ? options.threads : core_count();
  return wanted > 1 && !options.sanitize && load_thread_library() ? wanted : 1;
}

/// Applies the user's schedule, and gives up the tuning that it or grid kernels rule out.
Status schedule(Passes& passes, Plan& plan, const MlirOptions& options) {
  plan.schedule = apply_schedule(passes, options);
  if (plan.schedule || passes.has("gpu.")) plan.tuned = false;
  return passes.status();
}

void lower_to_memrefs(Passes& passes, const Plan& plan) {
  if (plan.tuned) fuse_elementwise(passes);
  if (plan.tuned && plan.gpu) prepare_for_grids(passes);
  bufferize(passes);
}

/// Takes linalg operations to loops, on the host or in grid kernels.
void lower_linalg(Passes& passes, const Plan& plan) {
  if (plan.gpu) {
    if (plan.tuned) tune_grids(passes, *plan.gpu);
    linalg_to_grids(passes);
    if (plan.tuned) loops_to_grids(passes);
  } else if (plan.tuned) {
    tune_loops(passes, host_machine(plan.threads));
  }
  lower_to_loops(passes);
}

std::string note_on_host_work(const GridProgram& program) {
  if (program.host_work.empty()) return "";
  std::string note =
      "// This PTX is only part of the work. That of these lines stays on the host:\n";
  for (const Location& line : program.host_work) {
    std::string place = to_string(Location{line.file, {line.position.line}});
    std::ranges::replace(place, '\n', ' ');
    note += fmt::format("//   {}\n", place);
  }
  return note;
}

/// One try at compiling an entry.
class Compilation {
 public:
  Compilation(mlir::MLIRContext& context, const Source& source, const CompileRequest& request,
              const GridDevice& device)
      : context_(context),
        source_(source),
        request_(request),
        device_(device),
        messages_(context, source.path) {}

  Result<std::unique_ptr<Kernel>> run(Plan plan, const HostFunctions& host_functions,
                                      CodeCache& cache) {
    const CompileOptions& options = request_.options;
    const OwnedModule module =
        TRY((plan.checks_memory ? parse_kernel : parse)(source_, context_, messages_));
    Abi abi = TRY(prepare_entry(*module));
    plan.entry = abi.name;
    Passes passes(*module, messages_, options.mlir.trace_passes ? &report_.listings : nullptr);
    if (options.mlir.trace_passes) passes.apply("input", [](mlir::ModuleOp) {});
    TRY(schedule(passes, plan, options.mlir));
    if (passes.has("gpu.") || plan.gpu) plan.threads = 1;
    // The sanitizer then checks the very PTX that runs without it.
    if (plan.gpu && plan.tuned && !(plan.checks_memory && indexes_by_hand(*module))) {
      plan.sanitize = false;
    }

    lower_to_linalg(passes, plan);
    // TOSA, and arithmetic on dynamic tensors, tell their sizes and work only once they are linalg.
    if (passes.ok()) TRY(check_sizes(*module, abi.name, request_.arguments, messages_));
    may_retry_ = plan.tuned || plan.threads > 1;
    if (passes.ok() && report_.facts.size() < 2) count(*module);
    lower_to_memrefs(passes, plan);
    auto entry = std::make_shared<CompiledEntry>();
    if (plan.checks_memory && passes.ok()) check_memory(passes, plan, *entry);
    lower_linalg(passes, plan);
    if (options.listings && passes.ok())
      report_.listings.push_back(list_mlir("MLIR", *module, messages_));
    GridProgram grids;
    if (passes.has("gpu.")) grids = TRY(split_off_grids(passes, std::array{abi.signature()}));
    grids.ptx.path = source_.path + ".ptx";
    Diagnostics checks = lower_to_llvm(passes, plan);
    TRY(passes.status());
    may_retry_ = false;

    auto grid_module = TRY(load_grids(grids, abi, plan));
    entry->code = TRY(
        load(*module, messages_, {abi, options, std::move(checks), host_functions, plan.threads}));
    if (options.mlir.trace_passes) {
      if (!passes.has("omp.") && module.get().lookupSymbol(task_function) == nullptr)
        plan.threads = 1;
      report_.listings.push_back(
          describe_pipeline(plan, options.mlir, report_.untuned, !grids.sites.empty()));
    }
    report_.append({.diagnostics = messages_.take(), .emulated = grid_module && !device_.is_gpu});
    entry->abi = std::move(abi);
    entry->report = std::move(report_);
    if (grid_module) {
      // The device's copies are known by the host's addresses, which dropping a guard would move.
      if (grids.only_launches) entry->guard = Guard::none;
      return make_grid_kernel(std::move(entry), std::move(grids), std::move(grid_module), request_,
                              device_);
    }
    if (auto key = CodeCache::key_for(source_, request_)) cache.keep(std::move(*key), entry);
    return std::make_unique<HostKernel>(std::move(entry));
  }

  void mark_untuned(const std::string& reason) {
    report_.untuned = true;
    report_.diagnostics.push_back(
        {source_.at({}), Severity::warning,
         "this runs untuned and on one thread, because the default pipeline said: " + reason});
  }

  /// True if the failure may have come from tuning or threads and not from the source.
  bool may_retry() const { return may_retry_; }

 private:
  Result<Abi> prepare_entry(mlir::ModuleOp module) {
    const MlirOptions& options = request_.options.mlir;
    const mlir::FunctionOpInterface entry = TRY(find_entry(module, request_.entry.name, messages_));
    Abi abi = TRY(abi_of(entry, source_, messages_));
    abi.index_bits = options.index_bits;
    for (auto&& [slot, named] : llvm::zip(abi.results, request_.entry.results)) {
      slot.parameter.name = named.name;
    }
    if (entry->getName().getStringRef() == "gpu.func") {
      abi.name = add_launcher(
          entry, request_.launches.empty() ? LaunchShape() : request_.launches.front().shape);
    }
    if (options.object_file) {
      entry->setAttr("llvm.emit_c_interface", mlir::UnitAttr::get(&context_));
    }
    // Before the user's schedule, whose tiles would hide a disagreement.
    TRY(check_sizes(module, abi.name, request_.arguments, messages_));
    count(module);
    return abi;
  }

  void check_memory(Passes& passes, Plan& plan, CompiledEntry& entry) const {
    entry.dependences = find_dependences(passes.module(), plan.entry);
    entry.guard = guard_for(passes.module());
    passes.apply("wattlab-poison-allocations", poison_allocations);
    if (entry.guard == Guard::none) return;
    // An object file allocates without the runtime, and upstream aligns what `malloc` gives in the
    // width of an index.
    const bool is_linked = request_.options.mlir.object_file;
    plan.exact_allocations = !is_linked && plan.index_bits == 64;
    if (!plan.exact_allocations) entry.guard = Guard::aligned;
    if (is_linked) return;
    passes.apply("wattlab-guard-allocations", [&](mlir::ModuleOp module) {
      guard_allocas(module);
      if (plan.exact_allocations) leave_alignment_to_runtime(module, entry.guard);
    });
  }

  void count(mlir::ModuleOp module) {
    if (const auto entry = find_entry(module, request_.entry.name, messages_)) {
      std::vector<Fact> facts = count_work(*entry, request_.arguments);
      if (!facts.empty()) report_.facts = std::move(facts);
    }
  }

  /// Null if the host does all the work.
  Result<std::unique_ptr<LoadedModule>> load_grids(const GridProgram& grids, const Abi& abi,
                                                   const Plan& plan) {
    const CompileOptions& options = request_.options;
    if (grids.sites.empty()) {
      // A model may have nothing to compute.
      if (!plan.gpu || !plan.checks_memory) return nullptr;
      return fail(abi.location, "{}; {}", no_grid_work,
                  device_.is_gpu ? "use --device cpu" : "leave out --target gpu");
    }
    const Location& first = grids.sites.front().location;
    if (!device_.load) return fail(first, "there is no device here for grid kernels");
    TRY(check_for_grids(options.mlir, first));
    if (options.listings || options.mlir.trace_passes) {
      report_.listings.push_back(
          {.title = "PTX", .text = grids.ptx.text, .source_lines = grids.source_lines});
    }
    auto module = device_.load(grids.ptx);
    if (!module) module.error().diagnostics = placed_in_source(module.error().diagnostics, first);
    return module;
  }

  mlir::MLIRContext& context_;
  const Source& source_;
  const CompileRequest& request_;
  const GridDevice& device_;
  Messages messages_;
  Report report_;
  bool may_retry_ = false;
};

}  // namespace

struct MlirCompiler::State {
  mlir::MLIRContext& context_for(const Source& source) {
    if (!context || spent > context_budget) {
      context = make_context();
      spent = 0;
    }
    spent += cost_of_a_use + source.text.size();
    return *context;
  }

  std::unique_ptr<mlir::MLIRContext> context;
  std::size_t spent = 0;
  HostFunctions host_functions;
  CodeCache cache;
};

MlirCompiler::MlirCompiler() : state_(std::make_unique<State>()) {}
MlirCompiler::~MlirCompiler() = default;

void MlirCompiler::warm_up() {
  if (state_->context) return;
  const auto kernel = compile({.text = std::string(warm_up_text)}, {.entry = {.name = "main"}});
  if (kernel && (*kernel)->bind({})) (void)(*kernel)->launch(1);
}

void MlirCompiler::define(const std::string& name, void* address) {
  state_->host_functions[name] = address;
  state_->cache.clear();
}

Result<Description> MlirCompiler::describe(const Source& source) {
  mlir::MLIRContext& context = state_->context_for(source);
  Messages messages(context, source.path);
  const OwnedModule module = TRY(parse_kernel(source, context, messages));
  return describe_entries(*module, source, messages);
}

Result<std::unique_ptr<Kernel>> MlirCompiler::compile(const Source& source,
                                                      const CompileRequest& request,
                                                      const GridDevice& device) {
  return compile(source, request, device, true);
}

Result<std::unique_ptr<Kernel>> MlirCompiler::compile_generated(const Source& source,
                                                                const CompileRequest& request,
                                                                const GridDevice& device) {
  return compile(source, request, device, false);
}

Result<std::unique_ptr<Kernel>> MlirCompiler::compile(const Source& source,
                                                      const CompileRequest& request,
                                                      const GridDevice& device,
                                                      bool checks_memory) {
  const CompileOptions& options = request.options;
  TRY(check(options.mlir));
  const bool for_gpu = device.is_gpu || options.mlir.target == Target::gpu;
  if (const auto key = CodeCache::key_for(source, request); key && !for_gpu) {
    if (auto entry = state_->cache.find(*key))
      return std::make_unique<HostKernel>(std::move(entry));
  }
  mlir::MLIRContext& context = state_->context_for(source);
  Plan plan{.tuned = options.mlir.opt_level >= 2 && (for_gpu || !options.sanitize),
            .sanitize = options.sanitize,
            .limits_steps = options.sanitize && options.step_limit,
            .checks_memory = checks_memory,
            .threads = thread_count(options),
            .index_bits = options.mlir.index_bits};
  if (for_gpu) plan.gpu = device.architecture;
  std::string reason;
  {
    Compilation first(context, source, request, device);
    auto kernel = first.run(plan, state_->host_functions, state_->cache);
    if (kernel || !first.may_retry()) return kernel;
    reason = kernel.error().message();
  }
  plan.tuned = false;
  plan.threads = 1;
  Compilation second(context, source, request, device);
  second.mark_untuned(reason);
  return second.run(plan, state_->host_functions, state_->cache);
}

Result<std::string> MlirCompiler::generate_ptx(const Source& source, const MlirOptions& options) {
  TRY(check(options));
  TRY(check_for_grids(options, source.at({})));
  mlir::MLIRContext& context = state_->context_for(source);
  Messages messages(context, source.path);
  const OwnedModule module = TRY(parse_kernel(source, context, messages));
  Passes passes(*module, messages, nullptr);
  Plan plan{.tuned = options.opt_level >= 2, .gpu = ampere};
  const auto entries = describe_entries(*module, source, messages).value_or(Description()).entries;
  TRY(schedule(passes, plan, options));
  lower_to_linalg(passes, plan);
  lower_to_memrefs(passes, plan);
  lower_linalg(passes, plan);
  TRY(passes.status());
  if (!passes.has("gpu.")) return fail(source.at({}), "{}", no_grid_work);
  const GridProgram program = TRY(split_off_grids(passes, entries));
  LaunchPlan launches;
  for (const LaunchSite& site : program.sites) launches.kernels.push_back(site.plan);
  return note_on_host_work(program) + as_comment(launches) + program.ptx.text;
}

}  // namespace wattlab::jit
