#include "core/backend/cuda/cuda_module.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "core/backend/cuda/assembler.h"
#include "core/backend/cuda/guarded_memory.h"
#include "core/backend/cuda/launcher.h"
#include "core/backend/cuda/resources.h"
#include "core/backend/cuda/tensor_map.h"
#include "core/backend/cuda/toolkit.h"
#include "core/ptx/launch.h"

namespace wattlab::cuda {
namespace {

constexpr std::size_t log_bytes = std::size_t{1} << 18;
/// A kernel has to opt in to more.
constexpr std::size_t usual_shared_bytes = std::size_t{48} << 10;
constexpr std::uint64_t usual_cluster_blocks = 8;
constexpr Seconds assembly_limit{3};

class CudaModule final : public LoadedModule {
 public:
  CudaModule(std::shared_ptr<Context> context, Source source,
             std::shared_ptr<const ptx::Module> syntax, const CompileOptions& options)
      : context_(std::move(context)),
        driver_(context_->driver),
        source_(std::move(source)),
        syntax_(std::move(syntax)),
        listings_(options.listings),
        resources_(options.resources),
        module_(nullptr, driver_.module_unload),
        memory_(*context_) {}
  CudaModule(const CudaModule&) = delete;
  CudaModule& operator=(const CudaModule&) = delete;

  ~CudaModule() override { static_cast<void>(context_->enter()); }

  Status compile() {
    TRY(context_->enter());
    std::string info(log_bytes, '\0');
    std::string errors(log_bytes, '\0');
    const auto number = [](std::uintptr_t value) { return reinterpret_cast<void*>(value); };
    std::array options{JitOption::info_log, JitOption::info_log_size, JitOption::error_log,
                       JitOption::error_log_size, JitOption::verbose};
    std::array<void*, options.size()> values{info.data(), number(log_bytes - 1), errors.data(),
                                             number(log_bytes - 1), number(1)};
    ModuleHandle handle = nullptr;
    const Code code = driver_.module_load(&handle, ascii_only(source_.text).c_str(), options.size(),
                                          options.data(), values.data());
    log_ = fmt::format("{}\n{}", errors.c_str(), info.c_str());
    if (code != Code::success) {
      Diagnostics found = read_assembler_log(log_, source_.path);
      if (has_errors(found)) return failed(std::move(found));
      if (code != Code::invalid_ptx && code != Code::unsupported_ptx_version) {
        return context_->check(code, "load the PTX");
      }
      return fail(source_.at({}), "the driver refuses this PTX: {} {}", driver_.explain(code),
                  errors.c_str());
    }
    module_.reset(handle);
    launcher_ = TRY(Launcher::create(*context_));
    return {};
  }

  Result<DeviceRange> allocate(std::size_t size, std::string_view name) override {
    TRY(context_->enter());
    return memory_.allocate(size, name);
  }

  Result<DeviceRange> find_variable(std::string_view name) override {
    TRY(context_->enter());
    DeviceRange range;
    const Code code = driver_.module_global(&range.address, &range.size, module_.get(),
                                            std::string(name).c_str());
    if (code == Code::not_found) {
      return fail(source_.at({}), "the module has no .global or .const variable named '{}'", name);
    }
    TRY(context_->check(code, "find a variable"));
    return range;
  }

  Status write(std::uint64_t address, std::span<const std::byte> bytes) override {
    TRY(context_->enter());
    return context_->check(driver_.upload(address, bytes.data(), bytes.size()), "copy to the GPU");
  }

  Status read(std::uint64_t address, std::span<std::byte> bytes) override {
    TRY(context_->enter());
    return context_->check(driver_.download(bytes.data(), address, bytes.size()),
                           "copy from the GPU");
  }

  Result<TensorMapBytes> encode(const TensorMap& map, const Tensor& buffer,
                                std::uint64_t address) override {
    return encode_tensor_map(*context_, map, buffer, address);
  }

  Status prepare(std::string_view entry, const LaunchShape& shape) override {
    TRY(context_->enter());
    const auto known = std::ranges::find_if(ready_, [&](const Prepared& one) {
      return one.entry == entry && one.shape.block == shape.block &&
             one.shape.shared_bytes == shape.shared_bytes && one.shape.cluster == shape.cluster;
    });
    prepared_ = known == ready_.end() ? std::nullopt : std::optional(*known);
    if (prepared_) return {};
    const ptx::Function* function = syntax_->find_function(entry);
    const Location place = source_.at(function == nullptr ? Position{} : function->position);
    prepared_ = TRY(at(place, make_ready(std::string(entry), shape)));
    prepared_->place = place;
    ready_.push_back(*prepared_);
    return {};
  }

  Result<Seconds> launch(std::string_view entry, const LaunchShape& shape,
                         const ParameterBytes& parameters, int count) override {
    const EntryCall call{std::string(entry), shape, parameters};
    return launch_in_turn({&call, 1}, count);
  }

  Result<Seconds> launch_in_turn(std::span<const EntryCall> calls, int count) override {
    std::vector<Launcher::Launch> launches;
    bool is_new = false;
    for (const auto& [entry, shape, parameters] : calls) {
      TRY(prepare(entry, shape));
      launches.push_back({prepared_->function, shape.grid, shape.block,
                          static_cast<unsigned>(shape.shared_bytes), parameters, prepared_->cluster,
                          prepared_->is_cooperative});
      is_new |=
          checked_.emplace(entry, shape.grid.volume() * shape.block.volume(), parameters).second;
    }
    const Seconds time = TRY(at(prepared_->place, launcher_->run(std::move(launches), count)));
    // Repeats of a launch are the timed ones, and nothing may come between them.
    if (is_new) TRY(at(prepared_->place, memory_.check()));
    return time;
  }

  Report report() override {
    Report report{.diagnostics = read_assembler_log(log_, source_.path)};
    if (!prepared_) return report;
    const auto& [entry, shape, function, resources, occupancy, place, cluster, is_cooperative] =
        *prepared_;
    const std::string origin = "the driver";
    report.facts = facts_of(resources, shape.shared_bytes, origin);
    report.facts.push_back(
        occupancy_fact(occupancy, static_cast<int>(shape.block.volume()), origin));
    if (!listings_ && !resources_) return report;

    // The driver shows no machine code, and logs no spills for what it has in its cache.
    Report assembled = assemble(
        source_, *syntax_, {entry, shape, listings_, assembly_limit, context_->gpu.architecture});
    report.listings = std::move(assembled.listings);
    for (Fact& fact : assembled.facts) {
      if (std::ranges::find(report.facts, fact.key, &Fact::key) == report.facts.end()) {
        report.facts.push_back(std::move(fact));
      }
    }
    return report;
  }

 private:
  struct Prepared {
    std::string entry;
    LaunchShape shape;
    FunctionHandle function = nullptr;
    Resources resources;
    double occupancy = 0;
    Location place;
    /// As for Launcher::Launch.
    std::optional<Dim3> cluster;
    bool is_cooperative = false;
  };

  Status allow_cooperation(Prepared& prepared) {
    const Gpu& gpu = context_->gpu;
    const ptx::Function& entry = *syntax_->find_function(prepared.entry);
    const std::uint64_t blocks =
        ptx::as_launched(entry, prepared.shape).cluster.value_or(Dim3{}).volume();
    if (blocks > 1 && gpu.architecture < 90) {
      return fail("clusters need sm_90 or newer, but {} ({}) is sm_{}", gpu.id, gpu.name,
                  gpu.architecture);
    }
    if (entry.tuning("reqnctapercluster") == nullptr && gpu.architecture >= 90) {
      prepared.cluster = prepared.shape.cluster;
    }
    prepared.is_cooperative = ptx::needs_cooperative_launch(*syntax_, entry);
    if ((prepared.cluster || prepared.is_cooperative) && driver_.launch_with == nullptr) {
      return fail("clusters and cooperative launches need a driver for CUDA 12");
    }
    if (blocks <= usual_cluster_blocks) return {};
    return context_->check(
        driver_.function_set(prepared.function, FunctionAttribute::allows_large_clusters, 1),
        "allow clusters of more than eight blocks");
  }

  Result<int> attribute(FunctionHandle function, FunctionAttribute which) {
    int value = 0;
    TRY(context_->check(driver_.function_attribute(&value, which, function), "query the kernel"));
    return value;
  }

  Result<Resources> resources_of(const std::string& entry, FunctionHandle function) {
    Resources resources = read_resources(log_)[entry];
    resources.registers = TRY(attribute(function, FunctionAttribute::registers));
    resources.shared_bytes = TRY(attribute(function, FunctionAttribute::shared_bytes));
    resources.local_bytes = TRY(attribute(function, FunctionAttribute::local_bytes));
    return resources;
  }

  Result<Prepared> make_ready(const std::string& entry, const LaunchShape& shape) {
    const Gpu& gpu = context_->gpu;
    FunctionHandle function = nullptr;
    TRY(context_->check(driver_.module_function(&function, module_.get(), entry.c_str()),
                        "find the entry " + entry));
    const Resources resources = TRY(resources_of(entry, function));
    const auto most_threads = TRY(attribute(function, FunctionAttribute::most_threads));
    if (shape.block.volume() > static_cast<std::uint64_t>(most_threads)) {
      return fail(
          "a block of {} threads is too large: with {} registers for each, {} has room for {}; use "
          "a "
          "smaller block, or bound the registers with .maxntid or .maxnreg",
          shape.block.volume(), resources.registers, gpu.name, most_threads);
    }
    if (shape.shared_bytes > gpu.most_shared_bytes ||
        resources.shared_bytes + shape.shared_bytes > gpu.most_shared_bytes) {
      return fail(
          "{} static and {} dynamic bytes of shared memory are too many; {} gives a block {}",
          resources.shared_bytes, shape.shared_bytes, gpu.name, gpu.most_shared_bytes);
    }
    // Always the most that fits, so that a smaller launch leaves a larger one's graphs valid.
    if (resources.shared_bytes + shape.shared_bytes > usual_shared_bytes) {
      TRY(context_->check(
          driver_.function_set(function, FunctionAttribute::most_dynamic_shared_bytes,
                               static_cast<int>(gpu.most_shared_bytes - resources.shared_bytes)),
          "reserve shared memory"));
    }
    const auto threads = static_cast<int>(shape.block.volume());
    int blocks = 0;
    TRY(context_->check(driver_.active_blocks(&blocks, function, threads, shape.shared_bytes),
                        "work out the occupancy"));
    const int warps = (threads + 31) / 32;
    Prepared prepared{entry, shape, function, resources,
                      100.0 * blocks * warps * 32 / gpu.threads_per_multiprocessor};
    TRY(allow_cooperation(prepared));
    return prepared;
  }

  std::shared_ptr<Context> context_;
  const Driver& driver_;
  Source source_;
  std::shared_ptr<const ptx::Module> syntax_;
  bool listings_;
  bool resources_;
  std::string log_;
  Owned<ModuleHandle> module_;
  std::optional<Launcher> launcher_;
  GuardedMemory memory_;
  /// The entry, threads and parameters of each launch whose guard zones were checked.
  std::set<std::tuple<std::string, std::uint64_t, ParameterBytes>> checked_;
  std::vector<Prepared> ready_;
  /// The latest of them.
  std::optional<Prepared> prepared_;
};

}  // namespace

Result<std::unique_ptr<LoadedModule>> load_module(std::shared_ptr<Context> context,
                                                  const Source& source,
                                                  std::shared_ptr<const ptx::Module> syntax,
                                                  const CompileOptions& options) {
  auto module =
      std::make_unique<CudaModule>(std::move(context), source, std::move(syntax), options);
  TRY(module->compile());
  return module;
}

}  // namespace wattlab::cuda
