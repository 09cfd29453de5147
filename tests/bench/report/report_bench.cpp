// The time and size of reports of large sessions. With a folder as its argument, it leaves the
// sessions and their reports there.

#include "core/base/temporary.h"
#include "core/session/export/exporter.h"
#include "core/session/store.h"
#include "tests/ui/report/made_up_session.h"

using namespace wattlab;
using testing::MadeUpSession;

namespace {

Status measure(const fs::path& folder, const std::string& name, const session::Session& session) {
  const fs::path stored = folder / (name + ".wattlab");
  TRY(session::save(stored, session));
  for (const char* extension : {".html", ".pdf"}) {
    const fs::path output = folder / (name + extension);
    const Instant start = Clock::now();
    TRY(session::export_file(stored, output, {name}, {}));
    fmt::print("{:<18}{:>10}{:>12}\n", name + extension, to_string(elapsed_since(start)),
               format_bytes(fs::file_size(output)));
  }
  return {};
}

Status measure_all(const fs::path& chosen) {
  const TemporaryFolder scratch = TRY(TemporaryFolder::create());
  const fs::path folder = chosen.empty() ? scratch.path() : chosen;
  TRY(measure(folder, "everything", MadeUpSession::full("transpose")));
  MadeUpSession runs;
  runs.add_gpus(1, Seconds(4010));
  for (int index = 0; index < 1000; ++index) runs.add_run("sgemm", 2 + std::sin(index), 1);
  TRY(measure(folder, "1000-runs", runs));
  MadeUpSession sweep;
  sweep.add_sweep("sgemm", 100, 100);
  TRY(measure(folder, "10000-points", sweep));
  MadeUpSession day;
  day.add_gpus(2, std::chrono::hours(24));
  return measure(folder, "a-day", day);
}

}  // namespace

int main(int argc, char** argv) {
  const Status done = measure_all(argc > 1 ? argv[1] : "");
  if (!done) fmt::print(stderr, "{}\n", done.error().text());
  return done ? 0 : 1;
}
