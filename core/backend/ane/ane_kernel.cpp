#include "core/backend/ane/ane_kernel.h"

#include <algorithm>

#include "core/mil/ane/rules.h"

namespace wattlab::ane {
namespace {

/// The inputs, or the outputs, with a surface for each.
struct Side {
  std::vector<Port> ports;
  std::vector<Surface> surfaces;

  /// All of one size, and not too small, or the engine fails with status 0x1d.
  Status allocate(const Engine& engine, bool may_hold_weights) {
    std::size_t size = mil::min_surface_bytes;
    for (const Port& port : ports) size = std::max(size, port.bytes);
    for (const Port& port : ports) {
      const bool weights = may_hold_weights && port.name == weights_input;
      surfaces.push_back(
          TRY(Surface::create(engine.objc, engine.surfaces, size,
                              weights ? Surface::Use::weights : Surface::Use::data)));
    }
    return {};
  }

  std::optional<std::size_t> find(std::string_view name) const {
    const auto found = std::ranges::find(ports, name, &Port::name);
    return found == ports.end() ? std::nullopt : std::optional<std::size_t>(found - ports.begin());
  }

  Result<NamedTensor> read(const std::string& name) const {
    const std::size_t index = find(name).value();
    Tensor tensor = TRY(Tensor::zeros(ports[index].type, ports[index].shape));
    TRY(surfaces[index].read(tensor.mutable_bytes()));
    return NamedTensor{name, std::move(tensor)};
  }
};

class AneKernel final : public Kernel {
 public:
  AneKernel(std::shared_ptr<const Engine> engine, Plan plan, Report report)
      : engine_(std::move(engine)),
        plan_(std::move(plan)),
        report_(std::move(report)),
        inputs_{plan_.inputs, {}},
        outputs_{plan_.outputs, {}},
        request_(engine_->objc.retain(nullptr)) {}

  Status load() {
    model_ = TRY(Model::compile(*engine_, plan_.text, plan_.weights));
    TRY(inputs_.allocate(*engine_, true));
    TRY(outputs_.allocate(*engine_, false));
    const auto weights = inputs_.find(weights_input);
    request_ = TRY(model_->make_request(inputs_.surfaces, outputs_.surfaces,
                                        weights ? &inputs_.surfaces[*weights] : nullptr));
    return {};
  }

  Status bind(std::span<const Argument> arguments) override {
    states_.clear();
    for (const Argument& argument : arguments) {
      const auto index = inputs_.find(argument.name);
      if (!index) return fail("the model has no input named '{}'", argument.name);
      const Port& port = inputs_.ports[*index];
      const Tensor& data = argument.data;
      if (data.type() != port.type || data.shape() != port.shape) {
        return fail("'{}' is {}, but the model was compiled for {}", port.name,
                    format_type(data.type(), data.shape()), format_type(port.type, port.shape));
      }
      TRY(inputs_.surfaces[*index].write(data.bytes()));
      if (argument.passing == Passing::buffer) states_.push_back(argument.name);
    }
    return {};
  }

  Result<Seconds> launch(int count) override {
    const Instant start = Clock::now();
    for (int done = 0; done < count; ++done) {
      TRY(model_->evaluate(request_.get()));
      for (const auto& [state, next] : plan_.next_states) TRY(carry_over(next, state));
    }
    return elapsed_since(start);
  }

  Result<Outputs> read() override {
    Outputs outputs;
    for (const std::string& name : states_) outputs.buffers.push_back(TRY(inputs_.read(name)));
    for (const std::string& name : plan_.results)
      outputs.results.push_back(TRY(outputs_.read(name)));
    return outputs;
  }

  Report report() override { return report_; }

 private:
  Status carry_over(const std::string& output, const std::string& input) const {
    const std::size_t from = outputs_.find(output).value();
    const Surface& to = inputs_.surfaces[inputs_.find(input).value()];
    Status written;
    TRY(outputs_.surfaces[from].with_lock(Surface::Access::read, [&](std::span<std::byte> bytes) {
      written = to.write(bytes.first(outputs_.ports[from].bytes));
    }));
    return written;
  }

  // Released from the last to the first: the request, the model, and only then the surfaces.
  std::shared_ptr<const Engine> engine_;
  Plan plan_;
  Report report_;
  std::vector<std::string> states_;
  Side inputs_;
  Side outputs_;
  std::unique_ptr<Model> model_;
  Objc::Retained request_;
};

}  // namespace

Result<std::unique_ptr<Kernel>> make_kernel(std::shared_ptr<const Engine> engine, Plan plan,
                                            Report report) {
  auto kernel = std::make_unique<AneKernel>(std::move(engine), std::move(plan), std::move(report));
  TRY(kernel->load());
  return kernel;
}

}  // namespace wattlab::ane
