#include "core/jit/ptx/runtime/grid.h"

#include <algorithm>
#include <deque>
#include <optional>

#include "core/jit/ptx/runtime/sanitizer.h"

namespace wattlab::jit::simt {

std::uint64_t max_resident_blocks(const LaunchShape& shape) {
  // About what the largest GPUs hold at once, so that a barrier over their grid works here.
  constexpr std::uint64_t most_threads = 400'000;
  constexpr std::uint64_t most_blocks = 4800;
  return std::min(most_threads / shape.block.volume(), most_blocks);
}

Crew::~Crew() {
  job_ = nullptr;
  ++round_;
  round_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Crew::run(int size, const std::function<void(int)>& job) {
  if (size == 1) return job(0);
  while (std::ssize(threads_) < size - 1) {
    threads_.emplace_back(&Crew::serve, this, threads_.size() + 1, round_.load());
  }
  job_ = &job;
  size_ = size;
  busy_ = static_cast<int>(threads_.size());
  ++round_;
  round_.notify_all();
  job(0);
  for (int busy = busy_; busy != 0; busy = busy_) busy_.wait(busy);
}

void Crew::serve(int member, std::uint32_t seen) {
  for (;; ++seen) {
    round_.wait(seen);
    if (job_ == nullptr) return;
    if (member < size_) (*job_)(member);
    if (--busy_ == 0) busy_.notify_one();
  }
}

struct Grid::Worker {
  Rows rows{};
  std::optional<Profiler> profiler;
  std::deque<Cluster> clusters;
  std::vector<Cluster*> spare;
  std::deque<Cluster*> resident;
  /// The clusters that it has claimed and not started.
  std::uint64_t next = 0;
  std::uint64_t end = 0;
  const Block* faulted = nullptr;
};

Grid::Grid(const Launch& launch, int threads)
    : launch_(launch), clusters_(launch.shape.grid.volume() / launch.cluster_blocks()) {
  if (launch.sanitize) sanitizer_ = std::make_unique<SanitizerState>();
  const std::uint64_t count = sanitizer_ ? 1 : std::min<std::uint64_t>(threads, clusters_);
  for (std::uint64_t i = 0; i < count; ++i) workers_.push_back(std::make_unique<Worker>());
  // Neighbouring blocks share cache lines and pages, so a thread takes a run of them.
  batch_ = std::clamp<std::uint64_t>(clusters_ / (count * 64), 1, 256);
  max_resident_ = max_resident_blocks(launch.shape) / launch.cluster_blocks();
}

Grid::~Grid() = default;

Status Grid::run(Crew& crew) {
  next_cluster_ = 0;
  if (sanitizer_) sanitizer_->start_launch();
  crew.run(static_cast<int>(workers_.size()), [this](int member) { work(*workers_[member]); });
  const Block* first = nullptr;
  for (const auto& worker : workers_) {
    const Block* block = worker->faulted;
    if (block != nullptr && (first == nullptr || block->index() < first->index())) first = block;
  }
  if (first == nullptr) return {};
  return Failed(Failure{first->failure_kind(), first->faults()});
}

bool Grid::admit(Worker& worker) {
  if (worker.next == worker.end) {
    worker.next = std::min(next_cluster_.fetch_add(batch_, std::memory_order_relaxed), clusters_);
    worker.end = std::min(worker.next + batch_, clusters_);
    if (worker.next == worker.end) return false;
  }
  if (worker.spare.empty()) {
    Profiler* profiler = worker.profiler ? &*worker.profiler : nullptr;
    worker.spare.push_back(
        &worker.clusters.emplace_back(launch_, worker.rows, profiler, sanitizer_.get()));
  }
  Cluster* cluster = worker.spare.back();
  worker.spare.pop_back();
  cluster->start(worker.next++);
  worker.resident.push_front(cluster);
  return true;
}

void Grid::work(Worker& worker) {
  if (launch_.profile) worker.profiler.emplace(launch_.program);
  while (!worker.resident.empty() || admit(worker)) {
    Cluster* cluster = worker.resident.front();
    Progress progress = cluster->run();
    // Most clusters never wait for another, and need not go through the queue.
    while (progress == Progress::finished && worker.next != worker.end &&
           worker.resident.size() == 1 && !stopped_.load(std::memory_order_relaxed)) {
      cluster->start(worker.next++);
      progress = cluster->run();
    }
    worker.resident.pop_front();
    if (progress == Progress::faulted) {
      worker.faulted = cluster->faulted();
      stopped_ = true;
    }
    if (stopped_.load(std::memory_order_relaxed)) return;
    if (progress == Progress::finished) {
      worker.spare.push_back(cluster);
    } else {
      worker.resident.push_back(cluster);
      if (worker.resident.size() < max_resident_) admit(worker);
    }
  }
}

Profiler Grid::profile() const {
  Profiler total(launch_.program);
  for (const auto& worker : workers_) {
    if (worker->profiler) total.add(*worker->profiler);
  }
  return total;
}

}  // namespace wattlab::jit::simt
