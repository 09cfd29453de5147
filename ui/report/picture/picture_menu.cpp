#include "ui/report/picture/picture_menu.h"

#include <QApplication>
#include <QClipboard>
#include <QFileDialog>
#include <QFrame>
#include <QKeyEvent>
#include <QMenu>
#include <QMessageBox>
#include <QPointer>
#include <QRegularExpression>

#include "ui/common/saving.h"
#include "ui/common/theme.h"

namespace wattlab::ui {
namespace {

class PictureMenu : public QObject {
 public:
  PictureMenu(QWidget* chart, std::function<Drawing()> draw)
      : QObject(chart), chart_(chart), draw_(std::move(draw)) {
    chart->installEventFilter(this);
  }

 protected:
  bool eventFilter(QObject* /*watched*/, QEvent* event) override {
    if (event->type() == QEvent::ContextMenu) {
      open(static_cast<QContextMenuEvent*>(event)->globalPos());
      return true;
    }
    if (event->type() == QEvent::FocusIn) mark_focus(static_cast<QFocusEvent*>(event)->reason());
    if (event->type() == QEvent::FocusOut) delete ring_;
    if (event->type() == QEvent::Resize && ring_) ring_->resize(chart_->size());
    if (event->type() != QEvent::KeyPress && event->type() != QEvent::ShortcutOverride)
      return false;
    const auto* key = static_cast<QKeyEvent*>(event);
    const bool copies = key->matches(QKeySequence::Copy);
    if (!copies && key->keyCombination() != (Qt::SHIFT | Qt::Key_F10)) return false;
    event->accept();
    if (event->type() == QEvent::ShortcutOverride) return true;
    copies ? copy() : open(chart_->mapToGlobal(chart_->rect().center()));
    return true;
  }

 private:
  void mark_focus(Qt::FocusReason reason) {
    if (ring_ || (reason != Qt::TabFocusReason && reason != Qt::BacktabFocusReason)) return;
    ring_ = new QFrame(chart_);
    ring_->setFrameShape(QFrame::Box);
    ring_->setAttribute(Qt::WA_TransparentForMouseEvents);
    QPalette colours;
    colours.setColor(QPalette::WindowText, tone(Tone::accent));
    ring_->setPalette(colours);
    ring_->resize(chart_->size());
    ring_->show();
  }

  void open(QPoint position) {
    auto* menu = new QMenu(chart_);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->setAccessibleName(tr("Picture"));
    menu->addAction(tr("&Copy picture"), this, [this] { copy(); });
    menu->addAction(tr("Save as &PNG…"), this, [this] { save(".png"); });
    menu->addAction(tr("Save as &SVG…"), this, [this] { save(".svg"); });
    const bool has_picture = !draw_().size.isEmpty();
    for (QAction* action : menu->actions()) action->setEnabled(has_picture);
    menu->popup(position);
  }

  void copy() {
    delete ring_;
    if (const Drawing drawing = draw_(); !drawing.size.isEmpty())
      QApplication::clipboard()->setImage(to_image(drawing));
  }

  void save(const QString& extension) {
    // The chart may be replaced while the dialog is open.
    const QPointer<PictureMenu> alive(this);
    const auto path =
        ask_where_to_save(chart_->window(), tr("Save the picture"), draw_().title, extension);
    if (!path || !alive) return;
    const Drawing drawing = draw_();
    if (drawing.size.isEmpty()) return;
    if (const Status saved = save_drawing(drawing, *path); !saved)
      show_save_failure(chart_, saved.error());
  }

  QWidget* chart_;
  std::function<Drawing()> draw_;
  QPointer<QFrame> ring_;
};

QString file_stem(QString name) {
  static const QRegularExpression others(R"([^\p{L}\p{N}_]+)");
  const QString stem = name.replace(others, " ").trimmed().replace(' ', '-').left(60);
  return stem.isEmpty() ? "wattlab" : stem;
}

bool may_replace(QWidget* parent, const QString& title, const QString& file) {
  QMessageBox box(QMessageBox::Warning, title, {}, QMessageBox::Yes | QMessageBox::No, parent);
  box.setTextFormat(Qt::PlainText);
  box.setText(QObject::tr("%1 already exists. Replace it?").arg(file));
  box.setDefaultButton(QMessageBox::No);
  return box.exec() == QMessageBox::Yes;
}

}  // namespace

void offer_picture(QWidget* chart, std::function<Drawing()> draw) {
  chart->setFocusPolicy(static_cast<Qt::FocusPolicy>(chart->focusPolicy() | Qt::StrongFocus));
  if (!draw) draw = [chart] { return drawing_of(*chart); };
  new PictureMenu(chart, std::move(draw));
}

std::optional<fs::path> ask_where_to_save(QWidget* parent, const QString& title,
                                          const QString& name, const QString& extension) {
  QString file =
      QFileDialog::getSaveFileName(parent, title, file_stem(name) + extension, '*' + extension);
  if (file.isEmpty()) return std::nullopt;
  if (!file.endsWith(extension, Qt::CaseInsensitive)) {
    // The dialog has only asked about the name as it was typed.
    file += extension;
    if (QFileInfo::exists(file) && !may_replace(parent, title, file)) return std::nullopt;
  }
  const fs::path path = file.toStdString();
  return may_write(parent, {path}) ? std::optional(path) : std::nullopt;
}

}  // namespace wattlab::ui
