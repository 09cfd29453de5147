#include "ui/debug/debug_view.h"

#include <QBoxLayout>
#include <QLineEdit>
#include <QStackedWidget>
#include <QToolButton>

#include "core/record/debug_text.h"
#include "ui/common/capitalized.h"
#include "ui/common/mode_switch.h"
#include "ui/common/verdict_text.h"
#include "ui/common/widgets.h"
#include "ui/data/data_view.h"
#include "ui/debug/breakpoints.h"
#include "ui/debug/memory_view.h"
#include "ui/debug/register_view.h"
#include "ui/workbench/kernel_panel.h"

namespace wattlab::ui {
namespace {

constexpr const char* view_name = "debugger";
constexpr const char* invitation =
    "Debug runs the kernel on the CPU up to a breakpoint, or with none to its first line.";

/// Each command is a job that launches from the start. All that is kept between them is the moment
/// of the last stop.
class DebugView : public QWidget {
 public:
  explicit DebugView(KernelPanel& panel)
      : panel_(panel),
        breakpoints_(new Breakpoints(*panel.editor())),
        output_(panel.findChild<DataView*>("output_data")),
        jobs_(panel.workspace().lab()) {
    setObjectName(view_name);
    lay_out_breakpoints();
    lay_out();
    connect(&jobs_, &JobTracker::finished, this, &DebugView::finish_job);
    connect(&panel, &KernelPanel::ran, this, &DebugView::show_run);
    connect(&panel, &KernelPanel::opened, this, &DebugView::start_over);
    connect(&panel, &KernelPanel::source_switched, this, &DebugView::start_over);
    connect(&panel, &KernelPanel::changed, this, [this] {
      // The outputs are no longer those of this kernel.
      output_->offer_stores(false);
      if (is_open() || jobs_.busy()) end();
    });
    connect(&panel, &KernelPanel::stop_requested, this, &DebugView::end);
    connect(output_, &DataView::store_wanted, this, &DebugView::stop_at_store);
    connect(breakpoints_, &Breakpoints::wanted, this, [this] {
      raise_tab();
      modes_->choose(pages_->indexOf(breakpoint_page_));
    });
    connect(breakpoints_, &Breakpoints::refused, this,
            [this](const QString& why) { tell(why, Tone::bad); });
    end();
  }

  void perform(DebugCommand command) {
    if (command == DebugCommand::toggle_breakpoint)
      return breakpoints_->toggle(panel_.editor()->cursor_line());
    if (command == DebugCommand::end) return end();
    if (jobs_.busy()) {
      waiting_ = command;
      return;
    }
    if (command == DebugCommand::step_back) return step_back();
    if (!can_go_on()) history_.clear();
    DebugRequest request{.breakpoints = breakpoints_->all(), .moves_breakpoints = true};
    if (can_go_on()) request.from = warp_->moment;
    if (command == DebugCommand::step_instruction) {
      request.motion = Motion::by_instruction;
    } else if (command == DebugCommand::step_line ||
               (!request.from && request.breakpoints.empty())) {
      request.motion = Motion::by_line;
    }
    start(std::move(request));
  }

 private:
  void lay_out_breakpoints() {
    auto* place = new QLineEdit;
    place->setObjectName("new_breakpoint");
    place->setAccessibleName("Add a breakpoint");
    place->setPlaceholderText("Add a breakpoint at LINE or FILE:LINE");
    connect(place, &QLineEdit::returnPressed, this, [this, place] {
      if (breakpoints_->add(place->text())) return place->clear();
      tell("Write a line of this file, such as 12, or of another, such as kernel.py:12.",
           Tone::bad);
    });
    auto* column = new QVBoxLayout(breakpoint_page_);
    column->setContentsMargins(0, 4, 0, 0);
    column->setSpacing(4);
    column->addWidget(breakpoints_, 1);
    column->addWidget(place);
  }

  void lay_out() {
    auto* bar = new QHBoxLayout;
    bar->setSpacing(4);
    const auto add_button = [&](const char* name, const char* text, const char* help,
                                DebugCommand command) {
      auto* button = new QToolButton;
      button->setObjectName(name);
      button->setText(text);
      button->setToolTip(help);
      connect(button, &QToolButton::clicked, this, [this, command] { perform(command); });
      bar->addWidget(button);
      return button;
    };
    go_ = add_button("debug_go", "Continue", "Run to the next breakpoint (F4)", DebugCommand::go);
    go_->setMinimumWidth(go_->sizeHint().width());
    add_button("step_line", "Step line", "Run this warp to its next line (F10)",
               DebugCommand::step_line);
    add_button("step_instruction", "Step instruction", "Run one instruction of this warp (F11)",
               DebugCommand::step_instruction);
    back_ = add_button("step_back", "Back", "Go back to the stop before (Shift+F11)",
                       DebugCommand::step_back);
    bar->addStretch();
    end_ = add_button("debug_end", "End", "Stop debugging", DebugCommand::end);

    heading_->setObjectName("stop");
    heading_->setWordWrap(true);
    code_->setObjectName("instruction");
    code_->setFont(code_font());
    code_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    modes_->setObjectName("state");
    modes_->on_change(pages_, [this](int index) { pages_->setCurrentIndex(index); });
    for (QWidget* page : std::array<QWidget*, 3>{registers_, memory_, breakpoint_page_})
      pages_->addWidget(page);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(6, 4, 6, 4);
    column->setSpacing(4);
    column->addLayout(bar);
    column->addWidget(heading_);
    column->addWidget(code_);
    column->addWidget(modes_);
    column->addWidget(pages_, 1);
  }

  bool is_open() const { return warp_ != nullptr; }
  bool can_go_on() const { return is_open() && warp_->cause != StopCause::fault; }
  void raise_tab() { panel_.panes().bring_forward(this); }

  void tell(const QString& text, std::optional<Tone> colour) {
    heading_->setText(text);
    heading_->set_tone(colour);
  }

  void start(DebugRequest request) {
    lab::Job job = panel_.make_job(lab::Task::run);
    job.device = lab::cpu_device;
    job.measure.reset();
    job.options.listings = false;
    job.options.debug = std::make_shared<DebugRequest>(std::move(request));
    jobs_.start(std::move(job));
    // The old words keep their lines, so that the table does not jump at each step.
    if (is_open()) {
      heading_->set_tone(Tone::muted);
    } else {
      tell("Running on the CPU…", Tone::muted);
    }
    end_->setEnabled(true);
    raise_tab();
  }

  void step_back() {
    // The last is the present stop, unless the launch has gone on from there to its end or a fault.
    if (can_go_on() && history_.size() < 2) return;
    if (can_go_on()) history_.pop_back();
    if (history_.empty()) return;
    const Moment before = history_.back();
    history_.pop_back();
    start({.from = before, .motion = Motion::stay});
  }

  void stop_at_store(const std::string& buffer, std::size_t index) {
    end();
    start({.store = BufferElement{buffer, std::to_string(index)}});
  }

  void finish_job(const lab::Run& run) {
    show_stop(run);
    if (can_go_on()) history_.push_back(warp_->moment);
    if (!is_open()) {
      const lab::Assessment found = lab::assess(run);
      QString text = run.first_launch_time
                         ? "The kernel ran to its end: " + marked_verdict(found) + '.'
                         : marked_verdict(found) + ": " + to_qt(found.complaint);
      for (const Diagnostic& warning : run.report.diagnostics) {
        if (warning.severity == Severity::warning && warning.location.position.line == 0)
          text += '\n' + capitalized(to_qt(warning.message)) + '.';
      }
      tell(text, tone_of(found));
    }
    back_->setEnabled(history_.size() > (can_go_on() ? 1 : 0));
    const std::optional<DebugCommand> next = std::exchange(waiting_, std::nullopt);
    if (next && can_go_on()) perform(*next);
    if (run.status == lab::RunStatus::fault) panel_.workspace().warm_up();
  }

  void show_run(const lab::Job& job, const lab::Run& run) {
    const bool is_current = !job.text || *job.text == panel_.editor()->code();
    output_->offer_stores(is_current && run.first_launch_time.has_value());
    end();
    if (!run.report.stopped || !is_current) return;
    show_stop(run);
    raise_tab();
  }

  void show_stop(const lab::Run& run) {
    const bool had_registers = is_open() && !warp_->registers.empty();
    warp_ = run.report.stopped;
    const bool has_registers = is_open() && !warp_->registers.empty();
    const bool is_fault = is_open() && !can_go_on();
    const bool has_memory = is_open() && warp_->shared.size() + run.outputs.size() > 0;
    modes_->offer(pages_->indexOf(registers_), has_registers);
    modes_->offer(pages_->indexOf(memory_), has_memory);
    if (has_registers && !had_registers) modes_->choose(pages_->indexOf(registers_));
    if ((!has_registers && pages_->currentWidget() == registers_) ||
        (!has_memory && pages_->currentWidget() == memory_)) {
      modes_->choose(pages_->indexOf(breakpoint_page_));
    }
    registers_->show_warp(warp_);
    memory_->show_run(run);
    breakpoints_->mark_stop(is_open() ? warp_->own_line : 0, is_fault);
    go_->setText(can_go_on() ? "Continue" : "Debug");
    end_->setEnabled(is_open());
    code_->setVisible(is_open());
    if (!is_open()) return;

    const std::string fault = Failure{.diagnostics = run.report.diagnostics}.message();
    const QString lanes = to_qt(
        fmt::format(" Warp {}, active lanes {}.", warp_->warp, lab::describe_lanes(warp_->active)));
    tell(capitalized(to_qt(is_fault ? fault : lab::describe_stop(*warp_))) + '.' + lanes,
         is_fault ? std::optional(Tone::bad) : std::nullopt);
    QStringList lines;
    if (warp_->file != run.source)
      lines << file_name(warp_->file) + to_qt(fmt::format(":{}  {}", warp_->line, warp_->code));
    lines << to_qt(fmt::format("PTX {}  {}", warp_->ptx_line, warp_->instruction));
    code_->setText(lines.join('\n'));
    code_->setToolTip(plain_tooltip(code_->text()));
  }

  void end() {
    jobs_.cancel();
    waiting_.reset();
    history_.clear();
    show_stop({});
    back_->setEnabled(false);
    tell(invitation, Tone::muted);
  }

  void start_over() {
    output_->offer_stores(false);
    breakpoints_->remove_all();
    end();
  }

  KernelPanel& panel_;
  QToolButton* go_ = nullptr;
  QToolButton* back_ = nullptr;
  QToolButton* end_ = nullptr;
  ToneLabel* heading_ = new ToneLabel;
  ToneLabel* code_ = new ToneLabel;
  ModeSwitch* modes_ =
      new ModeSwitch("Views of the stopped kernel", {"Registers", "Memory", "Breakpoints"});
  QStackedWidget* pages_ = new QStackedWidget;
  RegisterView* registers_ = new RegisterView;
  MemoryView* memory_ = new MemoryView;
  QWidget* breakpoint_page_ = new QWidget;
  Breakpoints* breakpoints_;
  DataView* output_;

  JobTracker jobs_;
  /// What was asked for while a job ran.
  std::optional<DebugCommand> waiting_;
  std::shared_ptr<const StoppedWarp> warp_;
  std::vector<Moment> history_;
};

}  // namespace

void add_debug_view(KernelPanel& panel) { panel.panes().add(new DebugView(panel), "Debug"); }

void debug(KernelPanel& panel, DebugCommand command) {
  if (auto* view = dynamic_cast<DebugView*>(panel.findChild<QWidget*>(view_name)))
    view->perform(command);
}

}  // namespace wattlab::ui
