#include "core/backend/cuda/launcher.h"

#include <algorithm>
#include <bit>
#include <cstdio>

namespace wattlab::cuda {
namespace {

/// The host easily keeps ahead of anything longer.
constexpr Seconds short_kernel{200e-6};
constexpr unsigned most_launches_in_a_graph = 256;

}  // namespace

Launcher::Launcher(Context& context)
    : context_(&context),
      stream_(nullptr, context.driver.stream_destroy),
      start_(nullptr, context.driver.event_destroy),
      stop_(nullptr, context.driver.event_destroy) {}

Result<Launcher> Launcher::create(Context& context) {
  Launcher launcher(context);
  // With no flags a stream waits for the copies and fills, which go to the default stream.
  StreamHandle stream = nullptr;
  TRY(context.check(context.driver.stream_create(&stream, 0), "create a stream"));
  launcher.stream_.reset(stream);
  for (auto* owner : {&launcher.start_, &launcher.stop_}) {
    EventHandle event = nullptr;
    TRY(context.check(context.driver.event_create(&event, 0), "create an event"));
    owner->reset(event);
  }
  return launcher;
}

Result<Seconds> Launcher::run(Launch launch, int count) {
  const Driver& driver = context_->driver;
  if (launch != launch_) {
    graphs_.clear();
    latest_time_.reset();
    launch_ = std::move(launch);
  }
  std::vector<ExecutableHandle> graphs;
  if (count > 1 && latest_time_.value_or(Seconds(0)) < short_kernel) graphs = graphs_for(count);

  TRY(context_->check(driver.event_record(start_.get(), stream_.get()), "start the timer"));
  if (graphs.empty()) TRY(context_->check(submit(count), "launch the kernel"));
  for (ExecutableHandle graph : graphs) {
    TRY(context_->check(driver.executable_launch(graph, stream_.get()), "launch the kernel"));
  }
  TRY(context_->check(driver.event_record(stop_.get(), stream_.get()), "stop the timer"));
  // Waiting also makes the driver write out what the kernel printed.
  const Code finished = driver.synchronize();
  std::fflush(stdout);
  TRY(context_->check(finished, "finish the kernel"));

  float milliseconds = 0;
  TRY(context_->check(driver.event_elapsed(&milliseconds, start_.get(), stop_.get()),
                      "read the timer"));
  const Seconds time(milliseconds / 1e3);
  latest_time_ = time / std::max(count, 1);
  return time;
}

Code Launcher::submit(int count) {
  std::vector<void*> pointers;
  pointers.reserve(launch_.parameters.size());
  for (auto& parameter : launch_.parameters) pointers.push_back(parameter.data());
  const auto& [function, grid, block, shared_bytes, parameters] = launch_;
  Code code = Code::success;
  for (int i = 0; i < count && code == Code::success; ++i) {
    code = context_->driver.launch(function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                   shared_bytes, stream_.get(),
                                   pointers.empty() ? nullptr : pointers.data(), nullptr);
  }
  return code;
}

std::vector<ExecutableHandle> Launcher::graphs_for(int count) {
  std::vector<ExecutableHandle> graphs;
  while (count > 0) {
    const auto size = static_cast<int>(
        std::min(std::bit_floor(static_cast<unsigned>(count)), most_launches_in_a_graph));
    auto found = graphs_.find(size);
    if (found == graphs_.end()) found = graphs_.emplace(size, capture(size)).first;
    if (!found->second) return {};
    graphs.push_back(found->second.get());
    count -= size;
  }
  return graphs;
}

Owned<ExecutableHandle> Launcher::capture(int count) {
  const Driver& driver = context_->driver;
  Owned<ExecutableHandle> executable(nullptr, driver.executable_destroy);
  if (driver.capture_begin(stream_.get(), CaptureMode::thread_local_only) != Code::success) {
    return executable;
  }
  const Code submitted = submit(count);
  GraphHandle handle = nullptr;
  const Code ended = driver.capture_end(stream_.get(), &handle);
  const Owned<GraphHandle> graph(handle, driver.graph_destroy);
  ExecutableHandle instance = nullptr;
  if (submitted != Code::success || ended != Code::success ||
      driver.graph_instantiate(&instance, handle, 0) != Code::success) {
    return executable;
  }
  executable.reset(instance);
  // Otherwise the first launch would upload it, inside the timed span.
  if (driver.executable_upload(instance, stream_.get()) != Code::success) executable.reset();
  return executable;
}

}  // namespace wattlab::cuda
