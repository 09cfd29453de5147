#include "ui/window/documents.h"

#include <QApplication>

#include "ui/common/progress_line.h"
#include "ui/common/shipped.h"
#include "ui/common/theme.h"
#include "ui/debug/debug_view.h"
#include "ui/mil/mil_panel.h"
#include "ui/mlir/launch_view.h"
#include "ui/mlir/mlir_panel.h"
#include "ui/profile/profile_view.h"
#include "ui/ptx/ptx_panel.h"
#include "ui/runs/runs.h"
#include "ui/window/examples.h"
#include "ui/window/file_dialogs.h"

namespace wattlab::ui {

Documents::Documents(Workspace& workspace)
    : workspace_(workspace),
      tabs_{new DocumentsTab("PTX", "PTX, CUDA C++, Triton or Lua"), new DocumentsTab("MIL", "MIL"),
            new DocumentsTab("MLIR", "MLIR")},
      progress_(new ProgressLine([this] { drop_request(); })) {
  connect(&feeding_, &QTimer::timeout, this, &Documents::feed_editor);
}

DocumentsTab& Documents::tabs_for(lab::Language language) const {
  return *tabs_.at(static_cast<std::size_t>(form_of(language)));
}

std::vector<KernelPanel*> Documents::all() const {
  std::vector<KernelPanel*> panels;
  for (const DocumentsTab* tabs : tabs_) std::ranges::copy(tabs->panels(), back_inserter(panels));
  return panels;
}

KernelPanel* Documents::find(const fs::path& path) const {
  if (path.empty() || is_starter(path)) return nullptr;
  KernelPanel* with_source = nullptr;
  for (KernelPanel* panel : all()) {
    if (is_same_file(panel->document().path(), path)) return panel;
    if (is_same_file(panel->chosen().source, path)) with_source = panel;
  }
  return with_source;
}

std::unique_ptr<KernelPanel> Documents::make_panel(lab::Language language) const {
  std::unique_ptr<KernelPanel> panel;
  if (lab::launches_a_grid(language)) {
    panel = std::make_unique<PtxPanel>(workspace_);
  } else if (form_of(language) == lab::Form::mil) {
    panel = std::make_unique<MilPanel>(workspace_);
  } else {
    panel = std::make_unique<MlirPanel>(workspace_);
  }
  if (!lab::launches_a_grid(language)) add_launch_view(*panel);
  add_measuring_views(*panel);
  if (lab::launches_a_grid(language)) add_profile_view(*panel);
  if (lab::launches_a_grid(language)) add_debug_view(*panel);
  return panel;
}

KernelPanel& Documents::add(DocumentContents contents) {
  std::unique_ptr<KernelPanel> panel = make_panel(contents.experiment.language);
  return add(std::move(panel), std::move(contents));
}

KernelPanel& Documents::add(std::unique_ptr<KernelPanel> made, DocumentContents contents) {
  DocumentsTab& tabs = tabs_for(contents.experiment.language);
  const std::vector<KernelPanel*> others = tabs.panels();
  KernelPanel* panel = made.release();
  panel->open(std::move(contents));
  tabs.add(panel);

  const KernelDocument& document = panel->document();
  if (is_shipped(document.path()) && !is_starter(document.path()) && !document.modified()) {
    untouched_.insert(panel);
    const auto touch = [this, panel] { keep(*panel); };
    connect(panel, &KernelPanel::changed, this, touch);
    connect(panel, &KernelPanel::busy_changed, this, touch);
    connect(panel, &KernelPanel::opened, this, touch);
  }
  emit added(panel);
  for (KernelPanel* other : others) {
    // An open dialog may be about that very example.
    if (gives_way(*other) && QApplication::activeModalWidget() == nullptr) remove(*other);
  }
  return *panel;
}

void Documents::fill(DocumentsTab& tabs) {
  if (tabs.used()) return;
  const auto examples = list_examples(tabs.objectName().toLower().toStdString());
  if (examples.empty()) return;
  if (auto contents = read_document(examples.front().path)) add(std::move(*contents));
}

bool Documents::close(KernelPanel& panel) {
  panel.commit_edit();
  if (panel.document().modified()) emit attention_needed(&panel);
  if (!may_discard(panel)) return false;
  remove(panel);
  return true;
}

void Documents::remove(KernelPanel& panel) {
  keep(panel);
  emit removing(&panel);
  tabs_for(panel.experiment().language).remove(panel);
}

void Documents::load(const fs::path& file, Read read, Done done) {
  requests_.push_back({file, std::move(read), std::move(done)});
  if (requests_.size() == 1) start_request();
}

void Documents::start_request() {
  const Request& request = requests_.front();
  if (KernelPanel* open = find(request.file)) return finish_request(open);
  progress_->begin(("Opening " + file_name(request.file)).trimmed() + "…");
  reading_.start([read = request.read](const std::stop_token&) { return read(); },
                 [this](Result<DocumentContents> contents) {
                   if (!contents) return finish_request(Failed(std::move(contents.error())));
                   arriving_ = std::move(*contents);
                   arriving_panel_ = make_panel(arriving_.experiment.language);
                   arriving_panel_->editor()->reserve(arriving_.text().size());
                   feeding_.start(0);
                 });
}

void Documents::feed_editor() {
  constexpr std::size_t bytes_in_a_turn = 1 << 20;
  CodeEditor& editor = *arriving_panel_->editor();
  const std::string_view text = arriving_.text();
  const auto done = static_cast<std::size_t>(editor.length());
  if (done < text.size()) {
    editor.append_code(text.substr(done, bytes_in_a_turn));
    progress_->set_fraction(static_cast<double>(done) / static_cast<double>(text.size()));
    return;
  }
  feeding_.stop();
  KernelPanel* open = find(requests_.front().file);
  finish_request(open != nullptr ? open : &add(std::move(arriving_panel_), std::move(arriving_)));
}

void Documents::finish_request(Result<KernelPanel*> outcome) {
  std::exchange(requests_.front().done, {})(std::move(outcome));
  drop_request();
}

void Documents::drop_request() {
  reading_.cancel();
  feeding_.stop();
  progress_->end();
  arriving_ = {};
  arriving_panel_.reset();
  if (loading()) requests_.pop_front();
  if (loading()) start_request();
}

}  // namespace wattlab::ui
