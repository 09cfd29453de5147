#pragma once

#include <QMainWindow>
#include <map>

#include "core/telemetry/sampler.h"
#include "ui/window/settings.h"
#include "ui/workbench/kernel_panel.h"

class QComboBox;
class QMenu;
class QStackedWidget;
class QTabWidget;
class QToolBar;

namespace wattlab::ui {

class Documents;
class DocumentsTab;
class MonitorTab;
class RunsTab;
class SessionTabs;
class Sharing;
class StartTab;
class Timeline;

class MainWindow : public QMainWindow {
  Q_OBJECT

 public:
  explicit MainWindow(telemetry::SamplerOptions sampling = {});
  ~MainWindow() override;

  /// Shows a file, opening it unless it is open. Null for a session or a log.
  Result<KernelPanel*> open(const fs::path& path);
  /// The same in the background, with a failure shown to the user. `then` gets the document's
  /// panel.
  void open_or_explain(const std::optional<fs::path>& path,
                       std::function<void(KernelPanel&)> then = {});
  /// Null unless a document is shown.
  KernelPanel* current_panel() const;
  void show_panel(KernelPanel& panel);
  /// Shows the tab with that title, of the window or of the current panel. False if there is none.
  bool show_tab(const QString& title);
  Status save_screenshot(const fs::path& path);

  Settings settings() const;
  /// All but the documents.
  void apply(const Settings& settings);

  Workspace& workspace() { return workspace_; }
  Documents& documents() const { return *documents_; }
  Sharing& sharing() const { return *sharing_; }
  SessionTabs& session_tabs() const { return *session_tabs_; }
  /// For news that is about no one document.
  NoticeBar* notice() const { return notice_; }
  const std::shared_ptr<telemetry::Sampler>& sampler() const { return sampler_; }
  Timeline* timeline() const { return timeline_; }
  MonitorTab* monitor_tab() const { return monitor_tab_; }
  RunsTab* runs_tab() const { return runs_tab_; }
  QMenu* session_menu() const { return session_menu_; }
  /// Adds a button at the right end of the tool bar. An action with a menu drops it down.
  void add_tool(QAction* action);
  /// Adds a tab after the others and shows it. Closing it calls `close()`, then deletes the page.
  void add_closable_tab(QWidget* page, const QString& title);
  QWidget* current_tab() const;

 signals:
  void current_tab_changed();
  /// The user has closed the window, having saved or given up every edit.
  void closed();

 protected:
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void closeEvent(QCloseEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  void lay_out();
  void connect_timeline();
  void adopt(KernelPanel* panel);
  void connect_start_tab();
  /// Gives the panel in front of a tab the panes that the user last chose there.
  void arrange_panes(const DocumentsTab& tab) const;
  void run_example(const fs::path& path);
  DocumentsTab* current_documents() const;
  void enter_tab();
  void close_tab(QWidget* page);
  void restore(const lab::Job& job);
  void offer_experiment(KernelPanel& bare);
  void note_recent(const fs::path& path);
  void refresh_controls();
  void refresh_title();
  void refresh_devices();

  // In menus.cpp.
  void add_file_menu();
  void add_new_menu(QMenu* file);
  void fill_recent_menu(QMenu* menu);
  void add_edit_menu();
  void add_run_menu();
  void add_view_menu();
  void add_panes_menu(QMenu* view);
  void add_help_menu();
  void add_tool_bar();
  /// An action that is enabled only while a document is shown.
  QAction* add_panel_action(QMenu* menu, const QString& text, const QKeySequence& keys,
                            std::function<void(KernelPanel&)> act);
  fs::path folder_to_browse() const;
  void save_with(bool (*saver)(KernelPanel&), KernelPanel& panel);

  std::shared_ptr<telemetry::Sampler> sampler_;
  Workspace workspace_;
  std::unique_ptr<Documents> documents_;
  NoticeBar* notice_;
  QSplitter* split_;
  QTabWidget* tabs_;
  QStackedWidget* choosers_;
  StartTab* start_tab_;
  Timeline* timeline_;
  MonitorTab* monitor_tab_;
  RunsTab* runs_tab_;
  SessionTabs* session_tabs_ = nullptr;
  Sharing* sharing_ = nullptr;
  std::map<Workspace::RunId, telemetry::BandId> bands_;
  /// Holds what no widget or action does.
  Settings settings_;
  std::string chosen_device_;
  bool painted_ = false;

  std::vector<QAction*> panel_actions_;
  std::map<lab::Language, QAction*> new_;
  QAction* run_ = nullptr;
  QAction* sanitize_ = nullptr;
  QAction* profile_ = nullptr;
  QAction* sweep_ = nullptr;
  QAction* compare_ = nullptr;
  /// The first starts the debugger.
  std::vector<QAction*> debug_actions_;
  QAction* stop_ = nullptr;
  QAction* run_on_save_ = nullptr;
  QAction* examples_ = nullptr;
  QAction* open_ = nullptr;
  QAction* save_ = nullptr;
  QAction* close_ = nullptr;
  QAction* show_timeline_ = nullptr;
  QMenu* new_menu_ = nullptr;
  QMenu* session_menu_ = nullptr;
  QToolBar* tool_bar_ = nullptr;
  QComboBox* devices_ = nullptr;
};

}  // namespace wattlab::ui
