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
    const auto add_edit = [&](const char* name, const std::string& text, std::string_view from,
                              std::string_view to) {
      const std::string edited =
          source + std::string(text).replace(text.find(from), from.size(), to);
      QTest::newRow(name) << source + text << edited << edited;
    };
    add_edit("an inline table", "params = {n = 1, m = 0x10} # size\n", "n = 1", "n = 2");
    add_edit("a dotted key", "params.n = 1 # size\ncuda.arch = 'sm_80'\n", "n = 1", "n = 2");
    add_edit("a new dotted key", "params.n = 1\n", "1\n", "1\nparams.z = 2\n");
    const std::string listed =
        "arg = [\n  # in\n  { name = 'a', value = 1 }, # one\n  {name='b',value=2},\n]\n";
    add_edit("an item of a list", listed, "value = 1", "value = 5");
    add_edit("a new item", listed, "]", "  { name = \"c\", value = 3 },\n]");
    add_edit("an item goes", listed, "  {name='b',value=2},\n", "");
    add_edit("a field",
             "[[arg]]\nname = 's'\nfields = [{ name = 'a', type = 'i32', value = 1 }] # struct\n",
             "value = 1", "value = 2");
    add_edit("a field with a heading",
             "[[global]]\nname = 's'\n[[global.fields]] # a\ntype = 'i32'\nvalue = 1\n"
             "[[global]]\nname = 't'\n[[global.fields]]\ntype = 'i32'\nvalue = 3\n",
             "value = 3", "value = 4");
    const std::string variants =
        "[[variant]] # first\nname = 'a'\nparams = { T = 1 }\n[[variant.launch]]\nentry = 'x'\n"
        "[[variant]]\nname = 'b'\n[variant.params]\nT = 2\n"
        "[[variant]]\nname = 'c'\nparams.T = 3\n[[variant.launch]]\nentry = 'y' # last\n";
    add_edit("a variant's inline params", variants, "T = 1", "T = 9");
    add_edit("a variant's table of params", variants, "T = 2", "T = 9");
    add_edit("a variant's dotted params", variants, "T = 3", "T = 9");
    add_edit("a variant's launch", variants, "'y'", "\"z\"");
    add_edit("a variant gains params", "variant = [{ name = 'a' }]\n", "'a'", "'a', params.T = 1");
    add_edit("an empty launch comes", "[[launch]]\nentry = 'x'\n", "'x'\n", "'x'\n\n[[launch]]\n");
    add_edit("a reference goes", "reference = 'r.py:f'\n[cuda]\nflags = '-G'\n",
             "reference = 'r.py:f'\n", "");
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
