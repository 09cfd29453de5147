#include <QClipboard>
#include <QLabel>
#include <QListWidget>
#include <QMenu>
#include <QMimeData>
#include <QSignalSpy>
#include <QSplitter>
#include <QTableView>
#include <QTextBrowser>
#include <csignal>

#include "core/tensor/npy.h"
#include "tests/support/kernels.h"
#include "tests/support/support.h"
#include "tests/ui/window/answers.h"
#include "ui/window/documents.h"
#include "ui/window/examples.h"
#include "ui/window/finder.h"
#include "ui/window/main_window.h"
#include "ui/window/memory.h"
#include "ui/workbench/notice_bar.h"

using namespace wattlab;
using namespace wattlab::testing;
using namespace wattlab::ui;

#define EVENTUALLY(condition) QTRY_VERIFY_WITH_TIMEOUT(condition, 120'000)

namespace {

constexpr const char* typed_line = "// typed\n";

void type_into(KernelPanel& panel) { panel.editor()->insertAt(typed_line, 0, 0); }
std::string text_of(const fs::path& file) {
  return read_file(file, 1 << 20).value_or("unreadable");
}
fs::path example(const char* name) { return resource_folder() / "examples" / name; }

std::vector<fs::path> recovery_files(const fs::path& home) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator file(home, error), end; file != end;
       file.increment(error)) {
    if (file->path().extension() == ".recovery") files.push_back(file->path());
  }
  return files;
}

/// The process that the tests kill. It edits the text of k.toml and a parameter of a new kernel.
int edit_and_wait(const fs::path& home) {
  MainWindow window;
  const Memory memory(window, {home, home});
  exit_on_termination();
  window.show();
  type_into(*window.open(home / "k.toml").value());
  window.open(starter_for(lab::Language::mlir)).value()->set_params({{"n", std::int64_t{77}}});
  fmt::print("edited\n");
  std::fflush(stdout);
  return QApplication::exec();
}

}  // namespace

class DocumentsTest : public QObject {
  Q_OBJECT

  std::unique_ptr<Scratch> scratch_;
  std::unique_ptr<MainWindow> window_;
  std::unique_ptr<Memory> memory_;

  fs::path file(const char* name) const { return scratch_->path(name); }
  KernelPanel& panel() const { return *window_->current_panel(); }
  KernelPanel& open(const fs::path& path) const { return *window_->open(path).value(); }
  std::size_t document_count() const { return window_->documents().all().size(); }
  void trigger(const char* action) const { window_->findChild<QAction*>(action)->trigger(); }
  QWidget& disk_notice() const { return *panel().findChild<QWidget*>("disk_notice"); }
  QString verdict() const { return panel().findChild<QLabel*>("verdict")->text(); }

  void start_window(bool remembering) {
    memory_.reset();
    window_ = std::make_unique<MainWindow>();
    if (remembering) memory_ = std::make_unique<Memory>(*window_, UserFolders{file(""), file("")});
    window_->show();
    QVERIFY(QTest::qWaitForWindowActive(window_.get()));
    EVENTUALLY(!window_->documents().loading());
  }

  void check_that_it_matches() const {
    panel().run();
    EVENTUALLY(!panel().busy());
    QVERIFY(verdict().startsWith("✓ matches"));
  }

  Child start_victim() const {
    Child child =
        Child::spawn({QCoreApplication::applicationFilePath().toStdString(), "--edit", file("")})
            .value();
    std::string said;
    child.output.read_some(said);
    return child;
  }

  void check_that_both_edits_are_back() {
    start_window(true);
    const std::vector<KernelPanel*> all = window_->documents().all();
    QCOMPARE(all.size(), 2U);
    QVERIFY(all[0]->editor()->code().starts_with(typed_line) && all[0]->source_modified());
    QVERIFY(all[1]->experiment_modified() && !all[1]->source_modified());
    QCOMPARE(lab::to_string(all[1]->experiment().params.at("n")), "77");
  }

 private slots:
  void initTestCase() { qputenv("WATTLAB_CUDA_LIBRARY", "no-such-driver.so"); }

  void init() {
    scratch_ = std::make_unique<Scratch>();
    qputenv("XDG_CACHE_HOME", file("cache").c_str());
    scratch_->write("k.ptx", ptx_kernel(stores_index));
    scratch_->write("k.toml", std::string(ptx_experiment) + "[params]\nn = 1 # unused\n");
    start_window(false);
  }

  void cleanup() {
    memory_.reset();
    window_.reset();
  }

  void an_untouched_example_gives_way_and_an_open_file_is_shown() {
    window_->show_tab("PTX");
    QCOMPARE(document_count(), 1U);
    KernelPanel* own = &open(file("k.toml"));
    QCOMPARE(document_count(), 1U);
    type_into(open(example("ptx/reduce.toml")));
    QCOMPARE(&open(file(".") / "k.ptx"), own);
    open(example("ptx/saxpy.toml"));
    QCOMPARE(document_count(), 3U);
    QTest::keyClick(panel().editor(), Qt::Key_Tab, Qt::ControlModifier);
    QCOMPARE(&panel(), own);
  }

  void closing_asks_and_cancel_keeps_everything() {
    type_into(open(file("k.toml")));
    const Answers answers{QMessageBox::Cancel, QMessageBox::Cancel, QMessageBox::Discard};
    QVERIFY(!window_->close());
    trigger("close");
    QCOMPARE(document_count(), 1U);
    trigger("close");
    QVERIFY(answers.all_given() && window_->current_panel() == nullptr);
    QCOMPARE(text_of(file("k.ptx")), ptx_kernel(stores_index));
  }

  void each_new_document_matches() {
    using enum lab::Language;
    for (const lab::Language language : {ptx, lua, mil, mlir}) {
      QCOMPARE(open(starter_for(language)).experiment().language, language);
      check_that_it_matches();
    }
    open(starter_for(ptx));
    QCOMPARE(document_count(), 5U);
  }

  void the_gallery_leads_to_a_first_reduction() {
    trigger("examples");
    QWidget* search = QApplication::activeModalWidget()->focusWidget();
    QTest::keyClicks(search, "ptx reduction");
    QTest::keyClick(search, Qt::Key_Down);
    QTest::keyClick(search, Qt::Key_Up);
    QTest::keyClick(search, Qt::Key_Return);
    EVENTUALLY(window_->current_panel() != nullptr);
    QCOMPARE(panel().document().path().filename(), "first_sum.toml");
    check_that_it_matches();
  }

  void an_example_is_saved_as_a_copy_with_its_files() {
    const std::string shipped = text_of(example("mil/transformer/model.mil"));
    type_into(open(example("mil/transformer.toml")));
    const Answers answers{file("my block.toml")};
    trigger("save");
    QVERIFY(answers.all_given() && !panel().document().modified());
    QCOMPARE(text_of(example("mil/transformer/model.mil")), shipped);
    QCOMPARE(text_of(file("my block/model.mil")), typed_line + shipped);
    VERIFY_CONTAINS(text_of(file("my block.toml")), "\"my block/y.npy\"  # Computed in float64.");
    check_that_it_matches();
  }

  void a_new_document_may_be_saved_by_the_name_of_its_source() {
    open(starter_for(lab::Language::ptx));
    const Answers answers{file("sum.v2.ptx")};
    trigger("save");
    QVERIFY(answers.all_given());
    QCOMPARE(panel().experiment().source, file("sum.v2.ptx"));
    QCOMPARE(panel().experiment().path, file("sum.v2.toml"));
  }

  void a_bare_source_offers_the_experiment_beside_it() {
    window_->open_or_explain(file("k.ptx"));
    EVENTUALLY(!window_->documents().loading());
    panel().findChild<QWidget*>("notice")->findChild<QPushButton*>()->click();
    EVENTUALLY(!window_->documents().loading());
    QCOMPARE(panel().experiment().path, file("k.toml"));
    QCOMPARE(document_count(), 1U);
  }

  void a_copy_does_not_replace_a_source_unasked() {
    open(example("ptx/saxpy.toml"));
    const Answers answers{file("k.toml"), QMessageBox::Cancel};
    trigger("save");
    QVERIFY(answers.all_given() && answers.heard().contains("k.ptx"));
    QCOMPARE(text_of(file("k.ptx")), ptx_kernel(stores_index));
  }

  void saving_keeps_links_permissions_and_comments() {
    fs::rename(file("k.ptx"), file("real.ptx"));
    fs::create_symlink("real.ptx", file("k.ptx"));
    fs::permissions(file("real.ptx"), fs::perms::owner_all);
    type_into(open(file("k.toml")));
    panel().set_params({{"n", std::int64_t{2}}});
    trigger("save");
    QVERIFY(fs::is_symlink(file("k.ptx")) && text_of(file("real.ptx")).starts_with(typed_line));
    QVERIFY(fs::status(file("real.ptx")).permissions() == fs::perms::owner_all);
    QCOMPARE(text_of(file("k.toml")), std::string(ptx_experiment) + "[params]\nn = 2 # unused\n");
  }

  void a_failed_save_loses_nothing() {
    type_into(open(scratch_->write("gone/k.ptx", ptx_kernel(stores_index))));
    fs::remove_all(file("gone"));
    const Answers answers{QMessageBox::Save, QMessageBox::Ok};
    QVERIFY(!window_->close());
    EVENTUALLY(answers.all_given());
    QVERIFY(answers.heard().contains("not saved") && panel().source_modified());
  }

  void saving_asks_before_it_overwrites_the_edits_of_another_experiment() {
    KernelPanel& other = open(scratch_->write("other.toml", ptx_experiment));
    other.editor()->append("// other\n");
    type_into(open(file("k.toml")));
    trigger("save");
    window_->show_panel(other);
    const Answers answers{QMessageBox::Cancel, QMessageBox::Save};
    trigger("save");
    QVERIFY(text_of(file("k.ptx")).starts_with(typed_line));
    trigger("save");
    QVERIFY(answers.all_given() && text_of(file("k.ptx")).ends_with("// other\n"));
  }

  void changes_on_disk_are_followed_and_run() {
    open(file("k.toml"));
    trigger("run_on_save");
    fs::rename(scratch_->write("draft", ptx_kernel("st.global.u32 [%y], 7;")), file("k.ptx"));
    EVENTUALLY(verdict() == "✗ does not match");
    const Tensor sevens = tensor_of(ElementType::u32, {4}, {7, 7, 7, 7});
    VERIFY_OK(write_npy(file("y.npy"), sevens));
    scratch_->write("k.toml",
                    "source = 'k.ptx'\nblock = 4\n[[arg]]\ntype = 'u32'\nshape = 4\n"
                    "expect = 'y.npy'");
    EVENTUALLY(verdict() == "✓ matches, sanitized");
    QVERIFY(!panel().document().modified());
    // The new input is known to the watch by the time that a later change has been seen.
    scratch_->write("k.ptx", typed_line + ptx_kernel("st.global.u32 [%y], 7;"));
    EVENTUALLY(panel().editor()->code().starts_with(typed_line) && !panel().busy());
    VERIFY_OK(write_npy(file("y.npy"), tensor_of(ElementType::u32, {4}, {7, 7, 7, 8})));
    EVENTUALLY(verdict() == "✗ does not match");
  }

  void a_package_is_followed_through_a_new_export() {
    const fs::path package = file("m.mlmodelc");
    fs::copy(example("mil/transformer"), package, fs::copy_options::recursive);
    const Answers opening{package};
    QTest::keyClick(window_.get(), Qt::Key_O, Qt::ControlModifier);
    EVENTUALLY(window_->current_panel() != nullptr && panel().editor()->length() > 0);
    QCOMPARE(panel().experiment().source, package);
    // The watch knows the files by the time that it has seen one of them change.
    const QSignalSpy replaced(&panel().document(), &KernelDocument::replaced);
    EVENTUALLY((scratch_->write("m.mlmodelc/touched", ""), QTest::qWait(600), !replaced.empty()));
    EVENTUALLY(panel().editor()->length() > 0);

    fs::remove_all(package);
    EVENTUALLY(panel().editor()->length() == 0);
    fs::copy(example("mil/transformer"), package, fs::copy_options::recursive);
    EVENTUALLY(panel().editor()->length() > 0);
  }

  void edits_of_a_package_are_saved_outside_it() {
    const fs::path package = file("m.mlmodelc");
    fs::copy(example("mil/transformer"), package, fs::copy_options::recursive);
    open(package);
    EVENTUALLY(panel().editor()->length() > 0);
    type_into(panel());
    const Answers answers{file("mine.mil")};
    trigger("save");
    QVERIFY(answers.all_given());
    EVENTUALLY(fs::exists(file("mine/weights/weight.bin")));
    fs::resize_file(package / "weights/weight.bin", 0);
    QVERIFY(text_of(file("mine/mine.mil")).starts_with(typed_line));
    QVERIFY(testing::wattlab({"run", file("mine/mine.mil"), "--once"}).exit.succeeded());
  }

  void a_conflict_offers_the_choice() {
    type_into(open(file("k.toml")));
    const auto choose = [&](int index) {
      EVENTUALLY(disk_notice().isVisible());
      QVERIFY(panel().editor()->code().starts_with(typed_line));
      disk_notice().findChildren<QPushButton*>().at(index)->click();
    };
    scratch_->write("k.ptx", "// first");
    choose(1);
    QVERIFY(panel().source_modified() &&
            !panel().document().source_changed_on_disk(panel().chosen().source));
    scratch_->write("k.ptx", "// and second");
    choose(0);
    QVERIFY(panel().editor()->code() == "// and second" && !panel().source_modified());
    panel().editor()->undo();
    QVERIFY(panel().editor()->code().starts_with(typed_line));
  }

  void a_deleted_source_counts_as_unsaved() {
    open(file("k.toml"));
    fs::remove(file("k.ptx"));
    EVENTUALLY(panel().source_modified());
    trigger("save");
    QCOMPARE(text_of(file("k.ptx")), ptx_kernel(stores_index));
  }

  void the_copied_command_repeats_the_run() {
    scratch_->write("it's here/k.ptx", ptx_kernel(stores_index));
    open(scratch_->write("it's here/k.toml", text_of(file("k.toml"))));
    panel().set_params({{"n", std::int64_t{3}}});
    trigger("copy_command");
    const std::string line = QApplication::clipboard()->text().toStdString();
    QVERIFY2(line.ends_with("--device cpu --set n=3"), line.c_str());
    VERIFY_CONTAINS(
        capture({"sh", "-c", "\"$0\"/" + line, program_folder()}, Seconds(120)).value().output,
        "✓");
    QVERIFY(!panel().notice()->accessibleName().contains("Save"));
    type_into(panel());
    trigger("copy_command");
    QVERIFY(panel().notice()->accessibleName().contains("unsaved text"));
  }

  void a_file_from_the_finder_opens() {
    open_files_from_finder(*window_);
    QFileOpenEvent opened(QUrl::fromLocalFile(file("k.toml").c_str()));
    QApplication::sendEvent(QApplication::instance(), &opened);
    EVENTUALLY(document_count() == 1);
  }

  void a_large_file_dropped_on_the_editor_arrives_whole() {
    const std::string text = ptx_kernel(stores_index) + std::string(3 << 20, '\n');
    QWidget* target = open(file("k.toml")).editor()->viewport();
    QMimeData files;
    files.setUrls({QUrl::fromLocalFile(scratch_->write("large.ptx", text).c_str())});
    QDragEnterEvent enter(QPoint(5, 5), Qt::CopyAction, &files, Qt::LeftButton, {});
    QDropEvent drop({5, 5}, Qt::CopyAction, &files, Qt::LeftButton, {});
    QApplication::sendEvent(target, &enter);
    QApplication::sendEvent(target, &drop);
    EVENTUALLY(document_count() == 2);
    QVERIFY(panel().editor()->code() == text && !panel().source_modified());
  }

  void the_keyboard_leaves_the_editor_and_the_edit_menu_follows_it() {
    CodeEditor* editor = open(file("k.toml")).editor();
    QTest::keyClick(editor, Qt::Key_Escape);
    QTest::keyClick(editor, Qt::Key_Tab);
    QVERIFY(!editor->hasFocus() && !panel().source_modified());
    panel().findChild<QLineEdit*>("Block")->setFocus();
    for (const char* text : {"Select &all", "&Copy"}) {
      for (QAction* action : window_->findChildren<QAction*>()) {
        if (action->text() == text) action->trigger();
      }
    }
    QCOMPARE(QApplication::clipboard()->text(), "4");
  }

  void stop_ends_a_sweep() {
    scratch_->write("k.ptx", ptx_kernel(loops_forever));
    open(scratch_->write(
        "k.toml", "grid = ['n']\n" + std::string(ptx_experiment) + "[sweep]\nn = [1, 2, 3]"));
    QVERIFY(window_->show_tab("Sweep"));
    QPushButton* start = panel().panes().page("Sweep")->findChild<QPushButton*>("start");
    start->click();
    const QAction* stop = window_->findChild<QAction*>("stop");
    QVERIFY(stop->isEnabled());
    trigger("stop");
    EVENTUALLY(!stop->isEnabled());
    QCOMPARE(start->text(), "Start sweep");
  }

  void help_leads_to_the_manual() {
    trigger("manual");
    QVERIFY(window_->findChild<QTextBrowser*>()->toPlainText().contains("native code"));
  }

  void edits_come_back_after_a_kill_but_not_from_a_living_window() {
    Child victim = start_victim();
    EVENTUALLY(recovery_files(file("")).size() == 2);
    start_window(true);
    QVERIFY(std::ranges::none_of(window_->documents().all(),
                                 [](auto* open) { return open->document().modified(); }));
    ::kill(victim.id(), SIGKILL);
    victim.wait();
    scratch_->write("k.ptx", "// changed meanwhile");
    check_that_both_edits_are_back();
    window_->show_tab("PTX");
    EVENTUALLY(disk_notice().isVisible());

    check_that_both_edits_are_back();
    const Answers answers{QMessageBox::Discard, QMessageBox::Discard};
    QVERIFY(window_->close());
    memory_.reset();
    QVERIFY(recovery_files(file("")).empty());
  }

  void termination_keeps_the_edits() {
    Child victim = start_victim();
    ::kill(victim.id(), SIGTERM);
    victim.wait();
    check_that_both_edits_are_back();
  }

  void a_damaged_recovery_file_is_set_aside() {
    scratch_->write("recovery/dead/x.recovery", "\xA9 nonsense");
    start_window(true);
    QVERIFY(window_->notice()->isVisible() && fs::exists(file("recovery/x.damaged")));
  }

  void settings_and_documents_are_remembered() {
    start_window(true);
    open(file("k.toml"));
    trigger("run_on_save");
    CodeEditor::set_zoom(3);
    QVERIFY(window_->close());
    memory_.reset();
    CodeEditor::set_zoom(0);
    start_window(true);
    QCOMPARE(panel().document().path(), file("k.toml"));
    const Settings settings = window_->settings();
    QVERIFY(settings.run_on_save && settings.zoom == 3 && !panel().has_run());
    QCOMPARE(settings.recent_files, QStringList{file("k.toml").c_str()});
  }

  void damaged_settings_do_no_harm() {
    for (const char* text :
         {"", "[[[", "{\"version\": \"x\"}",
          "{\"version\": 1, \"geometry\": \"AAAA\", \"source_share\": 7, "
          "\"theme\": 3, \"tab\": \"Nope\", \"documents\": [1, \"/no/k.ptx\"]}"}) {
      memory_.reset();
      scratch_->write("window.json", text);
      start_window(true);
      QCOMPARE(document_count(), 0U);
      QCOMPARE(window_->settings().source_share, Settings().source_share);
    }
  }
};

int main(int argc, char** argv) {
  const QApplication application(argc, argv);
  if (argc == 3 && std::string_view(argv[1]) == "--edit") return edit_and_wait(argv[2]);
  // Qt's file dialog has settings of its own.
  const Scratch home;
  qputenv("XDG_CONFIG_HOME", home.path().c_str());
  DocumentsTest test;
  return QTest::qExec(&test, argc, argv);
}

#include "core/experiment/experiment.h"
#include "documents_test.moc"
