#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/base/diagnostic.h"
#include "core/ptx/opcode.h"
#include "core/ptx/types.h"

// The views, spans and pointers in a tree refer to storage that its Module owns.

namespace wattlab::ptx {

/// An index into Module::symbols. Two names that mean different things never share one.
using SymbolId = std::uint32_t;
inline constexpr SymbolId no_symbol = ~SymbolId{0};

enum class Linkage : std::uint8_t { none, external, visible, weak, common };

/// An address inside an initializer.
struct Relocation {
  /// Where the value goes in Variable::initial_bytes. Its size is that of the variable's type.
  std::size_t offset = 0;
  /// A variable or a function.
  SymbolId symbol = no_symbol;
  std::int64_t addend = 0;
  /// Written `generic(name)`; otherwise the address is an offset within the symbol's own space.
  bool generic = false;
  /// Written `0xFF00(name)`: the value is this byte of the address, 0 being the lowest.
  std::optional<int> byte;
};

/// A declared register, run of registers, parameter or piece of memory.
struct Variable {
  std::string_view name;
  Position position;
  /// no_symbol for `%r<8>`, whose registers each get a symbol when first used, and for `_`.
  SymbolId symbol = no_symbol;
  Linkage linkage = Linkage::none;
  Space space = Space::reg;
  Type type = Type::none;
  /// 1, or the N of `.vN`.
  int lanes = 1;
  /// As written; 0 if not.
  std::uint32_t declared_alignment = 0;
  /// The 8 of `%r<8>`.
  std::optional<std::uint32_t> count;
  /// The first is 0 for `[]`, unless an initializer gives the size.
  std::vector<std::uint64_t> dimensions;
  /// Set for a `.ptr` parameter: the space that it points into.
  std::optional<Space> pointee;
  std::uint32_t pointee_alignment = 0;
  /// `.attribute(…)` as written.
  std::string_view attribute;
  /// What follows `=`, as written.
  std::string_view initializer;
  /// The start of the contents; the rest is zero.
  std::vector<std::byte> initial_bytes;
  std::vector<Relocation> relocations;

  /// In bytes; 0 for an array of unknown size.
  std::uint64_t size() const;
  std::uint64_t alignment() const;
};

enum class SymbolKind : std::uint8_t {
  reg,
  /// Anything with an address, `.param` included.
  variable,
  function,
  label,
  /// The label of `.branchtargets` or `.calltargets`.
  targets,
  /// The label of `.callprototype`.
  prototype,
  /// Only in a module that has errors.
  undeclared,
};

struct Symbol {
  std::string_view name;
  SymbolKind kind = SymbolKind::undeclared;
  Position position;
  /// For a register or variable.
  const Variable* variable = nullptr;
  /// For a function, its index in Module::functions, after `.alias` is followed. Otherwise the
  /// function that declares the name, or -1 at module scope.
  int function = -1;
  /// For a label, targets or prototype, its index in that function's body.
  std::uint32_t statement = 0;
};

enum class OperandKind : std::uint8_t {
  /// `symbol` is a register; `value` is the 4 of the rare `%r1+4`.
  reg,
  /// `symbol` is a variable, function or label; `value` is the 4 of `table+4`.
  name,
  special,
  /// Constant expressions are folded, WARP_SZ too.
  integer,
  /// `0f3F800000`: `value` holds the 32 bits.
  f32,
  /// A decimal or `0d…` literal: `value` holds the 64 bits.
  f64,
  /// `[symbol+value]`, where symbol is a register, a variable or no_symbol. `table[3]` is read as
  /// this too. `elements` holds the register of `table[%r1]`, which counts array elements.
  address,
  /// `[texture, sampler, {x, y}]`: the parts are `elements`.
  coordinates,
  /// `{a, b}`
  vector,
  /// `p|q`
  pair,
  /// `(a, b)` in a call.
  list,
  /// `_`
  sink,
};

struct Operand {
  OperandKind kind = OperandKind::sink;
  /// `!p`, or `-a` in vmad.
  bool negated = false;
  /// Written `name+value`, even if the value is 0.
  bool has_offset = false;
  /// An address written `table[3]`, which mov and cvta take as a value.
  bool indexed = false;
  /// 0 to 3 for `.x` to `.w` of a vector or special register; otherwise -1.
  std::int8_t component = -1;
  Special special = Special::tid;
  SymbolId symbol = no_symbol;
  std::int64_t value = 0;
  Position position;
  std::span<const Operand> elements;
  /// A video selector such as `.b0`, or the `.unified` after an address; without the dot.
  const std::string_view* suffix = nullptr;
};

enum class Role : std::uint8_t { destination, source, address, label, other };

/// What the table of instructions says of one operand.
struct OperandRule {
  Role role = Role::other;
  /// Of the value, or of each element of a vector. `none` where the table leaves it open.
  Type type = Type::none;
  /// Elements of a vector: 1 for a scalar, 0 for any number.
  int lanes = 1;
  /// Whether it may be in braces, even as one element.
  bool may_be_braced = false;
  /// A register may be wider than the type, as in ld, st and cvt.
  bool may_be_wider = false;
  /// A destination may be followed by `|p`.
  bool may_pair = false;
  /// A destination may be `_`.
  bool may_discard = false;
  /// It must be a constant.
  bool constant = false;
  /// ptxas does not hold it to this rule, so breaking it draws only a warning.
  bool lax = false;
};

enum class Rounding : std::uint8_t { none, rn, rz, rm, rp, rna, rs, rni, rzi, rmi, rpi };

/// An opcode with its modifiers, decoded once for all instructions that are spelled alike.
struct Mnemonic {
  /// "ld.global.v2.f32"
  std::string_view text;
  Opcode opcode = Opcode::unknown;
  /// Every word after the opcode, in order and without dots: "global", "v2", "f32".
  std::vector<std::string_view> modifiers;
  /// The modifiers that are types, in order.
  std::vector<Type> types;
  /// The modifiers that are state spaces, in order.
  std::vector<Space> spaces;
  /// 1, or the N of `.vN`.
  int lanes = 1;
  Rounding rounding = Rounding::none;
  /// Whether the table has this form.
  bool known = false;
  /// A modifier that has no place in the form, but that ptxas lets pass; empty if there is none.
  std::string_view superfluous;
  /// The oldest target that has it: 80 for sm_80.
  int architecture = 0;
  /// The lists of operands that it may take. Empty where the table leaves them open.
  std::vector<std::vector<OperandRule>> signatures;

  bool has(std::string_view modifier) const;
  Type type(std::size_t index = 0) const {
    return index < types.size() ? types[index] : Type::none;
  }
  Space space() const { return spaces.empty() ? Space::generic : spaces.front(); }
};

struct Instruction {
  /// Of the opcode.
  Position position;
  const Mnemonic* mnemonic = nullptr;
  /// The register of `@p` or `@!p`, or null.
  const Operand* guard = nullptr;
  /// As written. For a call, see call_parts.
  std::span<const Operand> operands;

  Opcode opcode() const { return mnemonic->opcode; }
  /// One for each operand; empty if no signature has as many.
  std::span<const OperandRule> rules() const;
};

/// `call (results), callee, (arguments), targets;`
struct CallParts {
  std::span<const Operand> results;
  /// A function's name or a register.
  const Operand* callee = nullptr;
  std::span<const Operand> arguments;
  /// For an indirect call, a prototype, a list of targets or a table; otherwise null.
  const Operand* targets = nullptr;
};
/// Empty if the operands are not those of a call, which the checker refuses.
std::optional<CallParts> call_parts(const Instruction& call);

struct Label {
  Position position;
  SymbolId symbol = no_symbol;
};

/// `name: .branchtargets a, b;` or `name: .calltargets f, g;`
struct Targets {
  Position position;
  SymbolId symbol = no_symbol;
  bool calls = false;
  std::span<const Operand> targets;
};

/// `name: .callprototype (results) _ (parameters);`
struct Prototype {
  Position position;
  SymbolId symbol = no_symbol;
  std::span<const Variable* const> results;
  std::span<const Variable* const> parameters;
  bool no_return = false;
};

struct Declaration {
  const Variable* variable = nullptr;
};

/// `{` or `}` inside a body. Names are already resolved, so it has no effect on a run.
struct Brace {
  Position position;
  bool opens = true;
};

/// `.loc`: where the instructions that follow come from.
struct SourceMark {
  Position position;
  /// A key of Module::files.
  int file = 0;
  Position source;
  /// For inlined code, the place of the call.
  int inlined_file = 0;
  Position inlined_at;
  std::string_view text;
};

/// What has no effect on a result, as written: `.pragma`, `.section`, `.file`, `.alias`.
struct Directive {
  Position position;
  std::string_view text;
};

using Statement =
    std::variant<Instruction, Label, Declaration, Brace, SourceMark, Targets, Prototype, Directive>;

/// `.maxntid 256, 1, 1`, `.noreturn` and the like.
struct Tuning {
  Position position;
  /// Without the dot.
  std::string_view name;
  std::vector<std::uint32_t> values;
};

/// An `.entry` or a `.func`. Where it is declared and then defined, this is the definition.
struct Function {
  std::string_view name;
  Position position;
  SymbolId symbol = no_symbol;
  Linkage linkage = Linkage::none;
  bool is_entry = false;
  /// False for a declaration alone, such as that of vprintf.
  bool defined = false;
  std::string_view attribute;
  /// Each is in the space `param` or `reg`.
  std::vector<const Variable*> results;
  std::vector<const Variable*> parameters;
  std::vector<Tuning> tunings;
  std::vector<Directive> pragmas;
  /// Flat: nested scopes appear as braces.
  std::vector<Statement> body;
  /// Of the closing brace.
  Position end;
  /// The symbols that it declares, parameters too, are those in [first_symbol, end_symbol) whose
  /// kind is not `function` and whose `function` is this one.
  SymbolId first_symbol = 0;
  SymbolId end_symbol = 0;

  const Tuning* tuning(std::string_view directive) const;
};

/// A place where a function is declared or defined.
struct FunctionItem {
  int function = 0;
  bool has_body = false;
};

struct SourceFile {
  int number = 0;
  std::string path;
};

struct Version {
  int major = 0;
  int minor = 0;

  auto operator<=>(const Version&) const = default;
};

struct Module {
  /// Of the source, for diagnostics.
  std::string path;
  Version version;
  Position version_position;
  /// The words of `.target`: "sm_90a", "debug".
  std::vector<std::string_view> target;
  Position target_position;
  /// 90 for sm_90a.
  int architecture = 0;
  /// 0 where the module does not say.
  int address_size = 0;

  std::vector<Symbol> symbols;
  /// Those at module scope.
  std::vector<const Variable*> variables;
  std::vector<Function> functions;
  std::vector<SourceFile> files;
  /// All that is at module scope, in the order of the text.
  std::vector<std::variant<Declaration, FunctionItem, Directive>> items;
  std::shared_ptr<const void> storage;

  const Function* find_function(std::string_view name) const;
  Location at(Position position) const { return {path, position}; }
};

}  // namespace wattlab::ptx
