#include "core/backend/ane/ane_kernel.h"

#include <algorithm>

#include "core/mil/ane/rules.h"

namespace wattlab::ane {
namespace {

/// The inputs, or the outputs, with a surface for each.
struct Side {
  std::vector<LivePort> ports;
  std::vector<Surface> surfaces;

  /// The surfaces are reported to need one size, and not too small a one, or a run fails with 0x1d.
  std::size_t surface_size() const {
    std::size_t size = mil::min_surface_bytes;
    for (const LivePort& live : ports) size = std::max(size, live.layout.bytes);
    return size;
  }

  Status allocate(const Engine& engine) {
    const std::size_t size = surface_size();
    while (surfaces.size() < ports.size()) {
      surfaces.push_back(
          TRY(Surface::create(engine.objc, engine.surfaces, size, Surface::Use::data)));
    }
    return {};
  }

  std::optional<std::size_t> find(std::string_view name) const {
    const auto found =
        std::ranges::find_if(ports, [&](const LivePort& live) { return live.port.name == name; });
    return found == ports.end() ? std::nullopt : std::optional<std::size_t>(found - ports.begin());
  }

  Result<Tensor> read(std::string_view name) const {
    const std::size_t index = find(name).value();
    return surfaces[index].read(ports[index]);
  }
};

class AneKernel final : public Kernel {
 public:
  AneKernel(std::shared_ptr<const Engine> engine, Plan plan, std::unique_ptr<Model> model,
            Report report)
      : engine_(std::move(engine)),
        plan_(std::move(plan)),
        report_(std::move(report)),
        model_(std::move(model)),
        request_(engine_->objc.retain(nullptr)) {}

  Status make_request() {
    inputs_.ports = TRY(model_->live_inputs(plan_.inputs));
    outputs_.ports = TRY(model_->live_outputs(plan_.outputs));
    for (const Port& port : plan_.outputs) {
      if (outputs_.find(port.name)) continue;
      return fail(FailureKind::fault,
                  "the Neural Engine compiled the model without its output '{}'", port.name);
    }
    TRY(inputs_.allocate(*engine_));
    TRY(outputs_.allocate(*engine_));
    if (inputs_.find(weights_input)) {
      weights_ = TRY(Surface::create(engine_->objc, engine_->surfaces, inputs_.surface_size(),
                                     Surface::Use::weights));
    }
    request_ = TRY(
        model_->make_request(inputs_.surfaces, outputs_.surfaces, weights_ ? &*weights_ : nullptr));
    return {};
  }

  Status bind(std::span<const Argument> arguments) override {
    states_.clear();
    has_launched_ = false;
    for (const Argument& argument : arguments) {
      const auto port = std::ranges::find(plan_.inputs, argument.name, &Port::name);
      if (port == plan_.inputs.end())
        return fail("the model has no input named '{}'", argument.name);
      const Tensor& data = argument.data;
      if (data.type() != port->type || data.shape() != port->shape) {
        return fail("'{}' is {}, but the model was compiled for {}", port->name,
                    format_type(data.type(), data.shape()), format_type(port->type, port->shape));
      }
      if (argument.passing == Passing::buffer) states_.push_back({argument.name, data});
      const auto index = inputs_.find(argument.name);
      if (!index) continue;
      const Layout& layout = inputs_.ports[*index].layout;
      TRY(inputs_.surfaces[*index].write(layout, data));
      if (weights_ && argument.name == weights_input) TRY(weights_->write(layout, data));
    }
    return {};
  }

  Result<Seconds> launch(int count) override {
    const Instant start = Clock::now();
    for (int done = 0; done < count; ++done) {
      TRY(model_->evaluate(request_.get()));
      has_launched_ = true;
      for (const auto& [state, next] : plan_.next_states) TRY(carry_over(next, state));
    }
    return elapsed_since(start);
  }

  Result<Outputs> read() override {
    Outputs outputs{.buffers = states_};
    for (auto& [name, contents] : outputs.buffers) {
      const auto next = plan_.next_states.find(name);
      if (has_launched_ && next != plan_.next_states.end())
        contents = TRY(outputs_.read(next->second));
    }
    for (const std::string& name : plan_.results)
      outputs.results.push_back({name, TRY(outputs_.read(name))});
    return outputs;
  }

  Report report() override { return report_; }

 private:
  Status carry_over(const std::string& output, const std::string& input) const {
    const auto to = inputs_.find(input);
    if (!to) return {};
    const std::size_t from = outputs_.find(output).value();
    const Layout& layout = inputs_.ports[*to].layout;
    if (layout != outputs_.ports[from].layout) {
      return inputs_.surfaces[*to].write(layout, TRY(outputs_.read(output)));
    }
    Status written;
    TRY(outputs_.surfaces[from].with_lock(Surface::Access::read, [&](std::span<std::byte> next) {
      written =
          inputs_.surfaces[*to].with_lock(Surface::Access::write, [&](std::span<std::byte> state) {
            std::ranges::copy(next.first(layout.bytes), state.begin());
          });
    }));
    return written;
  }

  // Released from the last to the first: the request, the model, and only then the surfaces.
  std::shared_ptr<const Engine> engine_;
  Plan plan_;
  Report report_;
  /// As they were bound.
  std::vector<NamedTensor> states_;
  bool has_launched_ = false;
  Side inputs_;
  Side outputs_;
  std::optional<Surface> weights_;
  std::unique_ptr<Model> model_;
  Objc::Retained request_;
};

}  // namespace

Result<std::unique_ptr<Kernel>> make_kernel(std::shared_ptr<const Engine> engine, Plan plan,
                                            std::unique_ptr<Model> model, Report report) {
  auto kernel = std::make_unique<AneKernel>(std::move(engine), std::move(plan), std::move(model),
                                            std::move(report));
  TRY(kernel->make_request());
  return kernel;
}

}  // namespace wattlab::ane
