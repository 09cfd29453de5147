#include "ui/mlir/script_pane.h"

#include <QBoxLayout>
#include <QSplitter>

#include "ui/common/widgets.h"
#include "ui/editor/code_editor.h"
#include "ui/workbench/kernel_document.h"

namespace wattlab::ui {
namespace {

/// It is read on the window's thread, and copied at each key press.
constexpr std::uintmax_t most_bytes = 1 << 20;
/// In a narrower splitter the script goes under its source, where their lines are not cut off.
constexpr int room_for_two = 1000;

Result<TextFile> read_script(const fs::path& path) {
  std::error_code unreadable;
  if (fs::file_size(path, unreadable) > most_bytes && !unreadable) {
    return fail("too large to edit here");
  }
  return read_text_file(path);
}

}  // namespace

ScriptPane::ScriptPane(KernelDocument& document)
    : document_(document), title_(new ToneLabel), editor_(new CodeEditor(Syntax::mlir)) {
  title_->setObjectName("script_title");
  title_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  title_->setContentsMargins(8, 3, 8, 3);
  editor_->setObjectName("script");
  editor_->setAccessibleName("Transform script");
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->setSpacing(0);
  column->addWidget(title_);
  column->addWidget(editor_, 1);
  hide();

  for (const auto news :
       {&KernelDocument::replaced, &KernelDocument::reloaded, &KernelDocument::saved}) {
    connect(&document, news, this, &ScriptPane::load);
  }
  connect(editor_, &CodeEditor::textChanged, this, [this] {
    if (is_loading_) return;
    document_.keep_unsaved(
        {path(), {std::string(editor_->code()), file_.format, file_.fingerprint}});
    show_title();
  });
}

void ScriptPane::resizeEvent(QResizeEvent* /*event*/) {
  auto* splitter = qobject_cast<QSplitter*>(parentWidget());
  if (splitter == nullptr) return;
  splitter->setOrientation(splitter->width() >= room_for_two ? Qt::Horizontal : Qt::Vertical);
}

const std::string& ScriptPane::path() const { return document_.experiment().mlir.transform; }

void ScriptPane::load() {
  setVisible(!path().empty());
  if (path().empty()) return;
  const SourceSetAside* unsaved = document_.find_set_aside(path());
  const Result<TextFile> read = unsaved != nullptr ? unsaved->file : read_script(path());
  file_ = read.value_or(TextFile());
  is_loading_ = true;
  editor_->setReadOnly(false);
  if (std::exchange(loaded_path_, path()) == path()) {
    editor_->edit_to(std::exchange(file_.text, {}));
  } else {
    editor_->set_code(std::exchange(file_.text, {}));
  }
  editor_->setReadOnly(!read);
  is_loading_ = false;
  show_title();
  if (read) return;
  title_->setText(file_name(path()) + ": " + to_qt(read.error().message()));
  title_->set_tone(Tone::bad);
}

void ScriptPane::show_title() {
  const bool is_unsaved = document_.find_set_aside(path()) != nullptr;
  title_->setText(file_name(path()) + (is_unsaved ? " •   Run saves it" : "   transform script"));
  title_->setToolTip(plain_tooltip(to_qt(path())));
  title_->set_tone(Tone::muted);
}

Status ScriptPane::save() {
  if (path().empty() || document_.find_set_aside(path()) == nullptr) return {};
  if (document_.source_changed_on_disk(path())) {
    return fail("another program has changed it; choose Save to write over that");
  }
  return document_.save_set_aside(path());
}

void ScriptPane::show_diagnostics(const Diagnostics& all) {
  Diagnostics own;
  std::ranges::copy_if(all, std::back_inserter(own), [this](const Diagnostic& said) {
    return said.location.position.line > 0 && said.location.file == path();
  });
  editor_->set_diagnostics(own);
}

}  // namespace wattlab::ui
