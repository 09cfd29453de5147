#include <QAbstractItemView>
#include <QAbstractSpinBox>
#include <QApplication>
#include <QComboBox>
#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>
#include <QMenuBar>
#include <QScrollArea>
#include <QScrollBar>
#include <QTabBar>
#include <QTabWidget>
#include <QThreadPool>
#include <QToolButton>
#include <set>

#include "tests/support/support.h"
#include "tests/ui/access/colour_vision.h"
#include "tests/ui/data/pictures.h"
#include "ui/common/syntax_colours.h"
#include "ui/common/theme.h"
#include "ui/window/appearance.h"
#include "ui/window/main_window.h"
#include "ui/window/style.h"

using namespace wattlab;
using namespace wattlab::testing;
using namespace wattlab::ui;

namespace {

constexpr int timeout_ms = 120'000;
constexpr QSize smallest_screen(1024, 700);
constexpr std::string_view wrong_saxpy =
    "source = '{}'\ngrid = [4]\nblock = [128]\narg = [{{name = 'n', value = 500}}, {{name = 'a', "
    "value = 2.0}},"
    "{{name = 'x', type = 'f32', shape = [512], fill = 'ones'}},"
    "{{name = 'y', type = 'f32', shape = [512], fill = 'zeros', expect = 2}}]\n";

template <typename... Kinds>
bool is_one_of(const QWidget* widget) {
  return ((qobject_cast<const Kinds*>(widget) != nullptr) || ...);
}

/// A control of its own, and not a part of one, such as a scroll bar or a spin box's text.
bool is_control(const QWidget* widget) {
  if (!widget->isVisible() || !widget->isEnabled() || widget->focusProxy() != nullptr) {
    return false;
  }
  if (is_one_of<QScrollBar, QHeaderView, QScrollArea, QMenuBar>(widget) ||
      is_one_of<QComboBox, QAbstractSpinBox, QLineEdit, QTabBar, QAbstractItemView, QMenuBar>(
          widget->parentWidget())) {
    return false;
  }
  if (is_one_of<QLabel>(widget)) return (widget->focusPolicy() & Qt::TabFocus) != 0;
  return widget->focusPolicy() != Qt::NoFocus ||
         is_one_of<QAbstractButton, QAbstractSlider, QComboBox, QLineEdit, QAbstractItemView>(
             widget);
}

bool has_name(const QWidget* widget) {
  if (!widget->accessibleName().isEmpty() || is_one_of<QTabBar, QLabel>(widget)) return true;
  if (const auto* button = qobject_cast<const QAbstractButton*>(widget)) {
    return std::ranges::any_of(button->text(), [](QChar letter) { return letter.isLetter(); });
  }
  return std::ranges::any_of(widget->window()->findChildren<QLabel*>(),
                             [&](const QLabel* label) { return label->buddy() == widget; });
}

/// The keyboard gets to these by a menu, a shortcut or the arrow keys.
bool has_another_way(const QWidget* widget) {
  const auto* button = qobject_cast<const QAbstractButton*>(widget);
  if (button != nullptr && button->autoExclusive()) return true;
  const auto* tool = qobject_cast<const QToolButton*>(widget);
  const QAction* action = tool != nullptr ? tool->defaultAction() : nullptr;
  return action != nullptr &&
         (!action->shortcut().isEmpty() ||
          std::ranges::any_of(action->associatedObjects(), [](const QObject* place) {
            return place->inherits("QMenu") || place->inherits("QMenuBar");
          }));
}

bool is_cut_off(const QWidget* widget) {
  if (!widget->isVisible() || !is_one_of<QAbstractButton, QLabel, QComboBox>(widget) ||
      is_one_of<QLineEdit, QTabBar, QAbstractItemView>(widget->parentWidget())) {
    return false;
  }
  const bool elides = widget->sizePolicy().horizontalPolicy() == QSizePolicy::Ignored;
  const int needed = std::min(widget->minimumSizeHint().width(), widget->maximumWidth());
  return (!elides && widget->minimumWidth() == 0 && widget->width() < needed) ||
         widget->geometry().right() > widget->parentWidget()->width();
}

QString describe(const QWidget* widget) {
  QStringList path;
  for (; widget != nullptr && path.size() < 4; widget = widget->parentWidget()) {
    const QString name = widget->objectName() + ' ' + widget->accessibleName() + ' ' +
                         widget->property("text").toString();
    path << QString("%1(%2)").arg(widget->metaObject()->className(), name.simplified().left(40));
  }
  return path.join(" in ");
}

int depth_of(const QWidget* widget) {
  return widget == nullptr ? 0 : 1 + depth_of(widget->parentWidget());
}

struct FocusMover : QWidget {
  using QWidget::focusNextPrevChild;
};

/// Looks at every page of every set of tabs in a window.
class Audit {
 public:
  explicit Audit(QWidget& window) : window_(window) {}

  const std::set<QString>& faults() const { return faults_; }
  void leave_out(const QTabBar* bar) { visited_.insert(bar); }
  int controls_seen() const { return static_cast<int>(seen_.size()); }

  void visit(const QString& place) {
    examine(place);
    // Only those that have just come into sight, so that the visits do not multiply.
    std::vector<QPointer<QTabBar>> bars;
    for (QTabBar* bar : window_.findChildren<QTabBar*>()) {
      if (bar->isVisible() && visited_.insert(bar).second) bars.emplace_back(bar);
    }
    // Inner ones first, while they are still in sight.
    std::ranges::sort(bars, std::greater(), [](const QTabBar* bar) { return depth_of(bar); });
    for (const QPointer<QTabBar>& bar : bars) {
      const int before = bar ? bar->currentIndex() : 0;
      for (int tab = 0; bar && tab < bar->count(); ++tab) {
        if (!bar->isTabVisible(tab) || tab == before) continue;
        bar->setCurrentIndex(tab);
        visit(place + '_' + bar->tabText(tab).remove('&'));
      }
      if (bar) bar->setCurrentIndex(before);
    }
    const QList<QToolButton*> all = window_.findChildren<QToolButton*>();
    for (const auto& mode : std::vector<QPointer<QToolButton>>(all.begin(), all.end())) {
      if (!mode || !mode->autoExclusive() || !mode->isVisible()) continue;
      if (!visited_.insert(mode).second || mode->isChecked()) continue;
      mode->click();
      examine(place + '_' + mode->text());
    }
  }

 private:
  void examine(const QString& place) {
    for (int round = 0; round < 3; ++round) {
      QApplication::processEvents();
      QThreadPool::globalInstance()->waitForDone(timeout_ms);
    }
    QApplication::processEvents();
    keep_picture(window_, place);
    const QSize least = window_.minimumSizeHint();
    if (least.boundedTo(smallest_screen) != least) {
      faults_.insert(QString("%1 needs %2 × %3").arg(place).arg(least.width()).arg(least.height()));
    }
    std::set<QWidget*> reached = press_tab_all_round();
    const QList<QWidget*> all = window_.findChildren<QWidget*>();
    for (const QPointer<QWidget>& widget : std::vector<QPointer<QWidget>>(all.begin(), all.end())) {
      if (!widget || widget->window() != &window_) continue;
      if (is_cut_off(widget)) faults_.insert("cut off: " + describe(widget));
      if (!is_control(widget)) continue;
      seen_.insert(widget);
      if (!has_name(widget)) faults_.insert("no name: " + describe(widget));
      if (reached.contains(widget) || has_another_way(widget)) continue;
      // It may have appeared during the round.
      reached.merge(press_tab_all_round());
      if (widget && !reached.contains(widget) && is_control(widget)) {
        faults_.insert("Tab does not reach: " + describe(widget));
      }
    }
  }

  std::set<QWidget*> press_tab_all_round() {
    std::set<QWidget*> reached;
    const auto move_on = [&] { (window_.*&FocusMover::focusNextPrevChild)(true); };
    move_on();
    while (QWidget* focus = QApplication::focusWidget()) {
      if (!reached.insert(focus).second) break;
      // In an editor Tab indents, unless it follows Escape.
      if (is_one_of<CodeEditor>(focus)) QTest::keyClick(focus, Qt::Key_Escape);
      QTest::keyClick(focus, Qt::Key_Tab);
      // In a label it goes through the links first.
      for (qsizetype links =
               is_one_of<QLabel>(focus) ? focus->property("text").toString().count("<a ") : 0;
           links > 0 && focus->hasFocus(); --links) {
        QTest::keyClick(focus, Qt::Key_Tab);
      }
      if (QApplication::focusWidget() != focus) continue;
      faults_.insert("Tab cannot leave: " + describe(focus));
      move_on();
    }
    return reached;
  }

  QWidget& window_;
  std::set<QString> faults_;
  std::set<const QWidget*> visited_;
  std::set<const QWidget*> seen_;
};

bool run_to_the_end(KernelPanel& panel, RunMode mode) {
  lab::Job job = panel.make_run(mode);
  job.device = "cpu";
  panel.start(job);
  return QTest::qWaitFor([&] { return !panel.busy(); }, timeout_ms);
}

}  // namespace

class AccessTest : public QObject {
  Q_OBJECT

  Scratch home_;

  static void verify_distinct(const std::vector<QColor>& colours, double least_apart,
                              double least_contrast,
                              std::initializer_list<QPalette::ColorRole> grounds) {
    for (std::size_t i = 0; i < colours.size(); ++i) {
      for (const QPalette::ColorRole ground : grounds) {
        const double contrast = contrast_ratio(colours[i], QApplication::palette().color(ground));
        QVERIFY2(contrast >= least_contrast,
                 qPrintable(QString("%1: %2").arg(colours[i].name()).arg(contrast)));
      }
      for (std::size_t j = 0; j < i; ++j) {
        const double apart = least_difference(colours[i], colours[j]);
        QVERIFY2(
            apart >= least_apart,
            qPrintable(
                QString("%1 and %2: %3").arg(colours[i].name(), colours[j].name()).arg(apart)));
      }
    }
  }

 private slots:
  void initTestCase() {
    install_style();
    for (const char* folder :
         {"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"}) {
      qputenv(folder, home_.path().c_str());
    }
  }

  void the_simulation_confuses_red_and_green() {
    QVERIFY(least_difference(QColor(0xD62728), QColor(0x2CA02C)) < 10);
    QCOMPARE(qRound(contrast_ratio(Qt::black, Qt::white)), 21);
  }

  void colours_can_be_told_apart() {
    for (const Theme theme : {Theme::light, Theme::dark}) {
      apply_theme(theme);
      std::vector<QColor> series(8);
      std::ranges::generate(series, [nth = 0]() mutable { return series_colour(nth++); });
      verify_distinct(series, 16, 3, {QPalette::Base, QPalette::Window});
      verify_distinct({tone(Tone::accent), tone(Tone::good), tone(Tone::bad), tone(Tone::warning)},
                      18, 4.5, {QPalette::Base, QPalette::Window});
      verify_distinct({tone(Tone::muted)}, 0, 4.5, {QPalette::Base, QPalette::Window});
      const auto syntax = syntax_colours();
      verify_distinct({syntax.begin(), syntax.end()}, 13, 4.5, {QPalette::Base});
    }
  }

  void a_theme_takes_effect_at_once() {
    apply_theme(Theme::system);
    QWidget widget;
    widget.show();
    const QColor usual = widget.palette().color(QPalette::Window);
    apply_theme(Theme::dark);
    QTRY_VERIFY(is_dark_theme() && widget.palette().color(QPalette::Window).lightness() < 128);
    apply_theme(Theme::system);
    QTRY_COMPARE(widget.palette().color(QPalette::Window), usual);
    QCOMPARE(parse_theme(theme_name(current_theme())), Theme::system);
  }

  void every_control_has_a_name_and_is_reached_data() {
    QTest::addColumn<QString>("example");
    QTest::addColumn<bool>("profile");
    QTest::addColumn<bool>("dark");
    QTest::newRow("fresh") << "" << false << false;
    QTest::newRow("lua") << "ptx/flame.toml" << false << true;
    const fs::path wrong = home_.write(
        "wrong.toml",
        fmt::format(wrong_saxpy, project_file("resources/examples/ptx/saxpy.ptx").string()));
    QTest::newRow("mismatch") << to_qt(wrong.string()) << false << true;
    QTest::newRow("profile") << "ptx/transpose.toml" << true << false;
    QTest::newRow("mil") << "mil/transformer.toml" << false << false;
    QTest::newRow("mlir") << "mlir/softmax.toml" << false << true;
  }

  void every_control_has_a_name_and_is_reached() {
    QFETCH(QString, example);
    QFETCH(bool, profile);
    QFETCH(bool, dark);
    MainWindow window;
    apply_theme(dark ? Theme::dark : Theme::light);
    window.resize(smallest_screen);
    window.show();
    window.activateWindow();
    QVERIFY(QTest::qWaitForWindowActive(&window, timeout_ms));
    if (!example.isEmpty()) {
      const Result<KernelPanel*> panel =
          window.open(resource_folder() / "examples" / example.toStdString());
      VERIFY_OK(panel);
      QVERIFY(run_to_the_end(**panel, profile ? RunMode::profile : RunMode::measure));
      if (auto* search = (*panel)->findChild<QLineEdit*>("search")) search->setText("conv");
    }
    Audit audit(window);
    if (!example.isEmpty()) {
      audit.leave_out(window.findChild<QTabWidget*>("tabs")->tabBar());
      audit.visit(QTest::currentDataTag());
      QVERIFY(window.show_tab("Runs"));
    }
    audit.visit(QTest::currentDataTag() + QString(example.isEmpty() ? "" : "_Runs"));
    const std::set<QString>& faults = audit.faults();
    for (const QString& fault : faults) qWarning().noquote() << fault;
    QVERIFY(faults.empty());
    QVERIFY(audit.controls_seen() > 10);
  }
};

QTEST_MAIN(AccessTest)
#include "access_test.moc"
