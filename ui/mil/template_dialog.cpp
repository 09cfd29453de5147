#include "ui/mil/template_dialog.h"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QDir>
#include <QFormLayout>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>
#include <QStandardPaths>

#include "core/base/host.h"
#include "ui/common/widgets.h"

namespace wattlab::ui {
namespace {

QSpinBox* make_size_box(const QString& name, int value) {
  auto* box = new QSpinBox;
  box->setObjectName(name);
  box->setRange(1, mil::TemplateRequest::max_size);
  box->setValue(value);
  return box;
}

}  // namespace

TemplateDialog::TemplateDialog(QWidget* parent)
    : QDialog(parent),
      kind_(new QComboBox),
      chip_(new QComboBox),
      input_channels_(make_size_box("input_channels", mil::TemplateRequest().input_channels)),
      output_channels_(make_size_box("output_channels", mil::TemplateRequest().output_channels)),
      positions_(make_size_box("positions", mil::TemplateRequest().positions)),
      folder_(new QLineEdit),
      problem_(new ToneLabel({}, Tone::bad)),
      buttons_(new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel)) {
  setWindowTitle("New model from a template");
  kind_->setObjectName("kind");
  kind_->addItems({"1×1 convolution, weights in a file", "Matmul, weights as an input"});
  if (const auto own = mil::parse_chip(processor_name())) {
    chip_->addItem(to_qt(processor_name()) + " (this Mac)", own->generation);
  }
  chip_->addItem("M1 to M4", 4);
  chip_->addItem("M5 and later", 5);
  folder_->setObjectName("folder");
  folder_->setMinimumWidth(50 * fontMetrics().averageCharWidth());
  problem_->setObjectName("problem");
  problem_->setWordWrap(true);
  buttons_->button(QDialogButtonBox::Ok)->setText("Create");

  auto* form = new QFormLayout(this);
  form->addRow("&Kind", kind_);
  form->addRow("&Input channels", input_channels_);
  form->addRow("&Output channels", output_channels_);
  form->addRow("&Positions", positions_);
  form->addRow("C&hip", chip_);
  form->addRow("&Folder", folder_);
  form->addRow(problem_);
  form->addRow(buttons_);

  connect(kind_, &QComboBox::currentIndexChanged, this, &TemplateDialog::suggest_folder);
  for (QSpinBox* box : {input_channels_, output_channels_, positions_}) {
    connect(box, &QSpinBox::valueChanged, this, &TemplateDialog::suggest_folder);
  }
  connect(buttons_, &QDialogButtonBox::accepted, this, &TemplateDialog::write);
  connect(buttons_, &QDialogButtonBox::rejected, this, &QDialog::reject);
  suggest_folder();
}

mil::TemplateRequest TemplateDialog::request() const {
  return {static_cast<mil::TemplateKind>(kind_->currentIndex()), input_channels_->value(),
          output_channels_->value(), positions_->value(),
          mil::Chip{chip_->currentData().toInt(), {}}};
}

void TemplateDialog::suggest_folder() {
  if (folder_->isModified()) return;
  const mil::TemplateRequest now = request();
  const std::string name =
      fmt::format("{}-{}x{}x{}", now.kind == mil::TemplateKind::convolution ? "conv" : "matmul",
                  now.input_channels, now.output_channels, now.positions);
  const QDir documents(QStandardPaths::writableLocation(QStandardPaths::DocumentsLocation));
  const QString first = documents.filePath("Wattlab/" + to_qt(name));
  QString free = first;
  for (int nth = 2; QFileInfo::exists(free); ++nth) free = first + QString("-%1").arg(nth);
  folder_->setText(free);
}

void TemplateDialog::write() {
  buttons_->button(QDialogButtonBox::Ok)->setEnabled(false);
  writing_.start([wanted = request(), folder = folder_->text().toStdString()](
                     const std::stop_token&) { return mil::write_template(wanted, folder); },
                 [this](const Result<fs::path>& model) {
                   buttons_->button(QDialogButtonBox::Ok)->setEnabled(true);
                   if (!model) {
                     problem_->setText(to_qt(model.error().text()).trimmed());
                     return resize(width(), std::max(height(), heightForWidth(width())));
                   }
                   emit written(to_qt(model->string()));
                   accept();
                 });
}

}  // namespace wattlab::ui
