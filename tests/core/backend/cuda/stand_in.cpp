#include "tests/core/backend/cuda/stand_in.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "core/base/text.h"
#include "core/ptx/check.h"

namespace wattlab::cuda {

struct ContextState {
  int holders = 0;
  /// Every call gives it until the context is destroyed.
  Code fault = Code::success;
};
struct StreamState {
  std::optional<std::vector<Call>> captured;
};
struct EventState {
  std::optional<double> milliseconds;
  bool complete = false;
};
struct GraphState {
  std::vector<Call> calls;
};
struct ExecutableState {
  std::vector<Call> calls;
};

namespace {

using enum Code;

struct GpuModel {
  const char* name;
  int major;
  int minor;
  int threads_per_multiprocessor;
  int most_shared_bytes;
};
constexpr auto gpus = std::to_array<GpuModel>(
    {{"Stand-in Hopper", 9, 0, 2048, 232448}, {"Stand-in Turing", 7, 5, 1024, 65536}});
constexpr std::size_t memory_bytes = std::size_t{1} << 30;
/// What a launch that is not in a graph adds.
constexpr double submission_milliseconds = 0.004;

struct World {
  bool initialized = false;
  std::array<ContextState, gpus.size()> contexts;
  std::map<const void*, std::shared_ptr<void>> handles;
  std::map<Address, std::vector<std::byte>> memory;
  Address next_address = 0x7F0000000000;
  std::vector<Call> queued;
  std::vector<EventHandle> recorded;
  double milliseconds = 0;
  bool capturing = false;
  /// Handles and allocations that were left when a healthy context went.
  int leaks = 0;
  int downloads = 0;
};
World world;
thread_local ContextState* current = nullptr;

int setting(const char* variable, int otherwise) {
  const char* text = std::getenv(variable);
  return text == nullptr ? otherwise : parse_integer<int>(text).value_or(otherwise);
}

bool is_gpu(Device device) {
  return world.initialized && device >= 0 && device < static_cast<int>(gpus.size());
}
const GpuModel& gpu() { return gpus[current - world.contexts.data()]; }

/// Runs `work` if there is a healthy context and the handles are alive.
template <typename Work>
Code with(std::initializer_list<const void*> handles, Work work) {
  if (!world.initialized) return not_initialized;
  if (current == nullptr || current->holders == 0) return invalid_context;
  if (current->fault != success) return current->fault;
  for (const void* handle : handles) {
    if (!world.handles.contains(handle)) return invalid_handle;
  }
  return work();
}

template <typename State>
Code create(State** handle, State state = {}) {
  return with({}, [&] {
    auto owner = std::make_shared<State>(std::move(state));
    *handle = owner.get();
    world.handles.emplace(*handle, std::move(owner));
    return success;
  });
}

Code destroy(const void* handle) {
  return with({handle},
              [&] { return world.handles.erase(handle) == 1 ? success : invalid_handle; });
}

Address reserve(std::size_t size) {
  const Address address = world.next_address;
  world.next_address += (size + 511) / 256 * 256;
  world.memory[address].assign(size, std::byte{0xCD});
  return address;
}

/// Kernels run only when something waits for them, as their faults show only then.
Code drain() {
  if (world.capturing) return capture_unsupported;
  if (misbehaves("reversed")) std::ranges::reverse(world.queued);
  for (const Call& call : std::exchange(world.queued, {})) {
    if (current->fault == success) current->fault = act_out(call);
  }
  for (EventHandle event : std::exchange(world.recorded, {})) {
    if (world.handles.contains(event)) event->complete = true;
  }
  return current->fault;
}

template <typename Work>
Code with_memory(Address address, std::size_t size, Work work) {
  return with({}, [&] {
    if (const Code fault = drain(); fault != success) return fault;
    const auto bytes = stand_in_memory(address, size);
    if (bytes.size() != size) return invalid_value;
    work(bytes);
    return success;
  });
}

void write_log(std::span<JitOption> options, void** values, JitOption buffer, JitOption size,
               const std::string& text) {
  const auto value = [&](JitOption option) -> void** {
    const auto found = std::ranges::find(options, option);
    return found == options.end() ? nullptr : values + (found - options.begin());
  };
  if (value(buffer) == nullptr || value(size) == nullptr) return;
  const auto room = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(*value(size)));
  const int written = std::snprintf(static_cast<char*>(*value(buffer)), room, "%s", text.c_str());
  *value(size) = reinterpret_cast<void*>(static_cast<std::uintptr_t>(written));
}

int static_shared_bytes(const ptx::Function& function) {
  std::uint64_t bytes = 0;
  for (const ptx::Statement& statement : function.body) {
    const auto* declaration = std::get_if<ptx::Declaration>(&statement);
    if (declaration != nullptr && declaration->variable->space == ptx::Space::shared) {
      bytes += declaration->variable->size();
    }
  }
  return static_cast<int>(bytes);
}

/// Fills the module, and gives the log. A kernel takes the registers that `.maxnreg` allows.
std::string populate(ModuleState& module) {
  std::string log;
  for (const ptx::Variable* variable : module.syntax->variables) {
    if (variable->space == ptx::Space::shared) continue;
    const Address address = module.variables[std::string(variable->name)] =
        reserve(variable->size());
    std::ranges::fill(world.memory[address], std::byte{0});
    std::ranges::copy(variable->initial_bytes, world.memory[address].begin());
  }
  for (const ptx::Function& function : module.syntax->functions) {
    if (!function.is_entry) continue;
    const ptx::Tuning* bound = function.tuning("maxnreg");
    const int registers = bound == nullptr ? 16 : static_cast<int>(bound->values.front());
    const int shared = static_shared_bytes(function);
    module.functions[std::string(function.name)] = {&module, &function, shared, registers,
                                                    49152 - shared};
    log += fmt::format(
        "ptxas info    : Compiling entry function '{0}' for 'sm_90'\n"
        "ptxas info    : Function properties for {0}\n"
        "ptxas         .     0 bytes stack frame, 8 bytes spill stores, 12 bytes spill loads\n"
        "ptxas info    : Used {1} registers, used 0 barriers\n",
        function.name, registers);
  }
  return log;
}

/// The log of a text that the assembler would refuse; brkpt stands for what only it would catch.
std::string refusal(std::string_view text) {
  if (std::ranges::any_of(text, [](char c) { return static_cast<unsigned char>(c) > 0x7F; })) {
    return "ptxas fatal   : Unexpected non-ASCII character encountered on line 1\n";
  }
  const std::size_t at = text.find("brkpt");
  if (at == std::string_view::npos) return {};
  return fmt::format(
      "ptxas application ptx input, line {}; error   : No breakpoints on this card\n"
      "ptxas fatal   : Ptx assembly aborted due to errors\n",
      std::ranges::count(text.substr(0, at), '\n') + 1);
}

int most_threads(const FunctionState& function) {
  return std::min(1024, 65536 / function.registers / 32 * 32);
}

Code take_attributes(const LaunchConfig& config, Call& call) {
  std::array<std::uint32_t, 3> cluster{1, 1, 1};
  const ptx::Tuning* declared = call.function->syntax->tuning("reqnctapercluster");
  if (declared != nullptr) std::ranges::copy(declared->values, cluster.begin());
  for (const auto& [id, value] : std::span(config.attributes, config.attribute_count)) {
    if (id == LaunchAttribute::Id::cooperative) {
      call.is_cooperative = value[0] != 0;
      continue;
    }
    const std::array given{value[0], value[1], value[2]};
    if (gpu().major < 9 || (declared != nullptr && given != cluster)) return invalid_value;
    cluster = given;
  }
  for (std::size_t axis = 0; axis < cluster.size(); ++axis) {
    if (cluster[axis] == 0 || config.grid[axis] % cluster[axis] != 0) return invalid_cluster_size;
    call.cluster_blocks *= cluster[axis];
  }
  if (call.cluster_blocks > (call.function->allows_large_clusters ? 16 : 8))
    return invalid_cluster_size;
  constexpr std::size_t multiprocessors = 132;
  return call.is_cooperative && call.threads > multiprocessors * gpu().threads_per_multiprocessor
             ? cooperative_launch_too_large
             : success;
}

}  // namespace

std::span<std::byte> stand_in_memory(Address address, std::size_t size) {
  auto block = world.memory.upper_bound(address);
  if (block == world.memory.begin()) return {};
  --block;
  if (address + size > block->first + block->second.size()) return {};
  return std::span(block->second).subspan(address - block->first, size);
}

extern "C" {

// A definition that strays from the driver's declaration does not compile.
#define WATTLAB_DECLARE(member, symbol, ...) Code symbol(__VA_ARGS__);
WATTLAB_CUDA_FUNCTIONS(WATTLAB_DECLARE)
WATTLAB_CUDA_12_FUNCTIONS(WATTLAB_DECLARE)

int stand_in_leaks() { return world.leaks; }
int stand_in_downloads() { return world.downloads; }

Code cuInit(unsigned flags) {
  if (flags != 0) return invalid_value;
  if (setting("STAND_IN_CUDA_HIDDEN", 0) != 0) return no_device;
  world.initialized = true;
  return success;
}
Code cuDriverGetVersion(int* version) {
  *version = setting("STAND_IN_CUDA_VERSION", 13000);
  return success;
}
Code cuGetErrorName(Code code, const char** name) {
  *name = code == illegal_address ? "CUDA_ERROR_ILLEGAL_ADDRESS" : nullptr;
  if (code == out_of_memory) *name = "CUDA_ERROR_OUT_OF_MEMORY";
  return *name == nullptr ? invalid_value : success;
}
Code cuGetErrorString(Code code, const char** words) {
  *words = code == out_of_memory ? "out of memory" : "something went wrong";
  return success;
}

Code cuDeviceGetCount(int* count) {
  *count = gpus.size();
  return world.initialized ? success : not_initialized;
}
Code cuDeviceGet(Device* device, int ordinal) {
  *device = ordinal;
  return is_gpu(ordinal) ? success : invalid_device;
}
Code cuDeviceGetName(char* name, int size, Device device) {
  if (!is_gpu(device)) return invalid_device;
  std::snprintf(name, size, "%s", gpus[device].name);
  return success;
}
Code cuDeviceGetUuid(Uuid* uuid, Device device) {
  for (std::size_t i = 0; i < uuid->size(); ++i) (*uuid)[i] = (device * 0xA0) + i;
  if (setting("STAND_IN_CUDA_UUIDS_OF_NVML", 0) != 0) {
    *uuid = {0xAB};
    uuid->back() = device;
  }
  return is_gpu(device) ? success : invalid_device;
}
/// The second GPU is a MIG instance.
Code cuDeviceGetUuid_v2(Uuid* uuid, Device device) {
  const Code code = cuDeviceGetUuid(uuid, device);
  if (device == 1) uuid->back() = 0x11;
  return code;
}
Code cuDeviceGetAttribute(int* value, DeviceAttribute attribute, Device device) {
  if (!is_gpu(device)) return invalid_device;
  const GpuModel& model = gpus[device];
  if (attribute == DeviceAttribute::capability_major) *value = model.major;
  if (attribute == DeviceAttribute::capability_minor) *value = model.minor;
  if (attribute == DeviceAttribute::most_shared_bytes) *value = model.most_shared_bytes;
  if (attribute == DeviceAttribute::threads_per_multiprocessor)
    *value = model.threads_per_multiprocessor;
  return success;
}

Code cuDevicePrimaryCtxRetain(ContextHandle* context, Device device) {
  if (!is_gpu(device)) return invalid_device;
  *context = &world.contexts[device];
  ++(*context)->holders;
  return success;
}
Code cuDevicePrimaryCtxRelease_v2(Device device) {
  if (!is_gpu(device) || world.contexts[device].holders == 0) return invalid_context;
  ContextState& context = world.contexts[device];
  if (--context.holders > 0) return success;
  if (context.fault == success)
    world.leaks += static_cast<int>(world.handles.size() + world.memory.size());
  world.handles.clear();
  world.memory.clear();
  context = {};
  return success;
}
Code cuCtxSetCurrent(ContextHandle context) {
  current = context;
  return success;
}
Code cuCtxSynchronize() { return with({}, drain); }

Code cuModuleLoadDataEx(ModuleHandle* module, const void* image, unsigned count, JitOption* options,
                        void** values) {
  return with({}, [&] {
    const std::string text(static_cast<const char*>(image));
    const auto checked = ptx::parse_and_check({"", text});
    const std::string errors = refusal(text);
    write_log({options, count}, values, JitOption::error_log, JitOption::error_log_size, errors);
    if (!checked || !errors.empty() ||
        checked->module->architecture > (gpu().major * 10) + gpu().minor) {
      return invalid_ptx;
    }
    create(module, {checked->module});
    write_log({options, count}, values, JitOption::info_log, JitOption::info_log_size,
              populate(**module));
    return success;
  });
}
Code cuModuleUnload(ModuleHandle module) {
  return with({module}, [&] {
    for (const auto& [name, address] : module->variables) world.memory.erase(address);
    return destroy(module);
  });
}
Code cuModuleGetFunction(FunctionHandle* function, ModuleHandle module, const char* name) {
  return with({module}, [&] {
    if (!module->functions.contains(name)) return not_found;
    *function = &module->functions[name];
    return success;
  });
}
Code cuModuleGetGlobal_v2(Address* address, std::size_t* size, ModuleHandle module,
                          const char* name) {
  return with({module}, [&] {
    if (!module->variables.contains(name)) return not_found;
    *address = module->variables[name];
    *size = world.memory[*address].size();
    return success;
  });
}
Code cuFuncGetAttribute(int* value, FunctionAttribute attribute, FunctionHandle function) {
  return with({function->module}, [&] {
    *value = 0;
    if (attribute == FunctionAttribute::most_threads) *value = most_threads(*function);
    if (attribute == FunctionAttribute::registers) *value = function->registers;
    if (attribute == FunctionAttribute::shared_bytes) *value = function->shared_bytes;
    return success;
  });
}
Code cuFuncSetAttribute(FunctionHandle function, FunctionAttribute attribute, int value) {
  return with({function->module}, [&] {
    if (attribute == FunctionAttribute::allows_large_clusters) {
      function->allows_large_clusters = value != 0;
      return success;
    }
    if (attribute != FunctionAttribute::most_dynamic_shared_bytes || value < 0 ||
        value + function->shared_bytes > gpu().most_shared_bytes) {
      return invalid_value;
    }
    function->most_dynamic_shared_bytes = value;
    return success;
  });
}
Code cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, FunctionHandle function, int threads,
                                                 std::size_t dynamic) {
  return with({function->module}, [&] {
    if (threads < 1) return invalid_value;
    *blocks = std::min({32, gpu().threads_per_multiprocessor / threads,
                        gpu().most_shared_bytes /
                            std::max(1, function->shared_bytes + static_cast<int>(dynamic))});
    return success;
  });
}

Code cuMemAlloc_v2(Address* address, std::size_t size) {
  return with({}, [&] {
    if (size == 0 || size > memory_bytes) return size == 0 ? invalid_value : out_of_memory;
    *address = reserve(size);
    return success;
  });
}
Code cuMemFree_v2(Address address) {
  return with({}, [&] { return world.memory.erase(address) == 1 ? success : invalid_value; });
}
Code cuMemsetD8_v2(Address address, unsigned char value, std::size_t size) {
  return with_memory(address, size, [&](auto bytes) { std::memset(bytes.data(), value, size); });
}
Code cuMemcpyHtoD_v2(Address address, const void* from, std::size_t size) {
  return with_memory(address, size, [&](auto bytes) {
    if (misbehaves("stale") && size == 4 && bytes[0] == std::byte{1}) return;
    std::memcpy(bytes.data(), from, size);
  });
}
Code cuMemcpyDtoH_v2(void* to, Address address, std::size_t size) {
  ++world.downloads;
  return with_memory(address, size, [&](auto bytes) { std::memcpy(to, bytes.data(), size); });
}

Code cuStreamCreate(StreamHandle* stream, unsigned flags) {
  return flags > 1 ? invalid_value : create(stream);
}
Code cuStreamDestroy_v2(StreamHandle stream) { return destroy(stream); }
Code cuEventCreate(EventHandle* event, unsigned flags) {
  return flags > 1 ? invalid_value : create(event);
}
Code cuEventDestroy_v2(EventHandle event) { return destroy(event); }
Code cuEventRecord(EventHandle event, StreamHandle stream) {
  return with({event, stream}, [&] {
    if (stream->captured) return capture_unsupported;
    if (misbehaves("slow_events")) world.milliseconds += 2;
    *event = {world.milliseconds};
    world.recorded.push_back(event);
    return success;
  });
}
Code cuEventElapsedTime(float* milliseconds, EventHandle start, EventHandle stop) {
  return with({start, stop}, [&] {
    if (!start->milliseconds || !stop->milliseconds) return invalid_handle;
    *milliseconds = static_cast<float>(*stop->milliseconds - *start->milliseconds);
    return start->complete && stop->complete ? success : not_ready;
  });
}

Code cuLaunchKernel(FunctionHandle function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                    unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                    StreamHandle stream, void** parameters, void** extra) {
  const LaunchConfig config{
      {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream};
  return cuLaunchKernelEx(&config, function, parameters, extra);
}
Code cuLaunchKernelEx(const LaunchConfig* config, FunctionHandle function, void** parameters,
                      void** extra) {
  StreamHandle stream = config->stream;
  const unsigned shared_bytes = config->shared_bytes;
  return with({function->module, stream}, [&] {
    const auto [grid_x, grid_y, grid_z] = config->grid;
    const std::size_t block = std::size_t{config->block[0]} * config->block[1] * config->block[2];
    Call call{function, block * grid_x * grid_y * grid_z, shared_bytes};
    const auto& formals = function->syntax->parameters;
    if (call.threads == 0 || block > 1024 || grid_y > 65535 || grid_z > 65535 || extra != nullptr ||
        (parameters == nullptr && !formals.empty()) ||
        shared_bytes > static_cast<unsigned>(function->most_dynamic_shared_bytes)) {
      return invalid_value;
    }
    if (static_cast<int>(block) > most_threads(*function)) return out_of_resources;
    if (const Code code = take_attributes(*config, call); code != success) return code;
    for (std::size_t i = 0; i < formals.size(); ++i) {
      const auto* bytes = static_cast<const std::byte*>(parameters[i]);
      call.parameters.emplace_back(bytes, bytes + formals[i]->size());
    }
    if (!stream->captured) world.milliseconds += milliseconds_of(call) + submission_milliseconds;
    (stream->captured ? *stream->captured : world.queued).push_back(std::move(call));
    return success;
  });
}

Code cuTensorMapEncodeTiled(EncodedMap* map, MapType type, std::uint32_t rank, void* address,
                            const std::uint64_t* sizes, const std::uint64_t* strides,
                            const std::uint32_t* box, const std::uint32_t* element_strides,
                            MapInterleave /*interleave*/, MapSwizzle swizzle,
                            MapPromotion /*promotion*/, MapFill fill) {
  return with({}, [&] {
    constexpr std::array<std::uint64_t, 10> element_bytes{1, 2, 4, 4, 8, 8, 2, 4, 8, 2};
    const std::uint64_t element = element_bytes.at(static_cast<int>(type));
    StandInMap kept{
        .address = reinterpret_cast<Address>(address), .type = type, .swizzle = swizzle};
    if (reinterpret_cast<Address>(map) % 64 != 0 || rank == 0 || rank > 5 ||
        kept.address % 16 != 0 || box[0] * element % 16 != 0 ||
        (fill == MapFill::nan && type < MapType::f16) ||
        (swizzle != MapSwizzle::none && box[0] * element > 16U << static_cast<int>(swizzle))) {
      return invalid_value;
    }
    for (std::uint32_t i = 0; i < rank; ++i) {
      if (sizes[i] - 1 >= std::uint64_t{1} << 32 || box[i] - 1 >= 256 ||
          element_strides[i] - 1 >= 8 ||
          (i + 1 < rank && (strides[i] % 16 != 0 || strides[i] >= std::uint64_t{1} << 40))) {
        return invalid_value;
      }
      kept.sizes[i] = sizes[i];
      kept.box[i] = box[i];
      if (i + 1 < rank) kept.strides[i] = strides[i];
    }
    *map = {};
    std::memcpy(map->bytes.data(), &kept, sizeof kept);
    return success;
  });
}

Code cuTensorMapEncodeIm2col(EncodedMap* map, MapType type, std::uint32_t rank, void* address,
                             const std::uint64_t* sizes, const std::uint64_t* strides,
                             const int* lower, const int* upper, std::uint32_t channels,
                             std::uint32_t pixels, const std::uint32_t* element_strides,
                             MapInterleave interleave, MapSwizzle swizzle, MapPromotion promotion,
                             MapFill fill) {
  if (rank < 3 || pixels > 1024) return invalid_value;
  // cuda.h gives the other rules in the words of the tiled map's.
  const std::array<std::uint32_t, 5> box{channels, 1, 1, 1, 1};
  const Code code = cuTensorMapEncodeTiled(map, type, rank, address, sizes, strides, box.data(),
                                           element_strides, interleave, swizzle, promotion, fill);
  if (code != success) return code;
  StandInMap kept;
  std::memcpy(static_cast<void*>(&kept), map->bytes.data(), sizeof kept);
  kept.box[1] = pixels;
  const int limit = rank == 3 ? 32768 : rank == 4 ? 128 : 16;
  for (std::uint32_t i = 0; i < rank - 2; ++i) {
    if (std::min(lower[i], upper[i]) < -limit || std::max(lower[i], upper[i]) >= limit) {
      return invalid_value;
    }
    kept.lower_corner[i] = lower[i];
    kept.upper_corner[i] = upper[i];
  }
  std::memcpy(map->bytes.data(), &kept, sizeof kept);
  return success;
}

Code cuStreamBeginCapture_v2(StreamHandle stream, CaptureMode) {
  return with({stream}, [&] {
    if (stream->captured || setting("STAND_IN_CUDA_GRAPHS", 1) == 0) return capture_unsupported;
    stream->captured.emplace();
    world.capturing = true;
    return success;
  });
}
Code cuStreamEndCapture(StreamHandle stream, GraphHandle* graph) {
  return with({stream}, [&] {
    if (!stream->captured) return invalid_value;
    world.capturing = false;
    return create(graph, {*std::exchange(stream->captured, std::nullopt)});
  });
}
Code cuGraphDestroy(GraphHandle graph) { return destroy(graph); }
Code cuGraphInstantiateWithFlags(ExecutableHandle* executable, GraphHandle graph,
                                 unsigned long long flags) {
  return with({graph},
              [&] { return flags != 0 ? invalid_value : create(executable, {graph->calls}); });
}
Code cuGraphUpload(ExecutableHandle executable, StreamHandle stream) {
  return with({executable, stream}, [] { return success; });
}
Code cuGraphLaunch(ExecutableHandle executable, StreamHandle stream) {
  return with({executable, stream}, [&] {
    for (const Call& call : executable->calls) world.milliseconds += milliseconds_of(call);
    world.queued.insert(world.queued.end(), executable->calls.begin(), executable->calls.end());
    return success;
  });
}
Code cuGraphExecDestroy(ExecutableHandle executable) { return destroy(executable); }

}  // extern "C"

}  // namespace wattlab::cuda
