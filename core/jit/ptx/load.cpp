#include "core/jit/ptx/load.h"

#include <algorithm>
#include <bit>
#include <cstdio>

#include "core/base/host.h"
#include "core/jit/copy_buffer.h"
#include "core/jit/ptx/cache.h"
#include "core/jit/ptx/debug/debugger.h"
#include "core/jit/ptx/runtime/builtins.h"
#include "core/jit/ptx/runtime/replay.h"
#include "core/jit/ptx/runtime/sanitizer.h"
#include "core/jit/ptx/runtime/tensor_map.h"
#include "core/kernel/launch_limits.h"
#include "core/ptx/check.h"
#include "core/ptx/launch.h"

namespace wattlab::jit::simt {
namespace {

/// Other compilers of Python do not fix the size of the block.
bool is_from_triton(const ptx::Module& module, std::string_view entry) {
  const auto is_python = [](const ptx::SourceFile& file) { return file.path.ends_with(".py"); };
  return std::ranges::any_of(module.files, is_python) &&
         module.find_function(entry)->tuning("reqntid") != nullptr;
}

/// Code that knows a bound on %ctaid can tell that indices do not wrap. The bound is loose, so
/// that one compile serves many grids.
LaunchShape loosened(LaunchShape shape) {
  for (std::uint32_t* extent : {&shape.grid.x, &shape.grid.y, &shape.grid.z}) {
    *extent = std::bit_ceil(std::max(*extent, 4096U));
  }
  return shape;
}

Result<std::vector<std::byte>> pack(const CompiledEntry& program,
                                    const ParameterBytes& parameters) {
  if (parameters.size() != program.parameters.size()) {
    return fail("the entry has {} parameters, and {} were given", program.parameters.size(),
                parameters.size());
  }
  std::vector<std::byte> packed;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Extent& extent = program.parameters[i];
    if (parameters[i].size() != extent.size) {
      return fail("the parameter '{}' has {} bytes, and {} were given", extent.name, extent.size,
                  parameters[i].size());
    }
    packed.resize(extent.offset);
    packed.insert(packed.end(), parameters[i].begin(), parameters[i].end());
  }
  return packed;
}

class CpuModule final : public LoadedModule {
 public:
  CpuModule(Source source, std::shared_ptr<const ptx::Module> module, CompileOptions options)
      : source_(std::move(source)),
        module_(std::move(module)),
        options_(std::move(options)),
        debugger_(*module_, options_.debug) {}

  Status load() {
    globals_ = TRY(place_globals(*module_, memory_));
    for (const auto& [id, placement] : globals_.placements) {
      const ptx::Symbol& symbol = module_->symbols[id];
      // A function's own variable does not hide the module's.
      if (symbol.function >= 0 && variables_.contains(symbol.name)) continue;
      variables_[symbol.name] = {placement.generic_address(), symbol.variable->size()};
    }
    return {};
  }

  Result<DeviceRange> allocate(std::size_t size, std::string_view name) override {
    return memory_.allocate(size, name);
  }

  Result<DeviceRange> find_variable(std::string_view name) override {
    if (const auto found = variables_.find(name); found != variables_.end()) return found->second;
    return fail("the module has no .global or .const variable named '{}'", name);
  }

  Status write(std::uint64_t address, std::span<const std::byte> bytes) override {
    TRY(memory_.reclaim());
    copy_buffer(bytes, TRY(memory_.bytes(address, bytes.size())));
    // The caller is setting up a fresh run, and no pointer that it writes leads into the heap.
    if (heap_) heap_->reset();
    return {};
  }

  Status read(std::uint64_t address, std::span<std::byte> bytes) override {
    std::ranges::copy(TRY(memory_.bytes(address, bytes.size())), bytes.begin());
    return {};
  }

  Result<Tensor> snapshot(std::uint64_t address, ElementType type, const Shape& shape) override {
    return memory_.lend(address, type, shape);
  }

  Result<TensorMapBytes> encode(const TensorMap& map, const Tensor& buffer,
                                std::uint64_t address) override {
    return encode_tensor_map(map, buffer, address);
  }

  Status prepare(std::string_view name, const LaunchShape& given) override {
    const ptx::Function* entry = module_->find_function(name);
    if (entry == nullptr || !entry->is_entry || !entry->defined) {
      return fail("the module has no entry named '{}'", name);
    }
    shape_ = ptx::as_launched(*entry, given);
    TRY(at(module_->at(entry->position), check_launch_limits(shape_)));
    const LaunchShape loose = loosened(shape_);
    CompileOptions options = options_;
    if (!debugger_.traces()) options.debug = nullptr;
    CodeKey key{std::string(name), loose.grid,       loose.block,       loose.shared_bytes,
                options_.sanitize, options_.profile, options_.listings, debugger_.traces()};
    auto known = std::ranges::find(prepared_, key, &Prepared::key);
    if (known == prepared_.end()) {
      CodeKey shared = key;
      shared.text = source_.text;
      auto code = TRY(cached(std::move(shared), module_,
                             [&] { return compile(*module_, globals_, *entry, loose, options); }));
      known = prepared_.insert(known, {std::move(key), std::move(code)});
    }
    current_ = known->code;
    if (current_->program.uses_heap && !heap_) {
      const DeviceRange range = TRY(allocate(Heap::size, "the heap"));
      heap_.emplace(range, TRY(memory_.bytes(range.address, range.size)).data());
    }
    if (!current_->program.is_cooperative) return {};
    return at(module_->at(entry->position), prepare_cooperation());
  }

  Result<Seconds> launch(std::string_view entry, const LaunchShape& shape,
                         const ParameterBytes& parameters, int count) override {
    TRY(prepare(entry, shape));
    const auto max_steps =
        options_.sanitize || options_.profile ? options_.step_limit : std::nullopt;
    TRY(memory_.reclaim());
    const Launch launch{.program = current_->program,
                        .memory = memory_,
                        .path = source_.path,
                        .shape = shape_,
                        .parameters = TRY(pack(current_->program, parameters)),
                        .heap = heap_ ? &*heap_ : nullptr,
                        .sanitize = options_.sanitize,
                        .profile = options_.profile,
                        .max_steps = max_steps,
                        // A launch that may give up only checks one that has printed in full.
                        .prints = !max_steps,
                        .debugger = &debugger_,
                        .grid_workspace = grid_workspace_.address,
                        .is_from_a_compiler = ptx::is_from_a_compiler(source_.text),
                        .triton_module = is_from_triton(*module_, entry) ? &*module_ : nullptr};
    const int threads = options_.threads > 0 ? options_.threads : core_count();
    Grid grid(launch, debugger_.traces() ? 1 : threads);
    debugger_.start_launch(memory_);
    const Instant start = Clock::now();
    Status status;
    for (int i = 0; i < count && status; ++i) {
      if (heap_) heap_->start_launch();
      status = options_.sanitize ? run_sanitized(launch, grid, crew_) : grid.run(crew_);
    }
    const Seconds time = elapsed_since(start);
    std::fflush(stdout);
    status = debugger_.finish_launch(std::move(status));
    if (options_.sanitize) warnings_ = grid.sanitizer().warnings;
    if (!status) {
      std::ranges::copy(warnings_, std::back_inserter(status.error().diagnostics));
      return Failed(std::move(status.error()));
    }
    if (options_.profile) profile_ = grid.profile().report();
    return time;
  }

  Report report() override {
    Report report = profile_;
    report.emulated = true;
    report.stopped = debugger_.stopped();
    report.diagnostics.insert(report.diagnostics.begin(), warnings_.begin(), warnings_.end());
    if (current_ != nullptr && options_.listings) {
      report.listings.push_back({"LLVM IR", current_->llvm_ir});
    }
    return report;
  }

 private:
  Status prepare_cooperation() {
    if (const std::uint64_t most = max_resident_blocks(shape_); shape_.grid.volume() > most) {
      return fail(
          "a kernel that syncs its grid needs all blocks to run at once, and cpu has room "
          "for {} of this size, not {}",
          most, shape_.grid.volume());
    }
    // A size and a counter, as cooperative_groups/details/driver_abi.h declares them.
    constexpr std::size_t bytes = 8;
    if (grid_workspace_.size == 0) grid_workspace_ = TRY(allocate(bytes, "the grid's barrier"));
    std::ranges::fill(TRY(memory_.bytes(grid_workspace_.address, bytes)), std::byte{0});
    return {};
  }

  Source source_;
  std::shared_ptr<const ptx::Module> module_;
  CompileOptions options_;
  Debugger debugger_;
  DeviceMemory memory_;
  Globals globals_;
  std::map<std::string_view, DeviceRange> variables_;
  std::optional<Heap> heap_;
  /// The process's cache is too small for all the kernels of a model.
  struct Prepared {
    CodeKey key;
    std::shared_ptr<const Compiled> code;
  };
  std::vector<Prepared> prepared_;
  std::shared_ptr<const Compiled> current_;
  /// What the entry was last prepared for.
  LaunchShape shape_;
  DeviceRange grid_workspace_;
  Report profile_;
  Diagnostics warnings_;
  Crew crew_;
};

}  // namespace
}  // namespace wattlab::jit::simt

namespace wattlab::jit {

Result<std::unique_ptr<LoadedModule>> load_ptx(const Source& source,
                                               std::shared_ptr<const ptx::Module> module,
                                               const CompileOptions& options) {
  if (module->address_size == 32) {
    return fail(source.at(module->target_position), "cpu needs .address_size 64");
  }
  auto loaded = std::make_unique<simt::CpuModule>(source, std::move(module), options);
  TRY(loaded->load());
  return loaded;
}

}  // namespace wattlab::jit
