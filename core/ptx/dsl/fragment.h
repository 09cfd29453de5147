#pragma once

#include <any>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/result.h"
#include "core/ptx/dsl/line.h"
#include "core/ptx/types.h"

namespace wattlab::ptx::dsl {

class Builder;
class Device;

using Hook = std::function<void(Builder&)>;
using DeviceHook = std::function<Status(Device&)>;
/// Allocates, launches and reads back. True if the test passed.
using TestCall = std::function<Result<bool>(Device&)>;

struct EntryParameter {
  Type type = Type::u64;
  std::string name;
  /// Set for an array by value, which is how a struct is passed.
  std::optional<std::uint64_t> count;
};

/// A reusable part of a kernel. Its address is its identity: a module has one instance of it,
/// however many depend on it. Every field is optional.
struct Fragment {
  /// For messages; for an entry, also its name in the PTX.
  std::string name;
  Line line;
  std::vector<const Fragment*> deps;
  /// What Builder::injected finds.
  std::map<std::string, std::any> inject;

  /// Once at module scope, dependencies first.
  Hook module_setup;
  /// Before the body of each entry that depends on this, dependencies first.
  Hook entry_setup;
  /// After that body, in reverse.
  Hook entry_teardown;
  /// After all code is emitted, to set deferred values.
  Hook finalize;
  /// On the host before a launch of such an entry, dependencies first.
  DeviceHook device_init;
  /// Each depends on this fragment, whether or not it says so.
  std::vector<const Fragment*> tests;

  /// A fragment with a body is an entry.
  Hook body;
  std::vector<EntryParameter> params;
  /// An entry with a call is a test.
  TestCall call;
};

/// "'mwc'", "the fragment at line 3".
std::string describe(const Fragment& fragment);

/// The fragments that a module's roots need. Construction refuses a cycle.
class FragmentGraph {
 public:
  FragmentGraph(std::span<const Fragment* const> roots, bool with_tests);

  /// All of them, dependencies first.
  const std::vector<const Fragment*>& all() const { return all_; }
  /// What `entry` needs, dependencies first, and then itself.
  std::vector<const Fragment*> needed_by(const Fragment& entry) const;

 private:
  class Walk;
  std::vector<const Fragment*> all_;
  /// For a test, the fragments that list it.
  std::map<const Fragment*, std::vector<const Fragment*>> owners_;
};

}  // namespace wattlab::ptx::dsl
