#pragma once

#include <list>
#include <mutex>

#include "core/base/temporary.h"
#include "core/lab/runner_process.h"

namespace wattlab::lab {

struct Inputs;

/// Works out the answers of references on this machine, and keeps them for as long as it lives, so
/// that each distinct input costs one call. Safe to use from any thread.
class References {
 public:
  /// `here` runs a kernel that is a reference.
  explicit References(Perform here);
  ~References();

  static bool is_needed_by(const Job& job);
  /// Gets the answers, and has `there` perform the job with them.
  Run perform(Job job, const JobEvents& events, const std::stop_token& stop, const Perform& there);

 private:
  struct Answers;
  struct Script;
  using Found = Result<std::shared_ptr<Answers>>;

  Found find(const Job& job, const std::stop_token& stop, const Perform& there);
  Found ask_python(const Job& job, const Inputs& inputs, const std::stop_token& stop);
  Found ask_kernel(const Job& job, const Inputs& inputs, const std::stop_token& stop);
  std::shared_ptr<Answers> recall(const std::string& key);
  Found begin_answers();
  Found keep(std::shared_ptr<Answers> answers, std::string key, std::vector<RightValues> values);

  Perform here_;
  std::mutex mutex_;
  std::optional<TemporaryFolder> folder_;
  int made_ = 0;
  /// The latest used first.
  std::list<std::shared_ptr<Answers>> kept_;
  std::map<std::string, std::unique_ptr<Script>> scripts_;
};

}  // namespace wattlab::lab
