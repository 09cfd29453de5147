#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "core/jit/ptx/runtime/cluster.h"
#include "core/jit/ptx/runtime/profiler.h"

namespace wattlab::jit::simt {

/// Threads that sleep between jobs.
class Crew {
 public:
  Crew() = default;
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  /// Calls `job` with 0 on this thread and with 1 to `size - 1` on others, and waits.
  void run(int size, const std::function<void(int)>& job);

 private:
  void serve(int member, std::uint32_t seen);

  const std::function<void(int)>* job_ = nullptr;
  int size_ = 0;
  std::atomic<std::uint32_t> round_ = 0;
  std::atomic<int> busy_ = 0;
  std::vector<std::thread> threads_;
};

/// The most blocks that can wait for each other.
std::uint64_t max_resident_blocks(const LaunchShape& shape);

/// Spreads the clusters of a launch over threads.
class Grid {
 public:
  Grid(const Launch& launch, int threads);
  ~Grid();

  /// After a failure the grid is spent.
  Status run(Crew& crew);
  /// Of the last run.
  Profiler profile() const;
  /// Only of a sanitized launch.
  SanitizerState& sanitizer() { return *sanitizer_; }

 private:
  struct Worker;

  void work(Worker& worker);
  bool admit(Worker& worker);

  const Launch& launch_;
  std::unique_ptr<SanitizerState> sanitizer_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::uint64_t clusters_;
  std::uint64_t batch_ = 1;
  std::size_t max_resident_ = 1;
  alignas(64) std::atomic<std::uint64_t> next_cluster_ = 0;
  alignas(64) std::atomic<bool> stopped_ = false;
};

}  // namespace wattlab::jit::simt
