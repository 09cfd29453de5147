#pragma once

#include <any>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/ptx/dsl/generated.h"
#include "core/ptx/dsl/refusal.h"
#include "core/ptx/dsl/target.h"
#include "core/tensor/element.h"

namespace wattlab::ptx::dsl {

inline constexpr int max_passes = 10;
inline constexpr int max_block_depth = 64;
inline constexpr std::size_t max_statements = 200'000;
inline constexpr std::size_t max_text_bytes = std::size_t{32} << 20;
/// Of a name, an opcode or a string operand.
inline constexpr std::size_t max_word_bytes = 256;

struct BuildOptions {
  /// The file that diagnostics name.
  std::string path;
  /// Whether the fragments' tests are built into the module.
  bool with_tests = false;
  /// Where in that file the caller now is. Without an answer, the running fragment's line is used.
  std::function<Origin()> locate;
  /// What a name in a string operand stands for, given the variable that is bound to it or null.
  /// It lets a caller's unbound registers be named there.
  std::function<Name(std::string_view name, const Name& bound)> name_in_text;
};

/// The elements of a piece of memory.
struct Extent {
  enum class Kind { scalar, array, unsized };
  static Extent array(Operand count) { return {Kind::array, std::move(count)}; }
  static Extent unsized() { return {Kind::unsized}; }

  Kind kind = Kind::scalar;
  Operand count = 1;
};

/// Assembles fragments into one flat PTX module.
///
/// All but `build` are for the fragments' hooks to call. A mistake there throws a Refusal, which
/// unwinds the hook and comes out of `build` as a failure.
class Builder {
 public:
  explicit Builder(BuildOptions options = {});
  ~Builder();

  /// Emits every entry among `roots` and what they need.
  Result<Generated> build(std::span<const Fragment* const> roots);

  /// Declares a register and binds its name in the current scope.
  Name reg(Type type, const std::string& name);
  /// Declares several in one statement. Unbound ones are known only through the result, so they
  /// hide nothing from the functions that are called next.
  std::vector<Name> regs(Type type, std::span<const std::string> names, bool bound = true);
  /// `space` is global, shared, constant or local.
  Name mem(Space space, Type type, const std::string& name, const Extent& extent = {},
           std::span<const Operand> initialiser = {});

  void op(const std::string& mnemonic, std::vector<Operand> operands = {},
          std::optional<Guard> guard = {});
  void label(const std::string& name);
  void comment(std::string_view text);
  /// A `{ }` scope around what `body` emits.
  void block(std::string_view why, const std::function<void()>& body);
  /// One that must be set by the end of this pass.
  Deferred deferred();
  /// Puts the thread's index in the whole grid, x fastest, in a register of 32 or 64 bits.
  void get_gtid(const Name& destination);

  /// Asks for another pass, from clean, once this one ends.
  void recompile();
  /// Counts from 1.
  int pass() const { return pass_number_; }
  /// In place of the oldest target that has the module's instructions.
  void set_target(Target target);

  /// The variable of that name in scope. Refuses one that is gone or was never declared.
  Name operator[](std::string_view name) const;
  /// Null if there is none in scope.
  Name find(std::string_view name) const;
  /// Refuses `name` if it was declared and its scope has ended.
  void refuse_if_gone(std::string_view name) const;
  /// What a fragment of the module adds under `name`, or null.
  const std::any* injected(std::string_view name) const;
  /// Those in scope and those injected.
  std::vector<std::string_view> visible_names() const;
  /// Every name that the latest pass declared, even if it failed.
  std::vector<Name> declared_names() const;

  Origin origin() const;

 private:
  struct Statement;
  struct Pass;

  Pass& current() const;
  Statement& add(Statement statement);
  void require_entry(std::string_view what) const;
  Name declare(Variable variable, bool bound);
  void bind_names(Operand& operand) const;

  void run(const Fragment& fragment, const Hook& hook);
  void run_pass(const FragmentGraph& graph);
  void collect_injections(const FragmentGraph& graph);
  void emit_entry(const Fragment& entry, const std::vector<const Fragment*>& needed);
  Generated finish();

  BuildOptions options_;
  int pass_number_ = 0;
  std::unique_ptr<Pass> pass_;
};

}  // namespace wattlab::ptx::dsl
