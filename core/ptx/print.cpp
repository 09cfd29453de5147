#include "core/ptx/print.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/ptx/instructions.h"

namespace wattlab::ptx {
namespace {

constexpr std::size_t indent_width = 4;
/// A longer guard or opcode pushes only its own line out of the columns.
constexpr std::size_t widest_column = 28;

std::string_view prefix(Linkage linkage) {
  static constexpr auto words =
      std::to_array<std::string_view>({"", ".extern ", ".visible ", ".weak ", ".common "});
  return words[static_cast<std::size_t>(linkage)];
}

std::string joined(const Module& module, std::span<const Operand> operands,
                   std::string_view separator = ", ") {
  std::string text;
  for (const Operand& operand : operands) {
    if (!text.empty()) text += separator;
    text += print(module, operand);
  }
  return text;
}

std::string print_address(const Module& module, const Operand& address) {
  if (address.symbol == no_symbol) return fmt::format("[{}]", address.value);
  const Symbol& base = module.symbols[address.symbol];
  if (!address.indexed) {
    return address.value == 0 ? fmt::format("[{}]", base.name)
                              : fmt::format("[{}+{}]", base.name, address.value);
  }
  const std::size_t element =
      base.variable == nullptr ? 1 : size_of(base.variable->type) * base.variable->lanes;
  const std::int64_t index = address.value / static_cast<std::int64_t>(element);
  if (address.elements.empty()) return fmt::format("{}[{}]", base.name, index);
  return fmt::format("{}[{}+{}]", base.name, joined(module, address.elements), index);
}

std::string print_bare(const Module& module, const Operand& operand) {
  switch (operand.kind) {
    case OperandKind::reg:
    case OperandKind::name: {
      const std::string_view name = module.symbols[operand.symbol].name;
      return operand.has_offset ? fmt::format("{}+{}", name, operand.value) : std::string(name);
    }
    case OperandKind::special: {
      std::string name(info(operand.special).name);
      if (const auto mark = name.find('#'); mark != std::string::npos) {
        name.replace(mark, 1, std::to_string(operand.value));
      }
      return name;
    }
    case OperandKind::integer:
      return std::to_string(operand.value);
    case OperandKind::f32:
      return fmt::format("0f{:08X}", operand.value);
    case OperandKind::f64:
      return fmt::format("0d{:016X}", static_cast<std::uint64_t>(operand.value));
    case OperandKind::address:
      return print_address(module, operand);
    case OperandKind::coordinates:
      return "[" + joined(module, operand.elements) + "]";
    case OperandKind::vector:
      return "{" + joined(module, operand.elements) + "}";
    case OperandKind::pair:
      return joined(module, operand.elements, "|");
    case OperandKind::list:
      return "(" + joined(module, operand.elements) + ")";
    case OperandKind::sink:
      break;
  }
  return "_";
}

std::string print_guard(const Module& module, const Instruction& instruction) {
  return instruction.guard == nullptr ? "" : "@" + print(module, *instruction.guard) + " ";
}

std::string print_declaration(const Variable& variable) {
  if (variable.initializer.empty()) return print(variable) + ";";
  return fmt::format("{} = {};", print(variable), variable.initializer);
}

std::string print_parameters(std::span<const Variable* const> parameters, std::string_view gap) {
  std::string text;
  for (const Variable* parameter : parameters) {
    text += fmt::format("{}{}{}", text.empty() ? "" : ",", text.empty() && gap == " " ? "" : gap,
                        print(*parameter));
  }
  return "(" + text + ")";
}

/// Prints the statements of one body, a line each.
class BodyPrinter {
 public:
  BodyPrinter(const Module& module, const Function& function) : module_(module) {
    for (const Statement& statement : function.body) {
      const auto* instruction = std::get_if<Instruction>(&statement);
      if (instruction == nullptr) continue;
      guards_ = std::max(guards_, print_guard(module, *instruction).size());
      opcodes_ = std::max(opcodes_, instruction->mnemonic->text.size());
    }
    guards_ = std::min(guards_, widest_column);
    opcodes_ = std::min(opcodes_, widest_column);
  }

  std::string operator()(const Instruction& instruction) const {
    const std::string start = fmt::format("{:{}}", print_guard(module_, instruction), guards_);
    if (instruction.operands.empty()) {
      return indented(fmt::format("{}{};", start, instruction.mnemonic->text));
    }
    return indented(fmt::format("{}{:{}} {};", start, instruction.mnemonic->text, opcodes_,
                                joined(module_, instruction.operands)));
  }
  std::string operator()(const Label& label) const { return name_of(label.symbol) + ":"; }
  std::string operator()(const Declaration& declaration) const {
    return indented(print_declaration(*declaration.variable));
  }
  std::string operator()(const Brace& brace) {
    if (!brace.opens) --depth_;
    std::string line = indented(brace.opens ? "{" : "}");
    if (brace.opens) ++depth_;
    return line;
  }
  std::string operator()(const SourceMark& mark) const { return indented(mark.text); }
  std::string operator()(const Directive& directive) const { return indented(directive.text); }
  std::string operator()(const Targets& list) const {
    return fmt::format("{}: {} {};", name_of(list.symbol),
                       list.calls ? ".calltargets" : ".branchtargets",
                       joined(module_, list.targets));
  }
  std::string operator()(const Prototype& prototype) const {
    return fmt::format("{}: .callprototype {} _ {}{};", name_of(prototype.symbol),
                       print_parameters(prototype.results, " "),
                       print_parameters(prototype.parameters, " "),
                       prototype.no_return ? " .noreturn" : "");
  }

 private:
  std::string name_of(SymbolId id) const { return std::string(module_.symbols[id].name); }
  std::string indented(std::string_view text) const {
    return std::string(depth_ * indent_width, ' ').append(text);
  }

  const Module& module_;
  std::size_t depth_ = 1;
  std::size_t guards_ = 0;
  std::size_t opcodes_ = 0;
};

std::string print_function(const Module& module, const Function& function, bool with_body) {
  std::string text =
      fmt::format("\n{}{} ", prefix(function.linkage), function.is_entry ? ".entry" : ".func");
  if (!function.attribute.empty()) text += fmt::format("{} ", function.attribute);
  if (!function.results.empty()) text += print_parameters(function.results, " ") + " ";
  text += fmt::format("{}{}", function.name, print_parameters(function.parameters, "\n    "));
  for (const Tuning& tuning : function.tunings) {
    if (!with_body && function.is_entry) break;
    text += fmt::format("\n.{}{}{}", tuning.name, tuning.values.empty() ? "" : " ",
                        fmt::join(tuning.values, ", "));
  }
  if (!with_body) return text + ";\n";
  for (const Directive& pragma : function.pragmas) text += fmt::format("\n{}", pragma.text);
  text += "\n{\n";
  BodyPrinter printer(module, function);
  for (const Statement& statement : function.body) text += std::visit(printer, statement) + "\n";
  return text + "}\n";
}

}  // namespace

std::string print(const Module& module, const Operand& operand) {
  std::string text = print_bare(module, operand);
  if (operand.negated) {
    const Variable* variable =
        operand.symbol == no_symbol ? nullptr : module.symbols[operand.symbol].variable;
    text.insert(0, variable == nullptr || variable->type == Type::pred ? "!" : "-");
  }
  if (operand.component >= 0) text += fmt::format(".{}", "xyzw"[operand.component]);
  if (operand.suffix != nullptr) text += fmt::format(".{}", *operand.suffix);
  return text;
}

std::string print(const Module& module, const Instruction& instruction) {
  return fmt::format("{}{}{}{};", print_guard(module, instruction), instruction.mnemonic->text,
                     instruction.operands.empty() ? "" : " ", joined(module, instruction.operands));
}

std::string print(const Variable& variable) {
  std::string text = fmt::format("{}.{}", prefix(variable.linkage), to_string(variable.space));
  if (!variable.attribute.empty()) text += fmt::format(" {}", variable.attribute);
  if (variable.declared_alignment != 0)
    text += fmt::format(" .align {}", variable.declared_alignment);
  if (variable.lanes > 1) text += fmt::format(" .v{}", variable.lanes);
  text += fmt::format(" .{}", to_string(variable.type));
  if (variable.pointee) text += " .ptr";
  if (variable.pointee.value_or(Space::generic) != Space::generic) {
    text += fmt::format(" .{}", to_string(*variable.pointee));
  }
  if (variable.pointee_alignment != 0)
    text += fmt::format(" .align {}", variable.pointee_alignment);
  text += fmt::format(" {}", variable.name);
  if (variable.count) text += fmt::format("<{}>", *variable.count);
  for (const std::uint64_t size : variable.dimensions) {
    text += size == 0 ? "[]" : fmt::format("[{}]", size);
  }
  return text;
}

std::string print(const Module& module) {
  std::string text = fmt::format(".version {}.{}\n.target {}\n", module.version.major,
                                 module.version.minor, fmt::join(module.target, ", "));
  if (module.address_size != 0) text += fmt::format(".address_size {}\n", module.address_size);
  for (const auto& item : module.items) {
    if (const auto* declaration = std::get_if<Declaration>(&item)) {
      text += print_declaration(*declaration->variable) + "\n";
    } else if (const auto* directive = std::get_if<Directive>(&item)) {
      text += fmt::format("{}\n", directive->text);
    } else {
      const auto& place = std::get<FunctionItem>(item);
      text += print_function(module, module.functions[place.function], place.has_body);
    }
  }
  return text;
}

}  // namespace wattlab::ptx
