#include "core/language/ptx/dependence/dependence.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include <set>
#include "core/language/ptx/dependence/register_flow.h"
#include "core/ptx/destinations.h"

namespace wattlab::ptx {
namespace {

using Node = FlowGraph::Node;
using Operands = std::span<const Operand>;

/// The low bits that tell how an address is aligned lead nowhere themselves.
bool keeps_low_bits(const Instruction& instruction) {
  if (instruction.opcode() != Opcode::and_) return false;
  const Operand& mask = instruction.operands[2];
  return mask.kind == OperandKind::integer && mask.value >= 0 && mask.value < 0xff;
}

/// Turns the code that an entry can reach into a flow graph.
class Tracer {
 public:
  explicit Tracer(const Module& module) : module_(module), carry_(module.symbols.size()) {}

  Dependences trace(const Bindings& bindings) {
    std::vector<Node> contents(bindings.buffers);
    for (Node& memory : contents) memory = graph_.add_node();
    for (const auto& [holder, buffer] : bindings.pointers) {
      graph_.point(cell(holder), contents.at(buffer), Space::global);
    }
    add_variables();
    for (const Function* entry : bindings.entries) reach(*entry);
    while (!pending_.empty()) {
      const Function* function = pending_.back();
      pending_.pop_back();
      add(*function);
    }
    registers_.resolve();
    graph_.resolve();

    const std::vector<bool> decides = graph_.reaching(decisions_);
    const std::vector<bool> is_read = graph_.reaching(loads_);
    const auto dependence_on = [&](Node memory) {
      if (decides[memory]) return Dependence::control;
      return is_read[memory] ? Dependence::values : Dependence::none;
    };
    Dependences found{.unnamed = dependence_on(graph_.unnamed_memory())};
    std::ranges::transform(contents, std::back_inserter(found.buffers), dependence_on);
    const std::vector<bool> is_written = graph_.reached_from(stored_);
    for (const SymbolId symbol : used_) {
      const bool is_module_memory = is_in(symbol, Space::global) || is_in(symbol, Space::constant);
      if (is_module_memory && is_read[cell(symbol)] && !is_written[cell(symbol)])
        found.only_read.push_back(symbol);
    }
    for (const auto& [symbol, memory] : cells_) {
      if (is_in(symbol, Space::global)) found.variables[symbol] = dependence_on(memory);
    }
    return found;
  }

 private:
  bool is_in(SymbolId symbol, Space space) const {
    const Variable* variable = symbol == no_symbol ? nullptr : module_.symbols[symbol].variable;
    return variable != nullptr && variable->space == space;
  }

  /// The contents of a variable, or of a register that more than one function uses.
  Node cell(SymbolId symbol) {
    const auto [entry, is_new] = cells_.try_emplace(symbol);
    if (!is_new) return entry->second;
    if (is_in(symbol, Space::shared) &&
        module_.symbols[symbol].variable->linkage == Linkage::external) {
      return entry->second = dynamic_shared_;
    }
    entry->second = graph_.add_node();
    for (const Space space : {Space::global, Space::shared, Space::constant, Space::local}) {
      if (is_in(symbol, space)) graph_.expose(entry->second, space);
    }
    return entry->second;
  }

  void add_variables() {
    graph_.expose(dynamic_shared_, Space::shared);
    for (SymbolId id = 0; id < module_.symbols.size(); ++id) {
      if (!is_in(id, Space::global) && !is_in(id, Space::constant)) continue;
      const Node contents = cell(id);
      for (const Relocation& relocation : module_.symbols[id].variable->relocations) {
        take_address(relocation.symbol, contents);
      }
    }
  }

  void take_address(SymbolId symbol, Node address) {
    const Symbol& named = module_.symbols[symbol];
    if (named.kind == SymbolKind::variable) {
      used_.insert(symbol);
      graph_.point(address, cell(symbol), named.variable->space);
    }
  }

  void reach(const Function& function) {
    if (reached_.insert(&function).second) pending_.push_back(&function);
  }

  void add(const Function& function) {
    registers_.begin_block();
    signature_.clear();
    for (const auto* list : {&function.parameters, &function.results}) {
      for (const Variable* variable : *list) signature_.insert(variable->symbol);
    }
    for (const Statement& statement : function.body) {
      if (const auto* instruction = std::get_if<Instruction>(&statement)) {
        add_guard(instruction->guard);
        add(*instruction);
      } else if (const auto* label = std::get_if<Label>(&statement)) {
        registers_.place(label->symbol);
      } else if (const auto* list = std::get_if<Targets>(&statement)) {
        for (const Operand& target : list->targets)
          registers_.add_edge(list->symbol, target.symbol);
      }
    }
  }

  bool lives_in_cell(SymbolId reg) const {
    return module_.symbols[reg].function < 0 || signature_.contains(reg);
  }

  Node read(SymbolId reg) { return lives_in_cell(reg) ? cell(reg) : registers_.read(reg, guard_); }

  void flow(const Operand& source, Node to) {
    if (source.symbol != no_symbol) {
      if (module_.symbols[source.symbol].kind == SymbolKind::reg) {
        graph_.connect(read(source.symbol), to);
      }
      take_address(source.symbol, to);
    }
    for (const Operand& part : source.elements) flow(part, to);
  }

  Node value_of(Operands sources) {
    const Node value = graph_.add_node();
    for (const Operand& source : sources) flow(source, value);
    return value;
  }

  Node decide(Operands sources) { return decisions_.emplace_back(value_of(sources)); }

  void write(const Operand& destination, Node value) {
    for (const Operand& part : destination.elements) write(part, value);
    if (destination.symbol == no_symbol) return;
    if (destination.kind != OperandKind::reg || lives_in_cell(destination.symbol)) {
      graph_.connect(value, cell(destination.symbol));
      return;
    }
    if (destination.component >= 0) flow(destination, value);
    // Guards are told apart by their nodes, so no two predicates share one.
    if (module_.symbols[destination.symbol].variable->type == Type::pred) {
      const Node predicate = graph_.add_number();
      graph_.connect(std::exchange(value, predicate), predicate);
    }
    registers_.write(destination.symbol, value, guard_);
  }

  /// The variable of `[name+4]`, which needs no search for what the address points into.
  std::optional<Node> named_memory(const Operand& address) {
    if (address.symbol == no_symbol || is_in(address.symbol, Space::reg)) return std::nullopt;
    decide(address.elements);
    used_.insert(address.symbol);
    return cell(address.symbol);
  }

  Node load(const Operand& address, Space space) {
    const Node value = loads_.emplace_back(graph_.add_node());
    if (const auto memory = named_memory(address)) {
      graph_.connect(*memory, value);
    } else {
      graph_.load(decide({&address, 1}), space, value);
    }
    return value;
  }

  void store(const Operand& address, Space space, Node value) {
    graph_.connect(stored_, value);
    if (const auto memory = named_memory(address)) {
      graph_.connect(value, *memory);
    } else {
      graph_.store(decide({&address, 1}), space, value);
    }
  }

  void add_guard(const Operand* guard) {
    guard_.reset();
    if (guard == nullptr) return;
    const Node predicate = decisions_.emplace_back(read(guard->symbol));
    // A cell stands for many values, so two guards that read it need not agree.
    guard_ = {lives_in_cell(guard->symbol) ? graph_.add_node() : predicate, guard->negated};
  }

  void add(const Instruction& instruction) {
    const Mnemonic& mnemonic = *instruction.mnemonic;
    const Operands operands = instruction.operands;
    switch (instruction.opcode()) {
      case Opcode::bra:
      case Opcode::brx:
        decide(operands);
        registers_.jump(operands.back().symbol);
        [[fallthrough]];
      case Opcode::ret:
      case Opcode::exit:
      case Opcode::trap:
        return guard_ ? registers_.fall_through() : registers_.begin_block();
      case Opcode::call:
        return add_call(*call_parts(instruction));
      case Opcode::wmma:
        if (mnemonic.has("mma")) return add_computation(instruction);
        return mnemonic.has("load") ? add_load(instruction) : add_store(instruction);
      case Opcode::ld:
      case Opcode::ldu:
      case Opcode::ldmatrix:
        return add_load(instruction);
      case Opcode::st:
      case Opcode::stmatrix:
      case Opcode::red:
        return add_store(instruction);
      case Opcode::atom: {
        const Node old = load(operands[1], mnemonic.space());
        store(operands[1], mnemonic.space(), value_of(operands.subspan(2)));
        return write(operands[0], old);
      }
      case Opcode::cp:
        return add_copy(instruction);
      case Opcode::tensormap:
        if (!mnemonic.has("replace")) return add_copy(instruction);
        return store(operands[0], mnemonic.space(), value_of(operands.subspan(1)));
      case Opcode::multimem:
        return add_opaque(instruction);
      case Opcode::shfl:
      case Opcode::vote:
      case Opcode::match:
      case Opcode::redux:
        return add_exchange(instruction, 1);
      case Opcode::bar:
      case Opcode::barrier:
        if (mnemonic.has("red")) return add_exchange(instruction, operands.size() - 1);
        [[fallthrough]];
      case Opcode::mbarrier:
      case Opcode::alloca_:
        decide(operands.subspan(count_destinations(instruction)));
        return add_computation(instruction);
      case Opcode::mma:
      case Opcode::createpolicy:
        return add_computation(instruction);
      case Opcode::wgmma:
        if (mnemonic.has("mma_async")) add_product_in_shared_memory(operands);
        return;
      default:
        return instruction.rules().size() == operands.size() ? add_computation(instruction)
                                                             : add_opaque(instruction);
    }
  }

  void add_computation(const Instruction& instruction) {
    const std::size_t destinations = count_destinations(instruction);
    const Opcode opcode = instruction.opcode();
    const Node value = keeps_low_bits(instruction) ? graph_.add_number() : graph_.add_node();
    for (const Operand& source : instruction.operands.subspan(destinations)) flow(source, value);
    if (opcode == Opcode::addc || opcode == Opcode::subc || opcode == Opcode::madc) {
      graph_.connect(registers_.read(carry_, guard_), value);
    }
    if (instruction.mnemonic->has("cc")) registers_.write(carry_, value, guard_);
    if (opcode == Opcode::alloca_) graph_.point_anywhere(value);
    if (destinations == 0) decisions_.push_back(value);
    for (const Operand& destination : instruction.operands.first(destinations)) {
      write(destination, value);
    }
  }

  void add_load(const Instruction& instruction) {
    const Operands operands = instruction.operands;
    const Node value = load(operands[1], instruction.mnemonic->space());
    decide(operands.subspan(2));
    // The host may have put an address in a variable.
    const SymbolId base = operands[1].symbol;
    const Type type = instruction.mnemonic->type();
    if ((is_in(base, Space::global) || is_in(base, Space::constant)) && bit_width(type) == 64 &&
        !is_float(type)) {
      graph_.point_anywhere(value);
    }
    write(operands[0], value);
  }

  void add_store(const Instruction& instruction) {
    const Operands operands = instruction.operands;
    if (instruction.opcode() == Opcode::red) load(operands[0], instruction.mnemonic->space());
    store(operands[0], instruction.mnemonic->space(), value_of(operands.subspan(1, 1)));
    decide(operands.subspan(2));
  }

  void add_copy(const Instruction& instruction) {
    const Operands operands = instruction.operands;
    const Mnemonic& mnemonic = *instruction.mnemonic;
    decide(operands);
    if (operands.size() < 2 || mnemonic.spaces.size() < 2) return;
    const Space to = mnemonic.spaces[0];
    const Node target = reached_by(operands[0]);
    const Node value = loads_.emplace_back(graph_.add_node());
    graph_.load(reached_by(operands[1]), mnemonic.spaces[1], value);
    if (mnemonic.has("reduce")) graph_.load(target, to, value);
    graph_.connect(stored_, value);
    graph_.store(target, to, value);
  }

  /// The address that one side of a copy uses, which may be that in a tensor map.
  Node reached_by(const Operand& side) {
    if (side.kind != OperandKind::coordinates) return decide({&side, 1});
    const Node map = decide(side.elements.first(1));
    const Node tensor = decisions_.emplace_back(graph_.add_node());
    graph_.load(map, Space::generic, tensor);
    // A pointer to a map that the host made is bound to the map's tensor too.
    graph_.connect(map, tensor);
    return tensor;
  }

  /// Threads on different paths exchange values too, if their instructions are spelled alike.
  void add_exchange(const Instruction& instruction, std::size_t data) {
    const Operands operands = instruction.operands;
    const auto [shared, is_new] = exchanges_.try_emplace(instruction.mnemonic);
    if (is_new) shared->second = graph_.add_node();
    flow(operands[data], shared->second);
    decide(operands.subspan(1, data - 1));
    decide(operands.subspan(data + 1));
    write(operands[0], shared->second);
    // A shuffle's predicate says only whether the lane was in range.
    if (instruction.opcode() == Opcode::shfl && operands[0].kind == OperandKind::pair) {
      write(operands[0].elements[1], graph_.add_node());
    }
  }

  /// Descriptors, which are not followed, name the matrices.
  void add_product_in_shared_memory(Operands operands) {
    if (operands.empty()) return;
    const Node product = loads_.emplace_back(value_of(operands));
    graph_.load(graph_.add_node(), Space::shared, product);
    for (const Operand& operand : operands) {
      if (operand.kind != OperandKind::vector) decide({&operand, 1});
    }
    write(operands[0], product);
  }

  /// Anything may be decided by these values, and by all memory that they lead to.
  void escape(Node values) {
    decisions_.push_back(values);
    graph_.load(values, Space::generic, values);
    graph_.store(values, Space::generic, stored_);
  }

  /// An instruction whose operands the table leaves open.
  void add_opaque(const Instruction& instruction) {
    const Node values = value_of(instruction.operands);
    graph_.point_anywhere(values);
    escape(values);
    for (const Operand& destination : instruction.operands.first(count_destinations(instruction))) {
      write(destination, values);
    }
  }

  Node argument(const Operand& operand) {
    return is_in(operand.symbol, Space::param) ? cell(operand.symbol) : value_of({&operand, 1});
  }

  void add_call(const CallParts& call) {
    if (call.callee->kind == OperandKind::reg) return add_indirect_call(call);
    const Function& callee = module_.functions[module_.symbols[call.callee->symbol].function];
    if (!callee.defined) return add_external_call(call, callee.name);
    reach(callee);
    for (std::size_t i = 0; i < std::min(call.arguments.size(), callee.parameters.size()); ++i) {
      graph_.connect(argument(call.arguments[i]), cell(callee.parameters[i]->symbol));
    }
    for (std::size_t i = 0; i < std::min(call.results.size(), callee.results.size()); ++i) {
      write(call.results[i], cell(callee.results[i]->symbol));
    }
  }

  void add_external_call(const CallParts& call, std::string_view name) {
    const Node arguments = decisions_.emplace_back(graph_.add_node());
    for (const Operand& operand : call.arguments) graph_.connect(argument(operand), arguments);
    if (name != "malloc" && name != "free") escape(arguments);
    const Node result = graph_.add_node();
    graph_.connect(arguments, result);
    graph_.point_anywhere(result);
    for (const Operand& operand : call.results) write(operand, result);
  }

  /// It may reach any function of the module.
  void add_indirect_call(const CallParts& call) {
    if (!any_function_) any_function_ = join_all_functions();
    decide({call.callee, 1});
    for (const Operand& operand : call.arguments) {
      graph_.connect(argument(operand), any_function_->arguments);
    }
    for (const Operand& operand : call.results) write(operand, any_function_->results);
  }

  struct Junction {
    Node arguments = 0;
    Node results = 0;
  };

  Junction join_all_functions() {
    const Junction all{graph_.add_node(), graph_.add_node()};
    for (const Function& function : module_.functions) {
      if (function.is_entry) continue;
      if (!function.defined) {
        escape(all.arguments);
        graph_.point_anywhere(all.results);
        continue;
      }
      reach(function);
      for (const Variable* in : function.parameters)
        graph_.connect(all.arguments, cell(in->symbol));
      for (const Variable* out : function.results) graph_.connect(cell(out->symbol), all.results);
    }
    return all;
  }

  const Module& module_;
  /// The carry flag, as one more register.
  SymbolId carry_;
  FlowGraph graph_;
  RegisterFlow registers_{graph_};
  /// All `.extern .shared` arrays are the same memory.
  Node dynamic_shared_ = graph_.add_node();
  /// Flows into all memory that is written.
  Node stored_ = graph_.add_number();
  std::set<SymbolId> used_;
  std::unordered_map<SymbolId, Node> cells_;
  std::unordered_map<const Mnemonic*, Node> exchanges_;
  std::optional<Junction> any_function_;
  /// Values that choose a path or an address.
  std::vector<Node> decisions_;
  std::vector<Node> loads_;
  std::unordered_set<const Function*> reached_;
  std::vector<const Function*> pending_;
  /// The parameters and results of the function at hand.
  std::unordered_set<SymbolId> signature_;
  RegisterFlow::Guard guard_;
};

}  // namespace

Dependences find_dependences(const Module& module, const Bindings& bindings) {
  return Tracer(module).trace(bindings);
}

}  // namespace wattlab::ptx
