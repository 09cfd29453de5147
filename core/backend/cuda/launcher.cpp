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

Result<Seconds> Launcher::run(std::vector<Launch> launches, int count) {
  const Driver& driver = context_->driver;
  if (launches != launches_) {
    graphs_.clear();
    latest_time_.reset();
    launches_ = std::move(launches);
  }
  std::vector<ExecutableHandle> graphs;
  if (count > 1 && latest_time_.value_or(Seconds(0)) < short_kernel * launches_.size())
    graphs = graphs_for(count);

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

Code Launcher::submit(const Launch& launch, void** parameters) {
  const Dim3 grid = launch.grid;
  const Dim3 block = launch.block;
  if (!launch.cluster && !launch.is_cooperative) {
    return context_->driver.launch(launch.function, grid.x, grid.y, grid.z, block.x, block.y,
                                   block.z, launch.shared_bytes, stream_.get(), parameters,
                                   nullptr);
  }
  std::array<LaunchAttribute, 2> attributes;
  LaunchConfig config{{grid.x, grid.y, grid.z},
                      {block.x, block.y, block.z},
                      launch.shared_bytes,
                      stream_.get(),
                      attributes.data()};
  if (const std::optional<Dim3>& cluster = launch.cluster) {
    attributes[config.attribute_count++] = {LaunchAttribute::Id::cluster,
                                            {cluster->x, cluster->y, cluster->z}};
  }
  if (launch.is_cooperative) {
    attributes[config.attribute_count++] = {LaunchAttribute::Id::cooperative, {1}};
  }
  return context_->driver.launch_with(&config, launch.function, parameters, nullptr);
}

Code Launcher::submit(int count) {
  std::vector<std::vector<void*>> pointers(launches_.size());
  for (std::size_t i = 0; i < launches_.size(); ++i) {
    for (auto& parameter : launches_[i].parameters) pointers[i].push_back(parameter.data());
  }
  Code code = Code::success;
  for (std::size_t done = 0; done < count * launches_.size() && code == Code::success; ++done) {
    const std::size_t i = done % launches_.size();
    code = submit(launches_[i], pointers[i].empty() ? nullptr : pointers[i].data());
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
