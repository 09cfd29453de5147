#include "core/jit/mil/probe.h"

#include <algorithm>
#include <array>

#include "core/jit/mlir/compiler.h"

namespace wattlab::jit {
namespace {

constexpr std::array observed_types{"f16", "f32", "i8", "i16", "i32", "i64"};

/// How MLIR's descriptor of a memref starts.
struct Descriptor {
  const void* allocation;
  const std::byte* elements;
};

void tick_of(Probe* probe) { probe->tick(); }

void observation_of(Probe* probe, std::int64_t /*rank*/, const Descriptor* descriptor) {
  probe->observe(descriptor->elements);
}

std::string print_address(MlirText& out, const Probe* probe) {
  return out.value("arith.constant {} : i64", reinterpret_cast<std::intptr_t>(probe));
}

}  // namespace

void Probe::print_tick(MlirText& out) const {
  out.line("func.call @wattlab_tick({}) : (i64) -> ()", print_address(out, this));
}

void Probe::print_observation(MlirText& out, const mil::ir::Node& node,
                              const std::string& tensor) const {
  if (!std::ranges::binary_search(observed_, node.id, {}, &mil::ir::Node::id)) return;
  const std::string_view element = to_string(mlir_element(node.stored));
  const std::string type = mlir_type(node.stored, node.shape, "memref");
  const std::string memory =
      out.value("bufferization.to_buffer {} read_only : {} to {}", tensor, mlir_type(node), type);
  const std::string unranked =
      out.value("memref.cast {} : {} to memref<*x{}>", memory, type, element);
  out.line("func.call @wattlab_observe_{0}({1}, {2}) : (i64, memref<*x{0}>) -> ()", element,
           print_address(out, this), unranked);
}

std::string Probe::declarations() {
  std::string text = "\nfunc.func private @wattlab_tick(i64)\n";
  for (const char* type : observed_types) {
    text += fmt::format("func.func private @wattlab_observe_{0}(i64, memref<*x{0}>)\n", type);
  }
  return text;
}

void Probe::define_functions(MlirCompiler& compiler) {
  compiler.define("wattlab_tick", reinterpret_cast<void*>(&tick_of));
  for (const char* type : observed_types) {
    compiler.define(fmt::format("wattlab_observe_{}", type),
                    reinterpret_cast<void*>(&observation_of));
  }
}

}  // namespace wattlab::jit
