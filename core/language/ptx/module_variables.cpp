#include "core/language/ptx/module_variables.h"

#include <set>

#include "core/ptx/variable_name.h"

namespace wattlab::lab {
namespace {

class AllocationRecorder final : public LoadedModule {
 public:
  explicit AllocationRecorder(LoadedModule& inner) : inner_(inner) {}

  const std::vector<DeviceRange>& allocations() const { return allocations_; }

  Result<DeviceRange> allocate(std::size_t size, std::string_view name) override {
    return allocations_.emplace_back(TRY(inner_.allocate(size, name)));
  }
  Result<DeviceRange> find_variable(std::string_view name) override {
    return inner_.find_variable(name);
  }
  Status write(std::uint64_t address, std::span<const std::byte> bytes) override {
    return inner_.write(address, bytes);
  }
  Status read(std::uint64_t address, std::span<std::byte> bytes) override {
    return inner_.read(address, bytes);
  }
  Status prepare(std::string_view entry, const LaunchShape& shape) override {
    return inner_.prepare(entry, shape);
  }
  Result<Seconds> launch(std::string_view entry, const LaunchShape& shape,
                         const ParameterBytes& parameters, int count) override {
    return inner_.launch(entry, shape, parameters, count);
  }
  Report report() override { return inner_.report(); }

 private:
  LoadedModule& inner_;
  std::vector<DeviceRange> allocations_;
};

Result<Tensor> read_range(LoadedModule& module, DeviceRange range, ElementType type) {
  return module.snapshot(range.address, type,
                         {static_cast<std::int64_t>(range.size / size_of(type))});
}

}  // namespace

std::vector<NamedVariable> name_variables(const ptx::Module& syntax) {
  std::vector<NamedVariable> variables;
  std::set<std::string> names;
  for (const ptx::Symbol& symbol : syntax.symbols) {
    const ptx::Variable* variable = symbol.variable;
    if (variable == nullptr ||
        (variable->space != ptx::Space::global && variable->space != ptx::Space::constant))
      continue;
    std::string name = ptx::plain_variable_name(variable->name);
    if (!names.insert(name).second) name = variable->name;
    variables.push_back({std::move(name), variable});
  }
  return variables;
}

VariableDeclaration describe_variable(const NamedVariable& variable) {
  std::string type(to_string(variable.declaration->type));
  if (kind_of(variable.declaration->type) == ptx::TypeKind::signed_integer) type.front() = 'i';
  return {variable.name, parse_element_type(type), variable.declaration->size()};
}

Result<std::vector<ModuleVariable>> initialize_variables(
    LoadedModule& module, const ptx::Module& syntax,
    const std::function<Status(LoadedModule&)>& set_up) {
  AllocationRecorder recorder(module);
  TRY(set_up(recorder));

  std::vector<ModuleVariable> variables;
  for (const NamedVariable& variable : name_variables(syntax)) {
    if (variable.declaration->space != ptx::Space::global) continue;
    // A driver may drop a variable that nothing uses.
    const auto range = module.find_variable(variable.declaration->name);
    if (!range) continue;
    const ElementType type = describe_variable(variable).type.value_or(ElementType::u8);
    variables.push_back({variable.name, variable.declaration->symbol, range->address,
                         TRY(read_range(module, *range, type))});
  }
  int number = 0;
  for (const DeviceRange& range : recorder.allocations()) {
    variables.push_back({fmt::format("buffer {} of device_init", ++number), ptx::no_symbol,
                         range.address, TRY(read_range(module, range, ElementType::u8))});
  }
  return variables;
}

}  // namespace wattlab::lab
