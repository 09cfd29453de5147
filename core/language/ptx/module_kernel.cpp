#include "core/language/ptx/module_kernel.h"

namespace wattlab::lab {
namespace {

class ModuleKernel final : public Kernel {
 public:
  ModuleKernel(std::unique_ptr<LoadedModule> module, std::string entry, const LaunchShape& shape,
               LaunchHook before_launch, std::function<Report()> more)
      : module_(std::move(module)),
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
    return {};
  }

  Result<Seconds> launch(int count) override {
    if (before_launch_) TRY(before_launch_(*module_, entry_, shape_));
    return module_->launch(entry_, shape_, parameters_, count);
  }

  Result<Outputs> read() override {
    Outputs outputs;
    for (const Buffer& buffer : buffers_) {
      Tensor contents = TRY(Tensor::zeros(buffer.type, buffer.shape));
      TRY(module_->read(buffer.range.address, contents.mutable_bytes()));
      outputs.buffers.push_back({buffer.name, std::move(contents)});
    }
    return outputs;
  }

  Report report() override {
    Report report = more_();
    report.append(module_->report());
    return report;
  }

 private:
  struct Buffer {
    std::string name;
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
    buffers_[index] = {argument.name, argument.data.type(), argument.data.shape(), bytes.size(),
                       range};
    TRY(module_->write(range.address, bytes));
    return &buffers_[index];
  }

  std::unique_ptr<LoadedModule> module_;
  std::string entry_;
  LaunchShape shape_;
  LaunchHook before_launch_;
  std::function<Report()> more_;
  std::vector<Buffer> buffers_;
  ParameterBytes parameters_;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(std::unique_ptr<LoadedModule> module, std::string entry,
                                    const LaunchShape& shape, LaunchHook before_launch,
                                    std::function<Report()> more) {
  return std::make_unique<ModuleKernel>(std::move(module), std::move(entry), shape,
                                        std::move(before_launch), std::move(more));
}

}  // namespace wattlab::lab
