#include "core/lab/lab.h"

#include <future>

#include "core/lab/runner/frame.h"
#include "core/lab/runner/wire.h"
#include "tests/support/kernels.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::lab;
using namespace wattlab::testing;

namespace {

Job job_for(const std::string& body) {
  return {.experiment = parse_experiment({"k.toml", ptx_experiment}).value(),
          .text = ptx_kernel(body),
          .device = "cpu",
          .measure = std::nullopt};
}

std::string messages(const Run& run) {
  return Failure{.diagnostics = run.report.diagnostics}.text();
}

}  // namespace

class LabTest : public QObject {
  Q_OBJECT

  Lab lab_;

 private slots:
  void reports_each_stage_and_the_answer_before_measuring() {
    Job job = job_for(stores_index);
    job.measure.emplace();
    job.keep_outputs = true;
    std::vector<Stage> stages;
    std::optional<Run> early;
    const Run run = lab_.run(job, {[&](Progress progress) { stages.push_back(progress.stage); },
                                   [&](const Run& answer) { early = answer; }});
    QVERIFY2(run.status == RunStatus::ok, messages(run).c_str());
    stages.erase(std::unique(stages.begin(), stages.end()), stages.end());
    QCOMPARE(stages,
             (std::vector{Stage::compiling, Stage::launching, Stage::checking, Stage::measuring}));
    QVERIFY(early && early->was_checked() && !early->measurement);
    QCOMPARE(values_of(*run.outputs.at(0).data), (std::vector<double>{0, 1, 2, 3}));
    QVERIFY(run.measurement->time.median > Seconds(0));
  }

  void a_mismatch_names_the_worst_element() {
    const Run run = lab_.run(job_for("add.u32 %t, %t, %t; st.global.u32 [%y], %t;"));
    QCOMPARE(run.status, RunStatus::mismatch);
    QCOMPARE(run.outputs.at(0).comparison->mismatches, 3U);
    QCOMPARE(run.outputs.at(0).comparison->worst->index, 3U);
  }

  void recovers_from_a_fault_and_a_timeout() {
    QCOMPARE(lab_.run(job_for(stores_to_null)).status, RunStatus::fault);
    Job endless = job_for(loops_forever);
    endless.experiment.timeout = 0.1;
    QCOMPARE(lab_.run(endless).status, RunStatus::timeout);
    QCOMPARE(lab_.run(job_for(stores_index)).status, RunStatus::ok);
  }

  void cancels_running_and_queued_jobs_and_goes_on() {
    std::promise<void> launched;
    std::vector<RunStatus> ends;
    const auto note = [&](const Run& run) { ends.push_back(run.status); };
    const auto on_progress = [&](Progress progress) {
      if (progress.stage == Stage::launching) launched.set_value();
    };
    std::stop_source running = lab_.submit(job_for(loops_forever), {on_progress}, note);
    lab_.submit(job_for(loops_forever), {}, note).request_stop();
    launched.get_future().wait();
    running.request_stop();
    QCOMPARE(lab_.run(job_for(stores_index)).status, RunStatus::ok);
    QCOMPARE(ends, (std::vector{RunStatus::cancelled, RunStatus::cancelled}));
  }

  void closing_ends_what_remains() {
    std::vector<RunStatus> ends;
    {
      Lab closing;
      for (int i = 0; i < 2; ++i) {
        closing.submit(job_for(loops_forever), {},
                       [&](const Run& run) { ends.push_back(run.status); });
      }
    }
    QCOMPARE(ends, (std::vector{RunStatus::cancelled, RunStatus::cancelled}));
  }

  void a_runner_that_is_not_one_is_explained() {
    const Job job = job_for(stores_index);
    const Run chatty =
        RunnerProcess({"sh", "-c", "echo Welcome to this machine; cat"}).perform(job, {}, {});
    VERIFY_CONTAINS(messages(chatty), "protocol");
    const Run broken = RunnerProcess({"sh", "-c", "echo no libLLVM >&2"}).perform(job, {}, {});
    QCOMPARE(broken.status, RunStatus::unavailable);
    VERIFY_CONTAINS(messages(broken), "no libLLVM");
  }

  void a_runner_ends_with_its_parent_even_in_a_launch() {
    Child runner = Child::spawn({program_folder() / "wattlab-jit", "cpu"}).value();
    const std::string job = encode(job_for(loops_forever));
    QVERIFY(runner.input.write_all(frame_header(FrameKind::job, job.size()) + job));
    FrameReader reader;
    for (Stage stage{}; stage != Stage::launching;) {
      if (const auto frame = reader.next().value()) {
        stage = decode_progress(frame->payload).value().stage;
      } else {
        QVERIFY(runner.output.read_some(reader.buffer()));
      }
    }
    runner.input = Descriptor();
    QVERIFY(runner.wait().succeeded());
  }
};

QTEST_GUILESS_MAIN(LabTest)
#include "lab_test.moc"
