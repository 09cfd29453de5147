#include "ui/common/jobs.h"

#include "core/experiment/resolve.h"
#include "core/lab/lab.h"

namespace wattlab::ui {

void JobTracker::start(lab::Job job) {
  busy_ = true;
  background_.start_posting([this, lab = lab_, job = std::move(job)](
                                const std::stop_token& stop, const Background::Post& post) mutable {
    if (!job.only_reads()) {
      job = lab::resolve(std::move(job));
      post([this, files = job.files] { emit resolved(files); });
    }
    const lab::JobEvents events{
        [this, post](lab::Progress progress) {
          post([this, progress] { emit progressed(progress); });
        },
        [this, post](const lab::Run& run) { post([this, run] { emit answered(run); }); }};
    post([this, run = lab->run(std::move(job), events, stop)] {
      busy_ = false;
      emit finished(run);
    });
  });
}

void JobTracker::cancel() {
  background_.cancel();
  busy_ = false;
}

}  // namespace wattlab::ui
