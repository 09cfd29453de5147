#include "ui/mil/mil_panel.h"

#include <QAction>
#include <QSplitter>
#include <QTabWidget>

#include "ui/common/theme.h"
#include "ui/data/slow_work.h"
#include "ui/mil/graph_view.h"
#include "ui/mil/inspector.h"
#include "ui/mil/op_table.h"
#include "ui/mil/template_dialog.h"

namespace wattlab::ui {

MilPanel::MilPanel(Workspace& workspace)
    : KernelPanel(workspace),
      graph_(new GraphView),
      table_(new OpTable),
      inspector_(new Inspector),
      loading_(new SlowWork([this] {
        request_.reset();
        graph_->show_message("Drawing the graph was cancelled. It starts again at the next edit.");
      })),
      probe_(workspace.lab()) {
  graph_->layout()->addWidget(loading_);
  source_tabs()->insertTab(0, graph_, "Graph");
  source_tabs()->insertTab(1, table_, "Ops");
  source_tabs()->setCurrentWidget(graph_);
  result_tabs()->addTab(inspector_, "Selected op");
  auto* from_template = new QAction("Template…", this);
  from_template->setObjectName("template");
  from_template->setToolTip("Make a 1×1 convolution or a matmul of a given size");
  add_tool(from_template);

  typing_pause_.setSingleShot(true);
  typing_pause_.setInterval(std::chrono::milliseconds(300));
  connect(&typing_pause_, &QTimer::timeout, this, &MilPanel::reload);
  connect(from_template, &QAction::triggered, this, &MilPanel::ask_for_template);
  connect(this, &KernelPanel::opened, this, &MilPanel::start_over);
  connect(this, &KernelPanel::source_switched, this, &MilPanel::start_over);
  connect(this, &KernelPanel::changed, this, &MilPanel::note_change);
  connect(graph_->canvas(), &GraphCanvas::chosen, this, &MilPanel::choose);
  connect(graph_->canvas(), &GraphCanvas::activated, this, &MilPanel::go_to_text);
  connect(table_, &OpTable::chosen, this, &MilPanel::choose);
  connect(inspector_, &Inspector::text_requested, this, &MilPanel::go_to_text);
  connect(editor(), &CodeEditor::cursor_line_changed, this, &MilPanel::follow_cursor);
  connect(result_tabs(), &QTabWidget::currentChanged, this, &MilPanel::show_output);
  connect(inspector_, &Inspector::outputs_cancelled, &probe_, &OutputProbe::stop);
  connect(&probe_, &OutputProbe::answered, this, &MilPanel::show_output);
  connect(this, &KernelPanel::busy_changed, this, [this](bool running) {
    if (running) {
      edited_since_run_ = false;
      probe_.forget();
    }
    show_output();
  });
  connect(this, &KernelPanel::ran, this, [this](const lab::Job& job, const lab::Run& run) {
    if (!edited_since_run_) probe_.remember(job, run);
  });
}

MilPanel::~MilPanel() {
  // The frame and its tabs outlive these members, and may signal as they go.
  disconnect(this);
  result_tabs()->disconnect(this);
  editor()->disconnect(this);
  table_->disconnect(this);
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
  show_document(nullptr);
  graph_->show_message("Reading the model…");
  reload();
}

void MilPanel::note_change() {
  typing_pause_.start();
  edited_since_run_ = true;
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
  graph_->show_message((*loaded)->gpus.empty() ? "This function is empty." : "");
  show_document(std::move(*loaded));
  emit graph_updated();
}

void MilPanel::show_document(DocumentPointer document) {
  std::optional<mil::NodeId> same;
  for (mil::NodeId id = 0; document && selected_ && !same && id < document->gpus.size(); ++id) {
    const mil::GraphNode& before = document_->graph.nodes[*selected_];
    const mil::GraphNode& now = document->graph.nodes[id];
    if (now.kind == before.kind && now.name() == before.name()) same = id;
  }
  DocumentPointer old = std::exchange(document_, std::move(document));
  graph_->show_document(document_,
                        old && document_ && old->function.name == document_->function.name);
  table_->show_document(document_);
  select(same);
  if (old) free_in_background(std::move(old));
}

void MilPanel::choose(mil::NodeId node) {
  select(node);
  result_tabs()->setCurrentWidget(inspector_);
}

void MilPanel::select(std::optional<mil::NodeId> node) {
  selected_ = node;
  graph_->canvas()->select(node);
  table_->select(node);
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
  if (!selected_ || result_tabs()->currentWidget() != inspector_) return;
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
  connect(dialog, &TemplateDialog::written, this, &MilPanel::template_written);
  dialog->open();
}

}  // namespace wattlab::ui
