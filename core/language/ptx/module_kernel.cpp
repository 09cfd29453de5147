#include "core/language/ptx/module_kernel.h"

#include <algorithm>

#include "core/language/ptx/dependence/dependence.h"
#include "core/language/ptx/module_variables.h"

namespace wattlab::lab {
namespace {

class ModuleKernel final : public Kernel {
 public:
  ModuleKernel(std::unique_ptr<LoadedModule> module, std::shared_ptr<const ptx::Module> syntax,
               std::string entry, const LaunchShape& shape, LaunchHook before_launch,
               std::function<Report()> more)
      : module_(std::move(module)),
        syntax_(std::move(syntax)),
        entry_(std::move(entry)),
        shape_(shape),
        before_launch_(std::move(before_launch)),
        more_(std::move(more)) {}

  Status bind(std::span<const Argument> arguments) override {
    parameters_.clear();
    std::size_t count = 0;
    for (const Argument& argument : arguments) {
      std::span<const std::byte> value = argument.data.bytes();
      if (argument.passing == Passing::buffer || argument.passing == Passing::tensor) {
        const Buffer* buffer = TRY(place(argument, count++));
        value = std::as_bytes(std::span(&buffer->range.address, 1));
      }
      parameters_.emplace_back(value.begin(), value.end());
    }
    buffers_.resize(count);
    if (stage_ == Stage::launched) {
      for (const ModuleVariable& variable : variables_) TRY(reset(variable));
      stage_ = Stage::bound;
    }
    return {};
  }

  Status restore(std::span<const Argument> arguments, std::span<const std::string> names) override {
    const auto is_named = [&](const std::string& name) {
      return std::ranges::count(names, name) > 0;
    };
    for (const Buffer& buffer : buffers_) {
      if (!is_named(buffer.name)) continue;
      TRY(module_->write(buffer.range.address, arguments[buffer.parameter].data.bytes()));
    }
    for (const ModuleVariable& variable : variables_) {
      if (is_named(variable.name)) TRY(reset(variable));
    }
    return {};
  }

  Result<Seconds> launch(int count) override {
    if (stage_ != Stage::initialized) TRY(initialize());
    stage_ = Stage::launched;
    return module_->launch(entry_, shape_, parameters_, count);
  }

  Result<Outputs> read() override {
    Outputs outputs;
    for (const Buffer& buffer : buffers_) {
      outputs.buffers.push_back({buffer.name, TRY(read_tensor(*module_, buffer.range.address,
                                                              buffer.type, buffer.shape))});
    }
    return outputs;
  }

  Result<std::vector<NamedTensor>> read_variables() override {
    // What the hook writes is part of what a launch starts from.
    if (stage_ < Stage::initialized) TRY(initialize());
    std::vector<NamedTensor> contents;
    contents.reserve(variables_.size());
    for (const auto& [name, symbol, address, initial] : variables_) {
      contents.push_back(
          {name, TRY(read_tensor(*module_, address, initial.type(), initial.shape()))});
    }
    return contents;
  }

  Dependence dependence_on(std::string_view name) override {
    if (!dependences_) {
      std::vector<std::size_t> pointers(buffers_.size());
      std::ranges::transform(buffers_, pointers.begin(), &Buffer::parameter);
      dependences_ = ptx::find_dependences(*syntax_, *syntax_->find_function(entry_), pointers);
    }
    // A buffer and a variable may have the same name.
    std::optional<Dependence> most;
    const auto include = [&](Dependence found) { most = std::max(most.value_or(found), found); };
    for (const Buffer& buffer : buffers_) {
      if (buffer.name == name) include(dependences_->parameters[buffer.parameter]);
    }
    for (const ModuleVariable& variable : variables_) {
      if (variable.name != name) continue;
      include(variable.symbol == ptx::no_symbol ? dependences_->unnamed
                                                : dependences_->variables.at(variable.symbol));
    }
    return most.value_or(Dependence::control);
  }

  Report report() override {
    Report report = more_();
    report.append(module_->report());
    return report;
  }

 private:
  /// `bound` is after a bind that follows a launch, and `initialized` once the hook has run.
  enum class Stage { loaded, bound, initialized, launched };

  struct Buffer {
    std::string name;
    std::size_t parameter = 0;
    ElementType type = ElementType::u8;
    Shape shape;
    std::size_t bytes = 0;
    DeviceRange range;
  };

  /// Copies the argument to the device, into the memory of the last bind if that has its size.
  Result<const Buffer*> place(const Argument& argument, std::size_t index) {
    const auto bytes = argument.data.bytes();
    const bool reusable = index < buffers_.size() && buffers_[index].bytes == bytes.size();
    const DeviceRange range =
        reusable ? buffers_[index].range : TRY(module_->allocate(bytes.size(), argument.name));
    if (index == buffers_.size()) buffers_.emplace_back();
    buffers_[index] = {argument.name,         parameters_.size(), argument.data.type(),
                       argument.data.shape(), bytes.size(),       range};
    TRY(module_->write(range.address, bytes));
    return &buffers_[index];
  }

  Status initialize() {
    if (stage_ == Stage::loaded) {
      variables_ = TRY(initialize_variables(*module_, *syntax_, before_launch_, entry_, shape_));
    } else if (before_launch_) {
      TRY(before_launch_(*module_, entry_, shape_));
    }
    stage_ = Stage::initialized;
    return {};
  }

  Status reset(const ModuleVariable& variable) {
    return module_->write(variable.address, variable.initial.bytes());
  }

  std::unique_ptr<LoadedModule> module_;
  std::shared_ptr<const ptx::Module> syntax_;
  std::string entry_;
  LaunchShape shape_;
  LaunchHook before_launch_;
  std::function<Report()> more_;
  std::vector<Buffer> buffers_;
  ParameterBytes parameters_;
  std::vector<ModuleVariable> variables_;
  Stage stage_ = Stage::loaded;
  std::optional<ptx::Dependences> dependences_;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(std::unique_ptr<LoadedModule> module,
                                    std::shared_ptr<const ptx::Module> syntax, std::string entry,
                                    const LaunchShape& shape, LaunchHook before_launch,
                                    std::function<Report()> more) {
  return std::make_unique<ModuleKernel>(std::move(module), std::move(syntax), std::move(entry),
                                        shape, std::move(before_launch), std::move(more));
}

}  // namespace wattlab::lab
