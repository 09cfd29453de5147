#include <QApplication>
#include <QCommandLineParser>
#include <QScreen>
#include <QThreadPool>
#include <clocale>

#include "app/terminal.h"
#include "core/session/store.h"
#include "ui/report/report.h"
#include "ui/window/appearance.h"
#include "ui/window/finder.h"
#include "ui/window/main_window.h"
#include "ui/window/memory.h"
#include "ui/window/screenshot.h"
#include "ui/window/sharing.h"
#include "ui/window/style.h"

using namespace wattlab;

namespace {

Status choose_theme(const QString& name) {
  if (name == "light" || name == "dark") {
    ui::apply_theme(name == "dark" ? ui::Theme::dark : ui::Theme::light);
  } else if (!name.isEmpty()) {
    return fail("--theme is light or dark, not '{}'", name.toStdString());
  }
  return {};
}

Result<app::ExitCode> save_screenshot(const QCommandLineParser& flags,
                                      const telemetry::Machine& machine) {
  TRY(choose_theme(flags.value("theme")));
  const std::optional<lab::Run> run = TRY(ui::take_screenshot(
      {flags.positionalArguments().value(0).toStdString(), flags.value("screenshot").toStdString(),
       TRY(ui::parse_window_size(flags.value("size"))), flags.value("show"), machine}));
  if (flags.isSet("json")) {
    app::print_json(run.value_or(lab::Run{}));
  } else {
    fmt::print("Saved {}\n", flags.value("screenshot").toStdString());
  }
  if (!run) return app::ExitCode::done;
  app::print_diagnostics(run->report.diagnostics);
  return app::exit_code(run->status);
}

int show_window(const QStringList& files, const QString& via, const telemetry::Machine& machine) {
  ui::MainWindow window({.machine = machine});
  // The frame's size is not known until the window is shown.
  const QSize frame(0, 2 * window.fontMetrics().height());
  window.resize(window.size().boundedTo(window.screen()->availableSize() - frame));
  const ui::Memory memory(window, ui::user_folders());
  ui::exit_on_termination();
  window.sharing().remember_in(ui::user_folders().settings);
  window.sharing().listen_for_phases();
  ui::open_files_from_finder(window);
  window.show();
  if (!via.isEmpty()) window.sharing().connect_via(via);
  for (const QString& file : files) window.open_or_explain(file.toStdString());
  return QApplication::exec();
}

/// Drops what Qt says about having no real screen, which is no news to a screenshot.
void quiet_offscreen(QtMsgType type, const QMessageLogContext& /*context*/,
                     const QString& message) {
  if (type != QtWarningMsg) fmt::print(stderr, "{}\n", message.toStdString());
}

void set_up_application() {
  // Qt adopts the user's locale, under which Lua and Graphviz would read "1.5" as 1.
  std::setlocale(LC_NUMERIC, "C");
  // As on Linux. With the 512 KiB of macOS, Graphviz could not lay out a long chain.
  constexpr unsigned stack_bytes = 8 << 20;
  QThreadPool::globalInstance()->setStackSize(stack_bytes);
  QApplication::setApplicationName("wattlab");
  QApplication::setApplicationVersion(WATTLAB_VERSION);
  QApplication::setDesktopFileName("wattlab");
}

/// `--export OUTPUT SESSION TITLE CHART IDENTIFY`. It looks the same whatever the desktop's
/// settings.
app::ExitCode draw_export(char** argv) {
  qputenv("QT_QPA_PLATFORM", "offscreen");
  for (const char* name :
       {"QT_QPA_PLATFORMTHEME", "QT_SCALE_FACTOR", "QT_SCREEN_SCALE_FACTORS", "QT_FONT_DPI"})
    qunsetenv(name);
  // Qt would take a title such as "-style" for a flag of its own.
  int count = 1;
  const QApplication application(count, argv);
  set_up_application();
  ui::apply_theme(ui::Theme::light);
  QFont font = QApplication::font();
  font.setPointSizeF(8.5);
  font.setHintingPreference(QFont::PreferNoHinting);
  QApplication::setFont(font);
  const Status drawn = session::load(argv[3]).and_then([&](session::Session&& session) {
    return ui::report::draw_export(std::move(session), argv[2],
                                   {argv[4], argv[5], *argv[6] != '\0'});
  });
  if (drawn) return app::ExitCode::done;
  fmt::print(stderr, "{}\n", drawn.error().message());
  return app::ExitCode::bad_input;
}

}  // namespace

/// `wattlab` reads the user's command line and starts this with the flags below.
int main(int argc, char** argv) {
  const std::string_view task = argc > 1 ? argv[1] : "";
  if (task == "--screenshot" || task == "--export") qInstallMessageHandler(quiet_offscreen);
  if (task == "--export" && argc == 7) return static_cast<int>(draw_export(argv));
  const QApplication application(argc, argv);
  set_up_application();
  ui::install_style();

  QCommandLineParser flags;
  flags.addHelpOption();
  flags.addOptions({{"screenshot", "Save a picture of the window and exit.", "FILE"},
                    {"size", "The picture's size.", "WxH", "1280x800"},
                    {"theme", "light or dark.", "NAME"},
                    {"show", "The tab to show in the picture.", "TAB"},
                    {"via", "The command that reaches another machine.", "PREFIX"},
                    {"sysroot", "Read the sensors under this folder.", "DIR"},
                    {"json", "Print the run as JSON."}});
  flags.process(application);
  auto machine = telemetry::Machine::under(flags.value("sysroot").toStdString());
  if (!machine)
    return static_cast<int>(app::report(std::move(machine.error()), flags.isSet("json")));
  if (!flags.isSet("screenshot"))
    return show_window(flags.positionalArguments(), flags.value("via"), *machine);
  Result<app::ExitCode> code = save_screenshot(flags, *machine);
  return static_cast<int>(code ? *code : app::report(std::move(code.error()), flags.isSet("json")));
}
