#include "core/lab/lab.h"

#include <future>

#include "core/experiment/experiment.h"
#include "core/record/run_text.h"
#include "core/runner/frame.h"
#include "core/runner/wire.h"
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
    job.experiment.arguments.front().content = Content{ContentKind::zeros};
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

  void a_mismatch_names_likely_causes_data() {
    QTest::addColumn<QString>("launch");
    QTest::addColumn<QString>("fill");
    QTest::addColumn<QString>("body");
    QTest::addColumn<QString>("note");
    const char* adds = "red.global.add.u32 [%y], %t;";
    const char* both = "grid = 1\nblock = 4";
    QTest::newRow("no grid") << "block = 4" << "0" << adds << "1 block of 4 threads; set grid if";
    QTest::newRow("no block") << "grid = 2" << "0" << adds << "2 blocks of 1 thread; set block";
    QTest::newRow("one thread") << "grid = 1\nblock = 1" << "0" << adds << "set grid and block";
    QTest::newRow("adds to a fill") << both << "1" << adds << "y did not start as zeros";
    QTest::newRow("adds to zeros") << both << "0" << adds << "";
    QTest::newRow("stores over a fill") << both << "1" << stores_index << "";
  }

  void a_mismatch_names_likely_causes() {
    QFETCH(QString, launch);
    QFETCH(QString, fill);
    QFETCH(QString, body);
    QFETCH(QString, note);
    Job job = job_for(body.toStdString());
    const QString text = "source = 'k.ptx'\n%1\n[[arg]]\ntype = 'u32'\nshape = [4]\nfill = %2\n";
    job.experiment =
        parse_experiment({"k.toml", text.arg(launch, fill).toStdString() + "expect = 9"}).value();
    job.sanitize_if_small = false;
    const Run plain = lab_.run(job);
    QCOMPARE(plain.status, RunStatus::mismatch);
    QCOMPARE(plain.report.diagnostics.size(), note.isEmpty() ? 1U : 2U);
    VERIFY_CONTAINS(messages(plain), note.toStdString());
    VERIFY_CONTAINS(messages(plain), "--sanitize (F6");
    job.options.sanitize = true;
    QCOMPARE(lab_.run(job).report.diagnostics.size(), note.isEmpty() ? 0U : 1U);
  }

  void says_how_far_off_the_worst_float_is() {
    const auto comparison = compare(tensor_of(ElementType::f32, {2}, {1, -202}),
                                    tensor_of(ElementType::f32, {2}, {1, -200}), {});
    QCOMPARE(describe_check({.type = ElementType::f32, .shape = {2}, .comparison = *comparison}),
             "1 of 2 differ; the worst at [1] is -202, expected -200 (off by 2, relative 0.01)");
  }

  void warns_of_a_parameter_that_a_bare_source_lacks() {
    const Params params{{"n", std::int64_t{4}}, {"x", std::string("x.npy")}};
    Job job{.task = Task::check,
            .experiment = {.source = "k.ptx", .params = params},
            .text = ptx_kernel("st.global.u32 [%y], ${n * 2};")};
    const Run run = lab_.run(job);
    QCOMPARE(run.status, RunStatus::ok);
    QCOMPARE(run.report.diagnostics.size(), 1U);
    VERIFY_CONTAINS(messages(run), "warning: the source has no parameter x");
    job.experiment.grid = {{"x"}};
    QCOMPARE(messages(lab_.run(job)), "");
  }

  void expects_the_sum_of_what_an_argument_began_with() {
    Job job = job_for("st.global.u32 [%y], 5;");
    job.experiment.arguments.at(0).content = Content{ContentKind::iota};
    job.experiment.arguments.at(0).expect = Content{ContentKind::values, {{"sum( y ) * 5 / 6"}}};
    const Run run = lab_.run(job);
    QVERIFY2(run.status == RunStatus::ok && run.was_checked(), messages(run).c_str());
    QVERIFY(run.report.diagnostics.empty());
    job.task = Task::check;
    QCOMPARE(lab_.run(job).status, RunStatus::ok);
    job.experiment.arguments.at(0).expect->numbers = {{"sum(z)"}};
    VERIFY_CONTAINS(messages(lab_.run(job)), "sum takes the name of an argument");
  }

  void warns_of_slips_in_cuda_cpp() {
    Job job{.task = Task::check,
            .experiment = {.source = "k.cu", .language = Language::cuda_cpp},
            .text = "void k(int* y) { *y = 1; }"};
    const Run bare = lab_.run(job);
    if (bare.status == RunStatus::unavailable) QSKIP("the CUDA toolkit is not here");
    QCOMPARE(bare.status, RunStatus::ok);
    VERIFY_CONTAINS(messages(bare), "warning: there is no kernel here");

    job.text = "__global__ " + *job.text;
    job.experiment =
        parse_experiment({"k.toml", "source = 'k.cu'\n[[arg]]\ntype = 'f32'\nshape = [1]"}).value();
    const Run floats = lab_.run(job);
    QCOMPARE(floats.status, RunStatus::ok);
    VERIFY_CONTAINS(messages(floats), "k.toml:2:1: warning: argument y holds f32, but the kernel");
    job.experiment.arguments.at(0).type = ElementType::u32;
    QCOMPARE(messages(lab_.run(job)), "");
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
