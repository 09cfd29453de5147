#include "core/jit/mlir/host/kernel.h"

#include <algorithm>
#include <cstdio>

namespace wattlab::jit {

HostKernel::HostKernel(std::shared_ptr<CompiledEntry> entry) : entry_(std::move(entry)) {
  restore_variables();
}

HostKernel::~HostKernel() { entry_->code.runtime->free_memory(); }

Status HostKernel::bind(std::span<const Argument> arguments) {
  frame_.reset();
  has_results_ = false;
  restore_variables();
  frame_.emplace(
      TRY(Frame::bind(entry_->abi, arguments, is_checked_ ? Guard::none : entry_->guard)));
  return {};
}

Status HostKernel::restore(std::span<const Argument> arguments,
                           std::span<const std::string> names) {
  if (!frame_) return bind(arguments);
  TRY(reclaim_buffers());
  for (const ModuleVariable& variable : entry_->code.variables) {
    if (std::ranges::count(names, variable.first.name) == 0) continue;
    std::ranges::copy(variable.first.tensor.bytes(), variable.bytes.begin());
  }
  return frame_->restore(entry_->abi, arguments, names);
}

Result<Seconds> HostKernel::launch(int count) {
  if (!frame_) return fail("the kernel has no arguments yet");
  // The thread that makes listings would disturb the timing.
  collect_extras();
  TRY(reclaim_buffers());
  Seconds time{};
  if (count > 0 && !std::exchange(is_checked_, true)) {
    time = TRY(call(1, true));
    --count;
  }
  if (count <= 0) return time;
  TRY(frame_->drop_guards(entry_->abi));
  return time + TRY(call(count, false));
}

Result<Seconds> HostKernel::call(int count, bool is_checked) {
  const MachineCode& code = entry_->code;
  if (code.is_checking != nullptr) *code.is_checking = is_checked;
  code.runtime->guard_allocations(is_checked ? entry_->guard : Guard::none);
  Status status;
  const Instant start = Clock::now();
  for (int i = 0; i < count && status; ++i) {
    status = code.runtime->call(code.function, frame_->pointers());
  }
  const Seconds time = elapsed_since(start);
  has_results_ = status.has_value();
  std::fflush(stdout);
  TRY(at(entry_->abi.location, status));
  TRY(frame_->check_guards(entry_->abi));
  if (const auto overrun = code.runtime->overrun()) {
    return overrun->failure(entry_->abi.location, "an allocation");
  }
  return time;
}

Result<Outputs> HostKernel::read() {
  if (!has_results_) return fail("the kernel has not run yet");
  return frame_->read(entry_->abi);
}

Result<std::vector<NamedTensor>> HostKernel::read_variables() {
  std::vector<NamedTensor> variables;
  for (const auto& [first, bytes] : entry_->code.variables) {
    variables.push_back(
        {first.name, TRY(Tensor::copy_of(first.tensor.type(), first.tensor.shape(), bytes))});
  }
  return variables;
}

Dependence HostKernel::dependence_on(std::string_view name) {
  const auto& [parameters, variables] = entry_->dependences;
  // An argument and a variable may share a name.
  std::optional<Dependence> found;
  if (const auto variable = variables.find(name); variable != variables.end()) {
    found = variable->second;
  }
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if ((frame_ ? frame_->name(i) : entry_->abi.parameters[i].parameter.name) != name) continue;
    found = std::max(found.value_or(Dependence::none), parameters[i]);
  }
  return found.value_or(Dependence::control);
}

Report HostKernel::report() {
  collect_extras();
  return entry_->report;
}

Result<bool> HostKernel::reclaim_buffers() {
  if (!frame_ || !TRY(frame_->reclaim(entry_->abi))) return false;
  // A result may be a view of a buffer.
  if (!entry_->abi.results.empty()) has_results_ = false;
  return true;
}

std::vector<std::span<std::byte>> HostKernel::memory_of(std::string_view name) {
  std::vector<std::span<std::byte>> found;
  for (const ModuleVariable& variable : entry_->code.variables) {
    if (variable.first.name == name) found.push_back(variable.bytes);
  }
  for (std::size_t i = 0; frame_ && i < entry_->abi.parameters.size(); ++i) {
    if (frame_->name(i) == name) found.push_back(frame_->buffer(i));
  }
  return found;
}

void HostKernel::restore_variables() {
  for (const auto& [first, bytes] : entry_->code.variables) {
    std::ranges::copy(first.tensor.bytes(), bytes.begin());
  }
}

void HostKernel::collect_extras() {
  if (entry_->code.extras.valid()) entry_->report.append(entry_->code.extras.get());
}

}  // namespace wattlab::jit
