#include "ui/mil/mil_panel.h"

#include <QAction>
#include <QFileDialog>
#include <QPushButton>
#include <QSplitter>

#include "core/mil/analysis/check.h"
#include "ui/common/shipped.h"
#include "ui/common/theme.h"
#include "ui/data/slow_work.h"
#include "ui/mil/graph_view.h"
#include "ui/mil/inspector.h"
#include "ui/mil/layer_view.h"
#include "ui/mil/package_saver.h"
#include "ui/mil/rewrite_menu.h"
#include "ui/mil/template_dialog.h"
#include "ui/workbench/notice_bar.h"

namespace wattlab::ui {

MilPanel::MilPanel(Workspace& workspace)
    : KernelPanel(workspace),
      graph_(new GraphView),
      table_(new OpTable(OpTable::Subject::work)),
      inspector_(new Inspector),
      layers_(new LayerView),
      loading_(new SlowWork([this] {
        request_.reset();
        graph_->show_message("Drawing the graph was cancelled. It starts again at the next edit.");
      })),
      probe_(workspace.lab()) {
  graph_->layout()->addWidget(loading_);
  panes().add_before("Text", graph_, "Graph");
  panes().add_before("Text", table_, "Ops");
  panes().add(inspector_, "Selected op");
  panes().add(layers_, "Layers");
  add_tools();

  typing_pause_.setSingleShot(true);
  typing_pause_.setInterval(std::chrono::milliseconds(300));
  connect(&typing_pause_, &QTimer::timeout, this, &MilPanel::reload);
  connect(this, &KernelPanel::opened, this, &MilPanel::start_over);
  connect(this, &KernelPanel::source_switched, this, &MilPanel::start_over);
  connect(this, &KernelPanel::changed, this, &MilPanel::note_change);
  connect(graph_->canvas(), &GraphCanvas::chosen, this, &MilPanel::choose);
  connect(graph_->canvas(), &GraphCanvas::activated, this, &MilPanel::go_to_text);
  connect(table_, &OpTable::chosen, this, &MilPanel::choose);
  connect(layers_->table(), &OpTable::chosen, this, &MilPanel::select);
  connect(inspector_, &Inspector::rewrite_requested, this,
          [this] { rewrites_->rewrite_node(*selected_); });
  connect(inspector_, &Inspector::text_requested, this, &MilPanel::go_to_text);
  connect(editor(), &CodeEditor::cursor_line_changed, this, &MilPanel::follow_cursor);
  connect(&panes(), &Panes::front_changed, this, &MilPanel::show_output);
  connect(inspector_, &Inspector::outputs_cancelled, &probe_, &OutputProbe::stop);
  connect(&probe_, &OutputProbe::answered, this, &MilPanel::show_output);
  follow_runs();
}

void MilPanel::add_tools() {
  auto* checking = new SlowWork;
  graph_->layout()->addWidget(checking);
  rewrites_ = new RewriteMenu(*this, *checking);
  connect(this, &KernelPanel::opened, checking, &SlowWork::stop);
  add_tool(rewrites_->menuAction());
  const auto add = [this](const char* name, const char* text, const char* tip, auto act) {
    auto* action = new QAction(text, this);
    action->setObjectName(name);
    action->setToolTip(tip);
    connect(action, &QAction::triggered, this, act);
    add_tool(action);
  };
  add("save_package", "Save as .mlpackage…", "Write the model as it is here to a Core ML package",
      &MilPanel::ask_for_package);
  add("template", "Template…", "Make a 1×1 convolution or a matmul of a given size",
      &MilPanel::ask_for_template);
}

void MilPanel::follow_runs() {
  connect(layers_->start_button(), &QPushButton::clicked, this, [this] { run(RunMode::profile); });
  connect(this, &KernelPanel::preparing, this, &MilPanel::read_pictures);
  connect(this, &KernelPanel::checked, this, [this](const lab::Run& check) {
    if (check.entries.empty()) return;
    entries_ = check.entries;
    default_entry_ = check.default_entry.empty() ? entries_.front().name : check.default_entry;
  });
  connect(this, &KernelPanel::busy_changed, this, [this](bool running) {
    layers_->start_button()->setDisabled(running);
    if (running) {
      edited_since_run_ = false;
      probe_.forget();
    }
    show_output();
  });
  connect(this, &KernelPanel::ran, this, [this](const lab::Job& job, const lab::Run& run) {
    if (edited_since_run_) return;
    probe_.remember(job, run);
    if (!run.report.layers) return;
    show_profile(run.report.layers);
    panes().bring_forward(layers_);
  });
}

MilPanel::~MilPanel() {
  // The frame and its tabs outlive these members, and may signal as they go.
  disconnect(this);
  panes().disconnect(this);
  editor()->disconnect(this);
  table_->disconnect(this);
  layers_->table()->disconnect(this);
}

void MilPanel::showEvent(QShowEvent* event) {
  KernelPanel::showEvent(event);
  reload();
}

void MilPanel::find() { graph_->isVisible() ? graph_->focus_search() : KernelPanel::find(); }

void MilPanel::show_place(Position position) {
  const bool in_graph =
      document_ && !editor()->isVisible() && document_->node_on_line.contains(position.line);
  // With an error in the text, the graph is that of an earlier one.
  if (!in_graph || !editor()->error_lines().empty()) return KernelPanel::show_place(position);
  choose(document_->node_on_line.at(position.line));
}

void MilPanel::start_over() {
  request_.reset();
  loading_->stop();
  probe_.forget();
  profile_.reset();
  entries_.clear();
  show_document(nullptr);
  graph_->show_message("Reading the model…");
  reload();
}

void MilPanel::note_change() {
  typing_pause_.start();
  edited_since_run_ = true;
  if (profile_) show_profile(nullptr);
  if (!probe_.has_run()) return;
  probe_.forget();
  show_output();
}

void MilPanel::reload() {
  if (!isVisible() || chosen().source.empty()) return;
  if (chosen().language != lab::Language::mil)
    return graph_->show_message("This variant is not a model. Its source is in the Text tab.");
  DocumentRequest request{source(), chosen().params, chosen().entry};
  if (request_ && request_->source.path == request.source.path &&
      request_->source.text == request.source.text && request_->params == request.params &&
      request_->entry == request.entry) {
    return;
  }
  request_ = request;
  // With no text, the stored model would be read in place of what the user has just cleared.
  if (request.source.text.empty() && source_modified()) request.source.text = "\n";
  loading_->start(
      "Drawing the graph…",
      [request = std::move(request), size = graph_->canvas()->text_size()](const Watch& watch) {
        return load_document(request, size, watch.stop);
      },
      [this](Result<DocumentPointer> loaded) { show_loaded(std::move(loaded)); });
}

void MilPanel::show_loaded(Result<DocumentPointer> loaded) {
  if (!loaded) {
    graph_->show_message(document_ ? "The text has an error; this is the graph from before it."
                                   : to_qt(loaded.error().text()));
    emit graph_updated();
    return;
  }
  if (request_->source.text.empty()) {
    request_->source.text = (*loaded)->program.source.text;
    if (editor()->length() == 0 && !source_modified()) editor()->set_code(request_->source.text);
  }
  graph_->show_message((*loaded)->faces.empty() ? "This function is empty." : "");
  show_document(std::move(*loaded));
  emit graph_updated();
}

void MilPanel::show_document(DocumentPointer document) {
  std::optional<mil::NodeId> same;
  for (mil::NodeId id = 0; document && selected_ && !same && id < document->faces.size(); ++id) {
    const mil::GraphNode& before = document_->graph.nodes[*selected_];
    const mil::GraphNode& now = document->graph.nodes[id];
    if (now.kind == before.kind && now.name() == before.name()) same = id;
  }
  DocumentPointer old = std::exchange(document_, std::move(document));
  graph_->show_document(document_,
                        old && document_ && old->function.name == document_->function.name);
  table_->show_document(document_);
  rewrites_->show_document(document_);
  select(same);
  show_profile(profile_);
  if (old) free_in_background(std::move(old));
}

void MilPanel::show_profile(std::shared_ptr<const LayerProfile> profile) {
  profile_ = std::move(profile);
  const NodeLayers layers(document_, profile_);
  graph_->show_layers(layers);
  inspector_->show_layers(layers);
  layers_->show_layers(document_, layers);
  if (!profile_) return;
  for (const Layer* notable :
       {profile_->first_overflow(), profile_->first_drift(), profile_->costliest()}) {
    if (const auto node = layers.node_of(notable)) return select(node);
  }
}

void MilPanel::choose(mil::NodeId node) {
  select(node);
  panes().bring_forward(inspector_);
}

void MilPanel::select(std::optional<mil::NodeId> node) {
  selected_ = node;
  graph_->canvas()->select(node);
  table_->select(node);
  layers_->table()->select(node);
  inspector_->show_node(document_, node);
  // While the user is in the text, a highlight would pull it away from the cursor.
  std::vector<int> lines;
  if (node && !editor()->hasFocus()) lines = {document_->graph.nodes[*node].position.line};
  editor()->highlight_lines(lines);
  show_output();
}

void MilPanel::follow_cursor(int line) {
  if (!document_ || !editor()->hasFocus() || typing_pause_.isActive()) return;
  const auto found = document_->node_on_line.find(line);
  if (found != document_->node_on_line.end() && found->second != selected_) select(found->second);
}

void MilPanel::go_to_text() {
  if (!selected_) return;
  show_text();
  editor()->go_to(document_->graph.nodes[*selected_].position);
}

void MilPanel::show_output() {
  constexpr std::size_t most_watched = 64;
  if (!selected_ || !panes().is_in_front(inspector_)) return;
  if (!probe_.has_run()) {
    return inspector_->show_no_output(busy() ? "Running…" : "Run the model to see it.");
  }
  std::vector<std::string> names;
  for (const mil::Variable& value : document_->graph.nodes[*selected_].values()) {
    if (names.size() < most_watched) names.push_back(value.name);
  }
  auto outputs = probe_.get(names);
  if (!outputs) return inspector_->await_outputs();
  if (!*outputs) return inspector_->show_no_output(to_qt(outputs->error().message()));
  inspector_->show_outputs(std::move(**outputs));
}

void MilPanel::ask_for_template() {
  auto* dialog = new TemplateDialog(this);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  connect(dialog, &TemplateDialog::written, this, &MilPanel::model_written);
  dialog->open();
}

void MilPanel::ask_for_package() {
  const fs::path model = chosen().source;
  // An example's folder is no place for the user's files.
  const fs::path folder = is_shipped(model) ? fs::path() : model.parent_path();
  const std::string name = model.stem().string() + (lab::is_packaged_model(model) ? "_edited" : "");
  auto* dialog = new QFileDialog(this, "Save as .mlpackage",
                                 to_qt((folder / (name + ".mlpackage")).string()), "*.mlpackage");
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setAcceptMode(QFileDialog::AcceptSave);
  dialog->setDefaultSuffix("mlpackage");
  connect(dialog, &QFileDialog::fileSelected, this,
          [this](const QString& file) { save_package(file.toStdString()); });
  dialog->open();
}

void MilPanel::save_package(const fs::path& package) {
  save_as_package(*this, package, [this, package] { emit model_written(to_qt(package.string())); });
}

void MilPanel::read_pictures(lab::Job& job) {
  if (entries_.empty() && document_) {
    entries_ = {mil::signature_of(document_->program, document_->function)};
    default_entry_ = document_->function.name;
  }
  const std::string& name = job.experiment.entry.empty() ? default_entry_ : job.experiment.entry;
  const auto entry = std::ranges::find(entries_, name, &Signature::name);
  if (job.task != lab::Task::run || entry == entries_.end()) return;
  if (const Status read = pictures_.replace_pictures(job.experiment, *entry); !read) {
    notice()->tell("The picture cannot be used: " + to_qt(read.error().message()), Tone::bad);
  }
}

}  // namespace wattlab::ui
