#pragma once

#include <QObject>
#include <list>

#include "core/telemetry/sampler.h"
#include "ui/workbench/workspace.h"

class QAction;

namespace wattlab::lab {
class Remote;
}

namespace wattlab::ui {

class ConnectDialog;

/// The other machines of a window. Their devices join the workspace and the sampler's history.
class Machines : public QObject {
  Q_OBJECT

 public:
  struct Machine {
    /// What its devices' ids begin with. Empty while it is being connected.
    std::string name;
    std::string prefix;
    /// Why its link is down, if it is.
    std::string trouble;
    std::shared_ptr<lab::Remote> remote;
    Background news;
    Background sampling;
  };

  Machines(Workspace& workspace, std::shared_ptr<telemetry::Sampler> sampler, QWidget& window);
  ~Machines() override;

  /// Opens the dialog. On a tool bar, its text is the state of the links.
  QAction* action() const { return action_; }
  /// Opens the dialog, and if there is a prefix starts to connect.
  void show_dialog(const QString& prefix = {});
  /// Recent prefixes are kept in this file from now on.
  void remember_in(const fs::path& file);

  /// Gives up an attempt that is under way.
  void connect_to(const std::string& prefix, const std::string& program = {});
  void cancel();
  void disconnect_from(const std::string& name);
  bool is_connecting() const { return !attempt_.empty(); }
  const std::list<Machine>& connected() const { return connected_; }
  /// The latest first.
  const QStringList& recent() const { return recent_; }

 signals:
  void changed();
  /// What the prefix has printed while connecting.
  void progressed(const QString& news);
  void failed(const QString& explanation, const QString& command);

 private:
  void adopt(std::shared_ptr<lab::Remote> remote, std::vector<ComputeDevice> devices);
  void give_up(const Failure& failure);
  void start_sampling(Machine& machine);
  void note_recent(const QString& prefix);
  void refresh_action();

  Workspace& workspace_;
  std::shared_ptr<telemetry::Sampler> sampler_;
  QWidget& window_;
  QAction* action_;
  ConnectDialog* dialog_ = nullptr;
  /// One or none. It is a list so that the machine can move to `connected_` in place.
  std::list<Machine> attempt_;
  std::list<Machine> connected_;
  Background closing_;
  fs::path recent_file_;
  QStringList recent_;
};

}  // namespace wattlab::ui
