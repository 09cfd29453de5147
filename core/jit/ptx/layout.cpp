#include "core/jit/ptx/layout.h"

#include <algorithm>
#include <cstring>

#include "core/ptx/variable_name.h"

namespace wattlab::jit::simt {
namespace {

using ptx::Space;

/// A multiple of the width of the banks, so that the gaps change no conflict.
constexpr std::uint64_t shared_gap = 1024;
constexpr std::uint64_t constant_gap = 16 << 10;
constexpr std::uint64_t max_constant_bytes = 64 << 10;
constexpr std::uint64_t max_shared_bytes = 256 << 10;
constexpr std::uint64_t max_parameter_bytes = 64 << 10;

Status initialize(const ptx::Module& module, const ptx::Variable& variable, const Globals& globals,
                  DeviceMemory& memory) {
  const std::span<std::byte> bytes =
      TRY(memory.bytes(globals.placements.at(variable.symbol).generic_address(), variable.size()));
  std::copy_n(variable.initial_bytes.begin(), std::min(bytes.size(), variable.initial_bytes.size()),
              bytes.begin());
  for (const ptx::Relocation& relocation : variable.relocations) {
    const ptx::Symbol& symbol = module.symbols[relocation.symbol];
    std::uint64_t value = address_of_routine(symbol.function);
    if (symbol.kind != ptx::SymbolKind::function) {
      const auto found = globals.placements.find(relocation.symbol);
      if (found == globals.placements.end()) {
        return fail("cpu cannot put the address of '{}' in an initializer", symbol.name);
      }
      value = relocation.generic ? found->second.generic_address() : found->second.offset;
    }
    value = (value + relocation.addend) >> 8 * relocation.byte.value_or(0);
    const std::size_t size = ptx::size_of(variable.type);
    if (relocation.offset + size > bytes.size()) continue;
    if (relocation.byte) value &= 0xff;
    std::memcpy(&bytes[relocation.offset], &value, std::min(size, sizeof value));
  }
  return {};
}

bool names_reserved_memory(const ptx::Function& function) {
  return std::ranges::any_of(function.body, [](const ptx::Statement& statement) {
    const auto* instruction = std::get_if<ptx::Instruction>(&statement);
    return instruction != nullptr && instruction->opcode() == ptx::Opcode::mov &&
           instruction->operands[1].special >= ptx::Special::reserved_smem_offset_begin &&
           instruction->operands[1].special <= ptx::Special::reserved_smem_offset;
  });
}

bool is_indirect_call(const ptx::Instruction& instruction) {
  return instruction.opcode() == ptx::Opcode::call &&
         ptx::call_parts(instruction)->callee->kind == ptx::OperandKind::reg;
}

}  // namespace

std::uint64_t Placement::generic_address() const {
  switch (space) {
    case Space::shared:
      return start_of(Window::shared) + offset;
    case Space::constant:
      return start_of(Window::constant) + offset;
    case Space::param:
      return start_of(Window::param) + offset;
    default:
      return offset;
  }
}

std::uint64_t Packer::place(std::string_view name, std::uint64_t size, std::uint64_t alignment) {
  const std::uint64_t offset = round_up(end_ + (extents_.empty() ? 0 : gap_), alignment);
  // Too large for any space, and small enough that no sum wraps.
  size = std::min(size, offset_mask);
  extents_.push_back({ptx::plain_variable_name(name), offset, size});
  end_ = offset + size;
  return offset;
}

std::uint64_t Packer::place(const ptx::Variable& variable) {
  return place(variable.name, variable.size(), std::max<std::uint64_t>(variable.alignment(), 1));
}

Result<Globals> place_globals(const ptx::Module& module, DeviceMemory& memory) {
  Globals globals;
  Packer constants(constant_gap);
  Packer as_on_gpu;
  std::vector<const ptx::Variable*> placed;
  for (ptx::SymbolId id = 0; id < module.symbols.size(); ++id) {
    const ptx::Variable* variable = module.symbols[id].variable;
    if (module.symbols[id].kind != ptx::SymbolKind::variable || variable->symbol != id) continue;
    if (variable->linkage == ptx::Linkage::external) continue;
    const Location location = module.at(variable->position);
    if (variable->space == Space::global && ptx::kind_of(variable->type) != ptx::TypeKind::opaque) {
      const auto range = TRY(at(
          location, memory.allocate(variable->size(), ptx::plain_variable_name(variable->name))));
      globals.placements[id] = {Space::global, range.address};
    } else if (variable->space == Space::constant) {
      // Aligned for any access, so that offsets within it show which are misaligned.
      const std::uint64_t alignment = std::max<std::uint64_t>(variable->alignment(), 32);
      globals.placements[id] = {Space::constant,
                                constants.place(variable->name, variable->size(), alignment)};
      as_on_gpu.place(*variable);
      if (as_on_gpu.size() > max_constant_bytes) {
        return fail(location, "constant memory holds only {}", format_bytes(max_constant_bytes));
      }
    } else {
      continue;
    }
    placed.push_back(variable);
  }
  TRY(memory.allocate_constants(constants.size()));
  for (const ptx::Variable* variable : placed) {
    TRY(at(module.at(variable->position), initialize(module, *variable, globals, memory)));
  }
  globals.constants = constants.extents();
  return globals;
}

std::vector<ptx::SymbolId> reachable_symbols(const ptx::Module& module,
                                             const ptx::Function& entry) {
  std::vector<ptx::SymbolId> found;
  std::vector<bool> seen(module.symbols.size());
  const auto reach = [&](ptx::SymbolId id) {
    if (id == ptx::no_symbol) return;
    const ptx::Symbol& symbol = module.symbols[id];
    if (symbol.kind == ptx::SymbolKind::function) {
      id = module.functions[symbol.function].symbol;
    } else if (symbol.kind != ptx::SymbolKind::variable) {
      return;
    }
    if (!seen[id]) found.push_back(id);
    seen[id] = true;
  };
  reach(entry.symbol);
  bool reaches_all = false;
  for (std::size_t done = 0; done != found.size();) {
    const ptx::Symbol& symbol = module.symbols[found[done++]];
    if (symbol.kind == ptx::SymbolKind::variable) {
      for (const ptx::Relocation& relocation : symbol.variable->relocations) {
        reach(relocation.symbol);
      }
      continue;
    }
    for (const ptx::Statement& statement : module.functions[symbol.function].body) {
      const auto* instruction = std::get_if<ptx::Instruction>(&statement);
      if (instruction == nullptr) continue;
      if (is_indirect_call(*instruction) && !std::exchange(reaches_all, true)) {
        // The pointer may have been stored by another entry.
        for (const ptx::Function& function : module.functions) {
          if (!function.is_entry && function.defined) reach(function.symbol);
        }
      }
      for (const ptx::Operand& operand : instruction->operands) {
        reach(operand.symbol);
        for (const ptx::Operand& element : operand.elements) reach(element.symbol);
      }
    }
  }
  return found;
}

Status place_launch(const ptx::Module& module, const std::vector<ptx::SymbolId>& reachable,
                    std::size_t dynamic_shared, bool sanitize, Placements& placements,
                    CompiledEntry& program) {
  const ptx::Function& entry = module.functions[program.entry];
  Packer parameters;
  for (const ptx::Variable* parameter : entry.parameters) {
    placements[parameter->symbol] = {Space::param, parameters.place(*parameter)};
  }
  if (parameters.size() > max_parameter_bytes) {
    return fail(module.at(entry.position), "the parameters take more than {}",
                format_bytes(max_parameter_bytes));
  }
  program.parameters = parameters.extents();

  std::vector<ptx::SymbolId> declared = reachable;
  std::ranges::sort(declared);
  Packer shared(sanitize ? shared_gap : 0);
  if (std::ranges::any_of(module.functions, names_reserved_memory)) {
    shared.place(reserved_shared_name, reserved_shared_bytes, 16);
    program.reserved_shared = reserved_shared_bytes;
  }
  std::vector<const ptx::Variable*> dynamic;
  std::uint64_t dynamic_alignment = 16;
  std::uint64_t total = dynamic_shared;
  for (const ptx::SymbolId id : declared) {
    const ptx::Variable* variable = module.symbols[id].variable;
    if (variable == nullptr || variable->space != Space::shared) continue;
    if (variable->size() == 0) {
      dynamic.push_back(variable);
      dynamic_alignment = std::max(dynamic_alignment, variable->alignment());
    } else {
      placements[id] = {Space::shared, shared.place(*variable)};
      total += shared.extents().back().size;
    }
  }
  const std::uint64_t offset = shared.place(dynamic.empty() ? "dynamic memory" : dynamic[0]->name,
                                            dynamic_shared, dynamic_alignment);
  program.declares_dynamic_shared = !dynamic.empty();
  for (const ptx::Variable* variable : dynamic)
    placements[variable->symbol] = {Space::shared, offset};
  if (total > max_shared_bytes || shared.size() > 64 * max_shared_bytes) {
    return fail(module.at(entry.position), "{} needs {} of shared memory; the limit is {}",
                entry.name, format_bytes(total), format_bytes(max_shared_bytes));
  }
  program.shared = shared.extents();
  return {};
}

}  // namespace wattlab::jit::simt
