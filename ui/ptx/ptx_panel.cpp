#include "ui/ptx/ptx_panel.h"

#include <QAction>
#include <QScrollArea>

#include "core/experiment/experiment.h"
#include "core/experiment/substitution.h"
#include "core/language/cuda_cpp/compile.h"
#include "ui/common/widgets.h"
#include "ui/data/slow_work.h"
#include "ui/ptx/assistance.h"
#include "ui/ptx/live_ptx.h"
#include "ui/ptx/stream_map.h"
#include "ui/ptx/test_list.h"

namespace wattlab::ui {
namespace {

/// The CUDA compiler cannot be interrupted, so an edit waits for the one before it.
constexpr std::chrono::milliseconds wait_for_the_compiler{10};

Result<lab::CompiledCudaCpp> compile_for(const Source& source, const lab::Experiment& experiment) {
  lab::ProgramInput input{
      .source = TRY(lab::Substitution::apply(source, experiment.params)).source(),
      .params = experiment.params,
      .cuda = experiment.cuda};
  for (const lab::LaunchSpec& launch : TRY(lab::launches_of(experiment)))
    input.entries.push_back(launch.entry);
  return lab::compile_cuda_cpp(input);
}

lab::Preview preview_cuda_cpp(const Source& source, const lab::Experiment& experiment) {
  auto compiled = compile_for(source, experiment);
  if (!compiled) return {.diagnostics = std::move(compiled.error().diagnostics)};
  lab::Preview preview{.ptx = std::move(compiled->ptx.text)};
  for (const Position& origin : compiled->lines.origins) preview.origins.push_back({origin.line});
  return preview;
}

/// What the PTX depends on besides the text.
std::string settings_of(const lab::Experiment& experiment) {
  std::string text = lab::describe_params(experiment.params);
  if (experiment.language != lab::Language::cuda_cpp) return text;
  const lab::CudaSpec& cuda = experiment.cuda;
  for (const auto* words : {&cuda.include, &cuda.flags, &cuda.defines}) {
    for (const std::string& word : *words) text += '\n' + word;
  }
  for (const lab::LaunchSpec& launch : experiment.launches) text += '\n' + launch.entry;
  return text + '\n' + experiment.entry + '\n' + cuda.arch;
}

}  // namespace

PtxPanel::PtxPanel(Workspace& workspace)
    : KernelPanel(workspace),
      live_ptx_(new LivePtx(*editor())),
      stream_map_(new StreamMap),
      streams_page_(new QScrollArea),
      tests_(new TestList),
      run_tests_(new QAction("Run tests", this)),
      previews_(new SlowWork([this] {
        compiling_ = false;
        live_ptx_->show_preview({.diagnostics = {{{}, Severity::error, "Cancelled."}}});
      })) {
  live_ptx_->layout()->addWidget(previews_);
  streams_page_->setFocusPolicy(Qt::NoFocus);
  streams_page_->setWidget(stream_map_);
  streams_page_->setWidgetResizable(true);
  streams_page_->setFrameShape(QFrame::NoFrame);
  panes().add_before("Arguments", live_ptx_, "PTX");
  panes().add_before("Arguments", streams_page_, "Streams");
  panes().add(tests_, "Tests");
  run_tests_->setObjectName("run_tests");
  run_tests_->setShortcut(QKeySequence("Ctrl+T"));
  run_tests_->setToolTip("Run the tests of this kernel's fragments (Ctrl+T)");
  add_tool(run_tests_);
  preview_timer_.setSingleShot(true);

  connect(this, &KernelPanel::opened, this, [this] {
    adopt_source();
    if (has_preview()) panes().suggest(live_ptx_);
  });
  connect(this, &KernelPanel::source_switched, this, &PtxPanel::adopt_source);
  connect(this, &KernelPanel::changed, this, &PtxPanel::follow_edit);
  connect(this, &KernelPanel::busy_changed, run_tests_, &QAction::setDisabled);
  connect(this, &KernelPanel::ran, this, [this](const lab::Job& job, const lab::Run& run) {
    if (job.task != lab::Task::test || (run.tests.empty() && run.status != lab::RunStatus::ok))
      return;
    tests_->show_tests(run.tests, job.experiment.source);
    panes().offer(tests_, true);
    panes().bring_forward(tests_);
  });
  connect(run_tests_, &QAction::triggered, this, [this] { start(make_job(lab::Task::test)); });
  connect(&preview_timer_, &QTimer::timeout, this, &PtxPanel::start_preview);
  connect(editor(), &CodeEditor::cursor_line_changed, stream_map_, &StreamMap::set_current_line);
  connect(stream_map_, &StreamMap::line_chosen, this, &PtxPanel::go_to_line);
  connect(stream_map_, &StreamMap::reached, streams_page_, [this](const QRect& area) {
    streams_page_->ensureVisible(area.center().x(), area.center().y());
  });
  connect(tests_, &TestList::line_chosen, this, &PtxPanel::go_to_line);
  adopt_source();
}

PtxPanel::~PtxPanel() {
  // The frame and its editor outlive these members.
  disconnect(this);
  editor()->set_completer({});
  editor()->set_helper({});
}

void PtxPanel::go_to_line(int line) {
  editor()->go_to({line, 0});
  editor()->setFocus();
}

void PtxPanel::adopt_source() {
  previews_->stop();
  preview_timer_.stop();
  compiling_ = false;
  previewed_input_.reset();
  names_.clear();
  live_ptx_->clear();

  editor()->set_completer({});
  editor()->set_helper({});
  if (is_lua()) assist_with_lua(*editor(), names_);
  if (chosen().language == lab::Language::ptx) assist_with_ptx(*editor());
  run_tests_->setVisible(is_lua());
  panes().offer(live_ptx_, has_preview());
  panes().offer(streams_page_, false);
  panes().offer(tests_, false);
  if (has_preview()) start_preview();
}

void PtxPanel::follow_edit() {
  if (!has_preview() || !previewed_input_) return;
  const bool same_text = previewed_input_->first == editor()->code();
  if (same_text && previewed_input_->second == settings_of(chosen()) && !preview_timer_.isActive())
    return;
  if (!same_text) {
    live_ptx_->forget_origins();
    panes().suggest(live_ptx_);
  }
  // The timer makes one preview of the many edits in a Replace All.
  preview_timer_.start(0);
}

void PtxPanel::start_preview() {
  if (compiling_) {
    preview_timer_.start(wait_for_the_compiler);
    return;
  }
  compiling_ = !is_lua();
  previewed_input_.emplace(editor()->code(), settings_of(chosen()));
  previews_->start(
      "Making the PTX…",
      [lua = is_lua(), source = source(), experiment = chosen()](const Watch& watch) {
        return lua ? lab::preview_lua(source, experiment.params, watch.stop)
                   : preview_cuda_cpp(source, experiment);
      },
      [this](lab::Preview preview) { show_preview(std::move(preview)); });
}

void PtxPanel::show_preview(lab::Preview preview) {
  compiling_ = false;
  if (preview_timer_.isActive()) return;
  live_ptx_->show_preview(preview);
  if (!preview.ptx.empty()) {
    panes().offer(streams_page_, !preview.streams.empty());
    stream_map_->show_streams(std::move(preview.streams));
  }
  // A half-typed line stops the script early, just when the names of its last good run are wanted.
  if (!preview.ptx.empty() || preview.names.size() > names_.size())
    names_ = std::move(preview.names);
  emit previewed();
}

}  // namespace wattlab::ui
