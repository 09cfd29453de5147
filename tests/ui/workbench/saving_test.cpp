#include "core/base/shell.h"
#include "core/experiment/experiment.h"
#include "tests/support/support.h"
#include "ui/workbench/experiment_text.h"
#include "ui/workbench/run_command.h"
#include "ui/workbench/text_file.h"

using namespace wattlab;
using namespace wattlab::testing;
using namespace wattlab::ui;
using namespace std::string_literals;

namespace {

lab::Experiment parsed(const std::string& text) {
  return lab::parse_experiment({"/lab/k.toml", text}).value();
}

}  // namespace

class SavingTest : public QObject {
  Q_OBJECT

  Scratch scratch_;

 private slots:
  void a_file_keeps_its_spelling_data() {
    QTest::addColumn<std::string>("stored");
    QTest::addColumn<std::string>("edited");
    QTest::addColumn<std::string>("saved");
    QTest::newRow("lf") << "a\nb"s << "a\nc\nb"s << "a\nc\nb"s;
    QTest::newRow("crlf") << "a\r\nb\r\n"s << "a\nc\nb\n"s << "a\r\nc\r\nb\r\n"s;
    QTest::newRow("cr") << "a\rb\r"s << "a\nc\nb\n"s << "a\rc\rb\r"s;
    QTest::newRow("mixed") << "a\r\nb\nc\nd\r\ne\n"s << "a\nb\nX\nY\nd\ne\n"s
                           << "a\r\nb\nX\nY\nd\r\ne\n"s;
    QTest::newRow("mark") << "\xEF\xBB\xBFx\r\n"s << "é\n"s << "\xEF\xBB\xBFé\r\n"s;
    QTest::newRow("latin-1") << "\xE9\n"s << "\xE9\nx"s << "\xE9\nx"s;
    QTest::newRow("utf-16") << "\xFF\xFEx\0\r\0\n\0"s << "é\n"s << "\xFF\xFE\xE9\0\r\0\n\0"s;
    QTest::newRow("big, no mark") << "\0x\0\n"s << "y\n"s << "\0y\0\n"s;
    QTest::newRow("empty") << ""s << "x\n"s << "x\n"s;
  }

  void a_file_keeps_its_spelling() {
    QFETCH(std::string, stored);
    QFETCH(std::string, edited);
    QFETCH(std::string, saved);
    const fs::path path = scratch_.write("k.ptx", stored);
    const TextFile file = read_text_file(path).value();
    QCOMPARE(write_text_file(path, file.text, file.format).value(), file.fingerprint);
    VERIFY_OK(write_text_file(path, edited, file.format));
    QCOMPARE(read_file(path, 100).value(), saved);
  }

  void an_experiment_keeps_its_comments_data() {
    QTest::addColumn<std::string>("stored");
    QTest::addColumn<std::string>("meaning");
    QTest::addColumn<std::string>("saved");
    const std::string source = "source = 'k.ptx'\n";
    QTest::newRow("a value changes")
        << "# Top\n" + source +
               "\n[params] # all\n# size\nn  = 1_000  # elements\nm = 0x10\n# End\n"
        << source + "[params]\nn = 5\nm = 16"
        << "# Top\n" + source + "\n[params] # all\n# size\nn  = 5  # elements\nm = 0x10\n# End\n";
    QTest::newRow("a key comes and one goes")
        << source + "grid = 2 # two\n"
        << source + "block = 3" << source + "# two\nblock = [3]\n";
    QTest::newRow("a hash in a string")
        << source + "entry = 'a#b' # why\n"
        << source + "entry = 'c'" << source + "entry = \"c\" # why\n";
    QTest::newRow("a comment in a list") << source + "grid = [\n 1, # x\n 2]\n"
                                         << source + "grid = 4" << source + "# x\ngrid = [4]\n";
    QTest::newRow("arguments change places")
        << source +
               "# of a\n[[arg]]\nname = 'a'\nvalue = 1\n# of b\n[[arg]]\nname = 'b'\nvalue = 2\n"
        << source + "arg = [{name='b', value=2}, {name='c', value=0}, {name='a', value=1}]"
        << source + "# of b\n[[arg]]\nname = 'b'\nvalue = 2\n\n[[arg]]\nname = \"c\"\nvalue = 0\n" +
               "# of a\n[[arg]]\nname = 'a'\nvalue = 1\n";
    QTest::newRow("an argument goes") << source + "[[arg]] # old\nvalue = 1 # one\n"
                                      << source << source + "# old\n# one\n";
    QTest::newRow("an inline table")
        << "# Top\n" + source + "params = {n = 1} # size\n"
        << source + "[params]\nn = 2" << "# Top\n# size\nsource = \"k.ptx\"\n\n[params]\nn = 2\n"s;
    QTest::newRow("a broken file")
        << "# Top\nsource = [ # oops\n"s << source << "# Top\n# oops\nsource = \"k.ptx\"\n"s;
  }

  void an_experiment_keeps_its_comments() {
    QFETCH(std::string, stored);
    QFETCH(std::string, meaning);
    QFETCH(std::string, saved);
    const auto text = rewrite_experiment({"/lab/k.toml", stored}, parsed(meaning), "/lab/k.toml");
    VERIFY_OK(text);
    QCOMPARE(QString::fromStdString(*text), QString::fromStdString(saved));
  }

  void an_unchanged_example_is_written_as_it_was() {
    int count = 0;
    for (const auto& file : fs::recursive_directory_iterator(project_file("resources/examples"))) {
      if (!lab::is_experiment_file(file.path())) continue;
      const Source toml = read_source(file.path()).value();
      QCOMPARE(rewrite_experiment(toml, lab::parse_experiment(toml).value(), toml.path).value(),
               toml.text);
      ++count;
    }
    QVERIFY(count > 10);
  }

  void a_shell_reads_a_word_back() {
    for (const std::string word :
         {"plain", "", "a b", "it's", "$HOME`x`\\\"", "*;#~!\n", "größe"}) {
      QCOMPARE(
          capture({"sh", "-c", "printf '[%s]' " + shell_word(word)}, Seconds(60)).value().output,
          "[" + word + "]");
    }
  }

  void the_command_has_a_flag_for_each_difference() {
    const lab::Experiment stored = parsed("source = 'k.ptx'\n[params]\nn = 1\nm = 2\nop = 'add'");
    lab::Job job{.experiment = stored, .device = "node/cuda:1"};
    job.experiment.entry = "second";
    job.experiment.params["n"] = std::int64_t{8};
    job.experiment.params["op"] = "a b"s;
    job.options.profile = true;
    job.measure->conditions.cold_cache = true;
    const RunCommand command = command_for(job, stored, "ssh node");
    QCOMPARE(QString::fromStdString(command.line),
             "wattlab run /lab/k.toml --device cuda:1 --via 'ssh node' --entry second --set n=8 "
             "--set 'op=a b' --profile --cold");
    QVERIFY(command.exact);
    job.experiment.block = {{"64"}};
    QVERIFY(!command_for(job, stored).exact);
  }
};

QTEST_GUILESS_MAIN(SavingTest)
#include "saving_test.moc"
