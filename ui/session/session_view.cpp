#include "ui/session/session_view.h"

#include <QBoxLayout>
#include <QTimer>

#include "core/session/store.h"
#include "ui/common/background.h"
#include "ui/common/progress_line.h"
#include "ui/common/widgets.h"
#include "ui/session/sections.h"
#include "ui/session/session_pages.h"

namespace wattlab::ui {
namespace {

/// What has been read, and what is needed to read on.
struct Contents {
  std::shared_ptr<const session::Session> session;
  session::Timeline timeline;
  session::Bookmark bookmark;
  session::Stamp stamp;
};

Result<Contents> read_on(const fs::path& path, Contents contents) {
  const session::Stamp stamp = session::stamp_of(path);
  if (contents.session && stamp == contents.stamp) return contents;
  const std::string identity = contents.bookmark.identity;
  session::Session earlier;
  if (contents.session) earlier.devices = contents.session->devices;
  contents.session = std::make_shared<session::Session>(
      TRY(session::load_more(path, std::move(earlier), contents.bookmark)));
  if (contents.bookmark.identity != identity) contents.timeline = {};
  contents.timeline.extend(*contents.session);
  contents.stamp = stamp;
  return contents;
}

}  // namespace

class SessionView::Parts {
 public:
  explicit Parts(SessionView& view)
      : view_(view),
        column_(new QVBoxLayout(&view)),
        hint_(make_hint({})),
        progress_(new ProgressLine([this] { cancel(); })),
        summary_(new ToneLabel) {
    hint_->setObjectName("hint");
    summary_->setObjectName("session_summary");
    summary_->setContentsMargins(8, 4, 8, 4);
    summary_->elide();
    column_->setContentsMargins({});
    column_->setSpacing(0);
    column_->addWidget(summary_);
    column_->addWidget(hint_, 1);
    column_->addWidget(progress_);
    next_look_.setSingleShot(true);
    next_look_.setInterval(std::chrono::seconds(1));
    connect(&next_look_, &QTimer::timeout, &view, [this] {
      if (view_.isVisible()) return read_file();
      next_look_.start();
    });
  }

  void begin(const fs::path& file) {
    path = file;
    next_look_.stop();
    contents = {};
    delete std::exchange(pages, nullptr);
    summary_->hide();
    hint_->set_tone(Tone::muted);
    hint_->setText("Opening " + file_name(path) + "…");
    hint_->show();
    progress_->begin("Reading…");
  }

  void read_file() {
    work_.start(
        [file = path, before = contents](const std::stop_token&) { return read_on(file, before); },
        [this](Result<Contents> read) {
          if (read || contents.session) next_look_.start();
          show(std::move(read));
        });
  }

  void read_from(Loader loader) {
    work_.start(
        [loader = std::move(loader)](const std::stop_token& stop) -> Result<Contents> {
          const auto loaded = std::make_shared<const session::Session>(TRY(loader(stop)));
          return Contents{loaded, session::Timeline(*loaded)};
        },
        [this](Result<Contents> read) { show(std::move(read)); });
  }

  fs::path path;
  Contents contents;
  SessionPages* pages = nullptr;

 private:
  void cancel() {
    work_.cancel();
    hint_->setText("Opening " + file_name(path) + " was cancelled.");
  }

  void show(Result<Contents> read) {
    progress_->end();
    if (!read) return show_failure(read.error());
    const bool is_fresh =
        !contents.session || read->timeline.history() != contents.timeline.history();
    const bool has_changed = read->session != contents.session;
    contents = std::move(*read);
    if (is_fresh) make_pages();
    if (has_changed) pages->show_session(contents.session);
    summary_->set_tone(Tone::muted);
    summary_->setText(summary_of(*contents.session) +
                      (has_changed && !is_fresh ? " · being recorded" : ""));
    if (is_fresh) emit view_.loaded();
  }

  void make_pages() {
    delete std::exchange(pages, new SessionPages(contents.timeline.history()));
    connect(pages, &SessionPages::restore_requested, &view_, &SessionView::restore_requested,
            Qt::QueuedConnection);
    column_->insertWidget(1, pages, 1);
    hint_->hide();
    summary_->show();
  }

  /// What was read before stays on show.
  void show_failure(const Failure& failure) {
    if (contents.session) {
      summary_->set_tone(Tone::warning);
      return summary_->setText(to_qt("No longer up to date: " + failure.message()));
    }
    hint_->set_tone(Tone::bad);
    hint_->setText(to_qt(failure.text()).trimmed());
    emit view_.failed(hint_->text());
  }

  SessionView& view_;
  QVBoxLayout* column_;
  ToneLabel* hint_;
  ProgressLine* progress_;
  ToneLabel* summary_;
  QTimer next_look_;
  Background work_;
};

SessionView::SessionView(QWidget* parent)
    : QWidget(parent), parts_(std::make_unique<Parts>(*this)) {}

SessionView::~SessionView() = default;

void SessionView::open(const fs::path& path) {
  parts_->begin(path);
  parts_->read_file();
}

void SessionView::open(const fs::path& path, Loader loader) {
  parts_->begin(path);
  parts_->read_from(std::move(loader));
}

const fs::path& SessionView::path() const { return parts_->path; }

std::shared_ptr<const session::Session> SessionView::session() const {
  return parts_->contents.session;
}

std::optional<session::TimeRange> SessionView::selected_range() const {
  return parts_->pages == nullptr ? std::nullopt : parts_->pages->selected_range();
}

std::vector<int> SessionView::selected_runs() const {
  return parts_->pages == nullptr ? std::vector<int>() : parts_->pages->selected_runs();
}

}  // namespace wattlab::ui
