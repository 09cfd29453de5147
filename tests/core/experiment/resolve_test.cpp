#include "core/experiment/resolve.h"

#include <set>

#include "core/experiment/experiment.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::lab;
using namespace wattlab::testing;

class ResolveTest : public QObject {
  Q_OBJECT

  std::unique_ptr<Scratch> scratch_;

  Job job_of(const std::string& toml) const {
    return {.experiment = load_experiment(scratch_->write("e.toml", toml)).value()};
  }

  std::set<std::string> names_of(const std::vector<fs::path>& paths) const {
    std::set<std::string> names;
    for (const fs::path& path : paths) {
      names.insert(path.lexically_normal().lexically_relative(scratch_->path()));
    }
    return names;
  }

 private slots:
  void init() { scratch_ = std::make_unique<Scratch>(); }

  void headers_are_listed_through_each_other_and_once() {
    scratch_->write("k.cu", "#include \"sub/a.cuh\"\n  #  include \"b.h\"\n");
    scratch_->write("sub/a.cuh", "#include \"../b.h\"\n#include \"a.cuh\"\n");
    scratch_->write("b.h", "");
    const Job job = resolve(job_of("source = 'k.cu'"));
    QCOMPARE(job.files.size(), 4U);
    QCOMPARE(names_of(paths_of(job.files)),
             (std::set<std::string>{"b.h", "e.toml", "k.cu", "sub/a.cuh"}));
  }

  void required_lua_files_are_listed() {
    scratch_->write("k.lua", "require('mwc') require('parts.a')");
    scratch_->write("parts/a.lua", "require 'b'");
    scratch_->write("parts/b.lua", "");
    QCOMPARE(names_of(paths_of(resolve(job_of("source = 'k.lua'")).files)),
             (std::set<std::string>{"e.toml", "k.lua", "parts/a.lua", "parts/b.lua"}));
  }

  void the_files_of_every_point_are_listed() {
    scratch_->write("k.mlir", "");
    const std::vector<Params> points{{{"n", std::int64_t{1}}}, {{"n", std::int64_t{2}}}};
    const Job job = resolve(job_of("source = 'k.mlir'\nparams.n = 1\n"
                                   "mlir = { transform = 't.mlir', libraries = ['l.so'] }\n"
                                   "[[arg]]\nfile = 'x${n}.npy'\n[[result]]\nexpect = 'y.npy'"),
                            points);
    QCOMPARE(
        names_of(paths_of(job.files)),
        (std::set<std::string>{"e.toml", "k.mlir", "l.so", "t.mlir", "x1.npy", "x2.npy", "y.npy"}));
  }

  void a_reference_brings_its_modules_and_arrays() {
    for (const char* name : {"k.ptx", "y.npy", "gold4.npy", "data/w.bin", "other.npy", "log.txt"})
      scratch_->write(name, "");
    scratch_->write("helper.py", "w = np.fromfile(Path('data') / 'w.bin')");
    scratch_->write(
        "r.py",
        "import numpy, helper\nnp.load('y.npy'), np.load(f\"gold{n}.npy\"), open('log.txt')");
    QCOMPARE(names_of(paths_of(resolve(job_of("source = 'k.ptx'\nreference = 'r.py'")).files)),
             (std::set<std::string>{"data/w.bin", "e.toml", "gold4.npy", "helper.py", "k.ptx",
                                    "r.py", "y.npy"}));
  }

  void the_source_is_pinned() {
    scratch_->write("k.ptx", "before");
    const Job job = resolve(job_of("source = 'k.ptx'"));
    scratch_->write("k.ptx", "after!");
    QCOMPARE(load_source(job).value().text, "before");
  }

  void only_contents_count_as_a_change() {
    scratch_->write("k.ptx", "");
    scratch_->write("x.npy", "one");
    Job job = resolve(job_of("source = 'k.ptx'\n[[arg]]\nfile = 'x.npy'\nexpect = 'y.npy'"));
    scratch_->write("x.npy", "one");
    QVERIFY(changed_files(job.files).empty());
    scratch_->write("x.npy", "two");
    scratch_->write("y.npy", "");
    QCOMPARE(names_of(changed_files(job.files)), (std::set<std::string>{"x.npy", "y.npy"}));
  }
};

QTEST_APPLESS_MAIN(ResolveTest)
#include "resolve_test.moc"
