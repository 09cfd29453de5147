#pragma once

#include <QMainWindow>
#include <map>

#include "core/telemetry/sampler.h"
#include "ui/workbench/kernel_panel.h"

class QComboBox;
class QMenu;
class QTabWidget;

namespace wattlab::ui {

class Timeline;

class MainWindow : public QMainWindow {
  Q_OBJECT

 public:
  explicit MainWindow(telemetry::SamplerOptions sampling = {});
  ~MainWindow() override;

  /// Opens a file in the panel for its language and shows that panel. Null if the user chose to
  /// keep what the panel held.
  Result<KernelPanel*> open(const fs::path& path);
  /// The same, with a failure shown to the user.
  void open_or_explain(const std::optional<fs::path>& path);
  /// Null on the Monitor and Runs tabs.
  KernelPanel* current_panel() const;
  /// Shows the tab with that title, of the window or of the current panel. False if there is none.
  bool show_tab(const QString& title);
  Status save_screenshot(const fs::path& path);

  Workspace& workspace() { return workspace_; }

 protected:
  void paintEvent(QPaintEvent* event) override;
  void closeEvent(QCloseEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  void add_panel(KernelPanel* panel, const QString& title);
  KernelPanel& panel_for(lab::Language language) const;
  void connect_timeline();
  void add_file_menu();
  void add_edit_menu();
  void add_run_menu();
  void add_view_and_help_menus();
  void add_tool_bar();
  void fill_examples_menu();
  /// An action that is enabled only while a panel is shown.
  QAction* add_panel_action(QMenu* menu, const QString& text, const QKeySequence& keys,
                            std::function<void(KernelPanel&)> act);
  void refresh_controls();
  void refresh_devices();

  std::shared_ptr<telemetry::Sampler> sampler_;
  Workspace workspace_;
  QTabWidget* tabs_;
  Timeline* timeline_;
  std::vector<KernelPanel*> panels_;
  std::map<Workspace::RunId, telemetry::BandId> bands_;
  bool painted_ = false;

  std::vector<QAction*> panel_actions_;
  QAction* run_ = nullptr;
  QAction* sanitize_ = nullptr;
  QAction* profile_ = nullptr;
  QAction* stop_ = nullptr;
  QAction* open_ = nullptr;
  QAction* save_ = nullptr;
  QAction* screenshot_ = nullptr;
  QMenu* run_modes_ = nullptr;
  QMenu* examples_ = nullptr;
  QComboBox* devices_ = nullptr;
};

}  // namespace wattlab::ui
