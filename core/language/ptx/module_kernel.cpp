#include "core/language/ptx/module_kernel.h"

#include <algorithm>
#include <cstring>

#include "core/language/ptx/dependence/dependence.h"
#include "core/language/ptx/module_variables.h"

namespace wattlab::lab {
namespace {

bool is_on_device(const Argument& argument) {
  return argument.passing == Passing::buffer || argument.passing == Passing::tensor;
}

const ptx::Variable* find_declaration(const ptx::Module& syntax, std::string_view name) {
  const std::vector<NamedVariable> variables = name_variables(syntax);
  const auto found = std::ranges::find(variables, name, &NamedVariable::name);
  return found == variables.end() ? nullptr : found->declaration;
}

/// The buffers are numbered as the arguments are.
ptx::Dependences trace(const ptx::Module& syntax, std::span<const GridLaunch> launches,
                       std::span<const Argument> arguments) {
  ptx::Bindings bindings{.buffers = arguments.size()};
  const auto add_embedded = [&](ptx::SymbolId holder, const Argument& argument) {
    if (argument.tensor_map) bindings.pointers.push_back({holder, argument.tensor_map->argument});
    for (const EmbeddedPointer& pointer : argument.pointers) {
      const std::optional<TensorMap>& map = arguments[pointer.argument].tensor_map;
      bindings.pointers.push_back({holder, map ? map->argument : pointer.argument});
    }
  };
  for (const GridLaunch& launch : launches) {
    const ptx::Function* entry = bindings.entries.emplace_back(syntax.find_function(launch.entry));
    for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
      const ptx::SymbolId holder = entry->parameters.at(i)->symbol;
      const Argument& argument = arguments[launch.arguments[i]];
      if (is_on_device(argument)) bindings.pointers.push_back({holder, launch.arguments[i]});
      add_embedded(holder, argument);
    }
  }
  for (const Argument& argument : arguments) {
    if (argument.is_variable)
      add_embedded(find_declaration(syntax, argument.name)->symbol, argument);
  }
  return ptx::find_dependences(syntax, bindings);
}

class ModuleKernel final : public Kernel {
 public:
  ModuleKernel(std::unique_ptr<LoadedModule> module, std::shared_ptr<const ptx::Module> syntax,
               std::vector<GridLaunch> launches, LaunchHook before_launch,
               std::function<Report(std::size_t)> more)
      : module_(std::move(module)),
        syntax_(std::move(syntax)),
        launches_(std::move(launches)),
        before_launch_(std::move(before_launch)),
        more_(std::move(more)) {
    for (const GridLaunch& launch : launches_) calls_.push_back({launch.entry, launch.shape});
  }

  Status bind(std::span<const Argument> arguments) override {
    if (stage_ == Stage::launched) {
      for (const ModuleVariable& variable : variables_) TRY(reset(variable));
      stage_ = Stage::bound;
    }
    slots_.resize(arguments.size());
    outlines_.assign(arguments.begin(), arguments.end());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (is_on_device(arguments[i])) TRY(place(arguments[i], slots_[i]));
      outlines_[i].data = Tensor();
    }
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (const std::optional<TensorMap>& map = arguments[i].tensor_map) {
        slots_[i].map = TRY(module_->encode(*map, arguments[map->argument].data,
                                            slots_[map->argument].range.address));
      }
    }
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (is_on_device(arguments[i])) TRY(upload(arguments, i));
    }
    for (std::size_t i = 0; i < calls_.size(); ++i) {
      calls_[i].parameters.clear();
      for (const std::size_t index : launches_[i].arguments)
        calls_[i].parameters.push_back(parameter(arguments, index));
    }
    return {};
  }

  Status restore(std::span<const Argument> arguments, std::span<const std::string> names) override {
    const auto is_named = [&](const std::string& name) {
      return std::ranges::count(names, name) > 0;
    };
    for (const ModuleVariable& variable : variables_) {
      if (is_named(variable.name)) TRY(reset(variable));
    }
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (is_on_device(arguments[i]) && is_named(arguments[i].name)) TRY(upload(arguments, i));
    }
    return {};
  }

  void select(std::optional<std::size_t> launch) override { selected_ = launch; }

  Result<Seconds> launch(int count) override {
    if (stage_ != Stage::initialized && selected_.value_or(0) == 0) TRY(initialize());
    stage_ = Stage::launched;
    const std::span<const EntryCall> calls = narrowed(calls_);
    if (calls.size() > 1) return module_->launch_in_turn(calls, count);
    return module_->launch(calls.front().entry, calls.front().shape, calls.front().parameters,
                           count);
  }

  Result<Outputs> read() override {
    Outputs outputs;
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      if (!is_on_device(outlines_[i])) continue;
      Tensor contents =
          TRY(module_->snapshot(slots_[i].range.address, slots_[i].type, slots_[i].shape));
      for (const EmbeddedPointer& pointer : outlines_[i].pointers) {
        std::memset(&contents.mutable_bytes()[pointer.offset], 0,
                    embedded(pointer.argument).size());
      }
      if (slots_[i].map) std::ranges::fill(contents.mutable_bytes(), std::byte{0});
      outputs.buffers.push_back({outlines_[i].name, std::move(contents)});
    }
    return outputs;
  }

  Result<std::vector<NamedTensor>> read_variables() override {
    // What the hook writes is part of what a launch starts from.
    if (stage_ < Stage::initialized) TRY(initialize());
    std::vector<NamedTensor> contents;
    contents.reserve(variables_.size());
    for (const auto& [name, symbol, address, initial] : variables_) {
      contents.push_back({name, TRY(module_->snapshot(address, initial.type(), initial.shape()))});
    }
    return contents;
  }

  Dependence dependence_on(std::string_view name) override {
    if (!dependences_.contains(selected_))
      dependences_[selected_] = trace(*syntax_, narrowed(launches_), outlines_);
    const ptx::Dependences& found = dependences_[selected_];
    // A buffer and a variable may have the same name.
    std::optional<Dependence> most;
    const auto include = [&](Dependence one) { most = std::max(most.value_or(one), one); };
    for (std::size_t i = 0; i < outlines_.size(); ++i) {
      if (outlines_[i].name == name && is_on_device(outlines_[i])) include(found.buffers[i]);
    }
    for (const ModuleVariable& variable : variables_) {
      if (variable.name != name) continue;
      include(variable.symbol == ptx::no_symbol ? found.unnamed
                                                : found.variables.at(variable.symbol));
    }
    return most.value_or(Dependence::control);
  }

  Report report() override {
    Report report = more_(selected_.value_or(launches_.size() - 1));
    report.append(module_->report());
    return report;
  }

 private:
  /// `bound` is after a bind that follows a launch, and `initialized` once the hook has run.
  enum class Stage { loaded, bound, initialized, launched };

  /// Where an argument lies on the device.
  struct Slot {
    ElementType type = ElementType::u8;
    Shape shape;
    std::optional<std::size_t> bytes;
    DeviceRange range;
    std::optional<TensorMapBytes> map;
  };

  template <typename T>
  std::span<const T> narrowed(const std::vector<T>& all) const {
    return selected_ ? std::span(all).subspan(*selected_, 1) : std::span(all);
  }

  /// Keeps the memory of the last bind, if that has the argument's size.
  Status place(const Argument& argument, Slot& slot) {
    const std::size_t bytes = argument.data.bytes().size();
    if (slot.bytes != bytes) {
      slot.range = TRY(argument.is_variable
                           ? module_->find_variable(find_declaration(*syntax_, argument.name)->name)
                           : module_->allocate(bytes, argument.name));
    }
    slot = {argument.data.type(), argument.data.shape(), bytes, slot.range};
    return {};
  }

  /// What stands for an argument in a struct: a tensor map itself, or a buffer's address.
  std::span<const std::byte> embedded(std::size_t index) const {
    const Slot& slot = slots_[index];
    return slot.map ? std::span<const std::byte>(*slot.map)
                    : std::as_bytes(std::span(&slot.range.address, 1));
  }

  std::vector<std::byte> with_addresses(std::span<const Argument> arguments,
                                        std::size_t index) const {
    const Argument& argument = arguments[index];
    const std::span<const std::byte> own =
        slots_[index].map ? embedded(index) : argument.data.bytes();
    std::vector<std::byte> bytes(own.begin(), own.end());
    for (const auto& [offset, buffer] : argument.pointers) {
      std::ranges::copy(embedded(buffer), &bytes[offset]);
    }
    return bytes;
  }

  Status upload(std::span<const Argument> arguments, std::size_t index) {
    const Argument& argument = arguments[index];
    const std::uint64_t address = slots_[index].range.address;
    return argument.pointers.empty() && !argument.tensor_map
               ? module_->write(address, argument.data.bytes())
               : module_->write(address, with_addresses(arguments, index));
  }

  std::vector<std::byte> parameter(std::span<const Argument> arguments, std::size_t index) const {
    if (!is_on_device(arguments[index])) return with_addresses(arguments, index);
    const auto address = std::as_bytes(std::span(&slots_[index].range.address, 1));
    return {address.begin(), address.end()};
  }

  Status initialize() {
    const auto run_hook = [&](LoadedModule& module) -> Status {
      if (!before_launch_) return {};
      for (const GridLaunch& launch : launches_)
        TRY(before_launch_(module, launch.entry, launch.shape));
      return {};
    };
    if (stage_ == Stage::loaded) {
      variables_ = TRY(initialize_variables(*module_, *syntax_, run_hook));
    } else {
      TRY(run_hook(*module_));
    }
    stage_ = Stage::initialized;
    return {};
  }

  Status reset(const ModuleVariable& variable) {
    return module_->write(variable.address, variable.initial.bytes());
  }

  std::unique_ptr<LoadedModule> module_;
  std::shared_ptr<const ptx::Module> syntax_;
  std::vector<GridLaunch> launches_;
  LaunchHook before_launch_;
  std::function<Report(std::size_t)> more_;
  std::optional<std::size_t> selected_;
  /// The arguments without their data, and where each is.
  std::vector<Argument> outlines_;
  std::vector<Slot> slots_;
  std::vector<EntryCall> calls_;
  std::vector<ModuleVariable> variables_;
  Stage stage_ = Stage::loaded;
  std::map<std::optional<std::size_t>, ptx::Dependences> dependences_;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(std::unique_ptr<LoadedModule> module,
                                    std::shared_ptr<const ptx::Module> syntax,
                                    std::vector<GridLaunch> launches, LaunchHook before_launch,
                                    std::function<Report(std::size_t launch)> more) {
  return std::make_unique<ModuleKernel>(std::move(module), std::move(syntax), std::move(launches),
                                        std::move(before_launch), std::move(more));
}

Diagnostics warn_of_unset_variables(const ptx::Module& syntax, const CompileRequest& request) {
  std::vector<NamedVariable> unset = name_variables(syntax);
  std::erase_if(unset, [&](const NamedVariable& variable) {
    return !variable.declaration->initializer.empty() ||
           std::ranges::any_of(request.arguments, [&](const Argument& argument) {
             return argument.is_variable && argument.name == variable.name;
           });
  });
  if (unset.empty()) return {};
  const auto only_read = trace(syntax, request.launches, request.arguments).only_read;
  Diagnostics warnings;
  for (const auto& [name, declaration] : unset) {
    if (!std::ranges::binary_search(only_read, declaration->symbol)) continue;
    warnings.push_back(
        {syntax.at(declaration->position), Severity::warning,
         fmt::format("{} is read but never written or set, so it holds zeros; give it "
                     "values with a [[global]] named {}",
                     name, name)});
  }
  return warnings;
}

}  // namespace wattlab::lab
