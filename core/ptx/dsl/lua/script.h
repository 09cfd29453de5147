#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "core/base/source.h"
#include "core/ptx/dsl/generated.h"
#include "core/ptx/dsl/lua/limits.h"
#include "core/ptx/dsl/stream.h"

namespace wattlab::ptx::dsl {

struct ScriptOptions {
  using Value = std::variant<bool, std::int64_t, double, std::string>;

  /// The script's `params`.
  std::map<std::string, Value, std::less<>> params;
  bool with_tests = false;
  Limits limits;
};

/// A name that a script declares or that its fragments inject.
struct ScriptName {
  std::string name;
  /// Such as "Register .u32, declared at line 7".
  std::string detail;
};

struct Binding;

/// A program in the Lua DSL. Its failures are placed at its own lines, or at those of a file
/// that it requires.
class Script {
 public:
  Script(Source source, ScriptOptions options);
  Script(const Script&) = delete;
  Script& operator=(const Script&) = delete;
  ~Script();

  /// Runs the file, once, and builds what it returns. The hooks in the result call back into this
  /// script, which must outlive them.
  Result<Generated> generate();

  /// Those that are part of the module.
  std::vector<const Stream*> streams() const;
  /// The stream's `records`, or else one record.
  Result<std::vector<std::byte>> pack(std::string_view stream);

  /// As far as the script got, even if it failed.
  std::vector<ScriptName> names() const;
  /// What it has printed since the last call, as notes.
  Diagnostics take_notes();
  /// Where the text of a line starts.
  Location location_of(const Line& line) const;
  /// The lines of the script's own file that led there, innermost first.
  std::vector<int> own_lines(const Origin& origin) const;

 private:
  std::unique_ptr<Binding> binding_;
};

}  // namespace wattlab::ptx::dsl
