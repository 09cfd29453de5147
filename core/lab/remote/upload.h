#pragma once

#include <map>

#include "core/record/job.h"
#include "core/record/run.h"

namespace wattlab::lab {

/// A job as another machine needs it, and the way back for its run. The files there are laid out as
/// they are here, under one folder, so that those which name each other still can.
class Upload {
 public:
  /// `folder` is the agent's.
  Upload(const Job& job, std::string folder);

  const Job& job() const { return job_; }
  /// The files that exist here, by their names under the folder.
  const std::map<std::string, JobFile>& files() const { return files_; }

  /// Gives the run this machine's paths, and leaves in it no name of a file that the job lacks.
  void bring_home(Run& run) const;

 private:
  void add_file(const std::string& path);
  void add_source();
  /// Points a path in the job at the copy.
  void redirect(std::string& path);
  void bring_home(Location& location, std::string* message) const;
  void bring_home(std::string& text) const;

  Job job_;
  std::string folder_;
  std::string source_;
  std::map<std::string, JobFile> files_;
  /// As the user spelled them, by their paths there.
  std::map<std::string, std::string> local_names_;
};

}  // namespace wattlab::lab
