#include <QDir>
#include <QRegularExpression>

#include "core/base/source.h"
#include "tests/docs/page.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

QString text_of(const fs::path& file) {
  return QString::fromStdString(read_source(file).value().text);
}

QString printed(const Command& arguments) {
  return QString::fromStdString(testing::wattlab(arguments).output);
}

/// The first group of each match of `pattern`, in which ^ starts a line.
QStringList all_of(const QString& pattern, const QString& text) {
  QStringList found;
  const QRegularExpression expression(pattern, QRegularExpression::MultilineOption);
  for (const QRegularExpressionMatch& match : expression.globalMatch(text)) {
    found << match.captured(1);
  }
  return found;
}

QStringList command_names() {
  return all_of("^  ([a-z]+)  ", printed({"--help"}).section("Commands", 1));
}

QString help_of(const QString& name) {
  return name.isEmpty() ? printed({"--help"}) : printed({name.toStdString(), "--help"});
}

QStringList flags_of(const QString& name) {
  return all_of("^ +(?:-\\w, *)?(--[a-z-]+)", help_of(name).section("Example", 0, 0));
}

/// A user's folder, with the examples at hand and with no display.
class Terminal {
 public:
  Terminal() {
    fs::copy(project_file("resources"), folder_.path("resources"), fs::copy_options::recursive);
    fs::copy(project_file("resources/examples/ptx"), folder_.path(), fs::copy_options::recursive);
    fs::create_directory(folder_.path("packaging"));
    fs::create_symlink(program_folder() / "wattlab", folder_.path("packaging/run"));
    fs::create_directories(folder_.path("parser/packaging"));
    for (const char* name : {"parser/wattlab", "parser/packaging/run"}) {
      fs::create_symlink(program_folder() / "parse_only", folder_.path(name));
    }
  }

  const Scratch& folder() const { return folder_; }

  Captured run(const QString& line) const {
    const std::string script =
        "unset DISPLAY WAYLAND_DISPLAY QT_QPA_PLATFORM XDG_CACHE_HOME XDG_CONFIG_HOME "
        "XDG_DATA_HOME XDG_STATE_HOME; cd \"$0\"; HOME=$0; PATH=$1:$PATH; " +
        line.toStdString();
    const auto done = capture({"sh", "-c", script, folder_.path(), program_folder()}, Seconds(120));
    return done ? *done : Captured{.exit = {-1}, .errors = done.error().text()};
  }

  /// Gives the name of the command that `line` would perform, as in "wattlab run".
  Captured parse(const QString& line) const {
    return run("cd parser; PATH=$PWD:$PATH; " + first_command(line));
  }

 private:
  Scratch folder_;
};

/// Why the command does not work as its page says; empty if it does.
std::string fault_of(const PageCommand& command, const Terminal& terminal) {
  const Captured parsed = terminal.parse(command.text);
  if (!parsed.exit.succeeded()) return "it does not parse: " + parsed.errors;
  const bool opens_window = parsed.output == "wattlab\n";
  static const QRegularExpression bare_word("(wattlab|packaging/run) +[a-z]+( |$)");
  if (opens_window && first_command(command.text).section('#', 0, 0).contains(bare_word)) {
    return "there is no such command";
  }
  if (!command.runs) return {};
  const Captured done = terminal.run(command.text);
  // By then the window's files have been checked.
  if (opens_window && done.errors.find("there is no display") != std::string::npos) return {};
  if (done.exit.signal == 0 && done.exit.code == command.exit_code) return {};
  return fmt::format("it exits with {}, not {}: {}", done.exit.code, command.exit_code,
                     done.errors);
}

void add_pages() {
  QTest::addColumn<QString>("page");
  QTest::newRow("README.md") << "README.md";
  for (const QString& name : QDir(project_file("docs")).entryList({"*.md"})) {
    QTest::newRow(qPrintable(name)) << "docs/" + name;
  }
}

void add_commands() {
  QTest::addColumn<QString>("name");
  QTest::newRow("window") << "";
  for (const QString& name : command_names()) QTest::newRow(qPrintable(name)) << name;
}

/// What Bash offers at the end of `words`, or the fallback that it is told to use.
QStringList bash_offers(const QStringList& words) {
  Command command{"bash", "-c",
                  "eval \"$(\"$0\" --completion bash)\"; compopt() { echo \"<$2>\"; }; "
                  "COMP_WORDS=(wattlab \"$@\"); COMP_CWORD=$#; _wattlab; echo \"${COMPREPLY[@]}\"",
                  program_folder() / "wattlab"};
  for (const QString& word : words) command.push_back(word.toStdString());
  const std::string offers = capture(command, Seconds(60)).value().output;
  return QString::fromStdString(offers).simplified().split(' ', Qt::SkipEmptyParts);
}

}  // namespace

class DocsTest : public QObject {
  Q_OBJECT

 private slots:
  void finds_commands_and_what_to_do_with_them() {
    const Page page = read_page(
        "Use `wattlab inline`.\n\n    $ wattlab a \\\n      b\n    output\n    wattlab c [FILE]\n\n"
        "<!-- not run: needs a card -->\n\n```sh\nX=1 packaging/run d\n```\n\n    wattlab e\n\n"
        "<!-- exits 3 -->\n\n    wattlab f\n\n<!-- file: k.toml -->\n```\nn = 1\n```\n");
    QStringList found;
    for (const PageCommand& command : page.commands) {
      found << QString("%1 %2 %3")
                   .arg(command.line)
                   .arg(command.text.simplified())
                   .arg(command.runs ? command.exit_code : -1);
    }
    QCOMPARE(found, QStringList({"3 wattlab a b 0", "11 X=1 packaging/run d -1", "14 wattlab e 0",
                                 "18 wattlab f 3"}));
    QCOMPARE(page.files.size(), 1U);
    QCOMPARE(page.files[0].name + ": " + page.files[0].text, "k.toml: n = 1\n");
    QCOMPARE(first_command("wattlab a --via \"b | c\" 2>log | jq"), "wattlab a --via \"b | c\"");
  }

  void notices_a_wrong_command() {
    const Terminal terminal;
    VERIFY_CONTAINS(fault_of({.text = "wattlab run a.ptx --fast", .runs = false}, terminal),
                    "--fast");
    VERIFY_CONTAINS(fault_of({.text = "wattlab walk a.ptx", .runs = false}, terminal), "no such");
    VERIFY_CONTAINS(fault_of({.text = "wattlab check absent.ptx"}, terminal), "exits with 2");
  }

  void commands_work_data() { add_pages(); }
  void commands_work() {
    QFETCH(QString, page);
    const Page read = read_page(text_of(project_file(page.toStdString())));
    const Terminal terminal;
    for (const PageFile& file : read.files) {
      terminal.folder().write(file.name.toStdString(), file.text.toStdString());
    }
    std::string faults;
    bool lacks_compiler = false;
    for (const PageCommand& command : read.commands) {
      const std::string fault = fault_of(command, terminal);
      const bool needs_compiler = fault.find("needs NVRTC or nvcc") != std::string::npos;
      lacks_compiler = lacks_compiler || needs_compiler;
      if (fault.empty() || needs_compiler) continue;
      faults += fmt::format("\n{}:{}: {}\n  {}", page.toStdString(), command.line,
                            command.text.toStdString(), fault);
    }
    QVERIFY2(faults.empty(), faults.c_str());
    if (lacks_compiler) QSKIP("there is no CUDA compiler here");
  }

  void flags_in_the_text_exist_data() { add_pages(); }
  void flags_in_the_text_exist() {
    QFETCH(QString, page);
    const QString mention = "`(?:wattlab )?((?:" + command_names().join('|') + ") [^`]*)`";
    for (QString code : all_of(mention, text_of(project_file(page.toStdString())))) {
      code = code.remove(QRegularExpression("\"[^\"]*\"")).section(" -- ", 0, 0);
      const QStringList known = flags_of(code.section(' ', 0, 0));
      for (const QString& flag : all_of("(--[a-z][a-z-]*)", code)) {
        QVERIFY2(known.contains(flag), qPrintable(flag + " in " + code));
      }
    }
  }

  void links_lead_to_files_data() { add_pages(); }
  void links_lead_to_files() {
    QFETCH(QString, page);
    const fs::path file = project_file(page.toStdString());
    const QString text = text_of(file);
    for (const QString& link : all_of("\\]\\(([\\w./-]+\\.(?:md|png))[#)]", text)) {
      QVERIFY2(fs::exists(file.parent_path() / link.toStdString()), qPrintable(link));
    }
    const QString script = text_of(project_file("docs/pictures/update"));
    for (const QString& picture : all_of("\\]\\([\\w./-]*?([\\w-]+)\\.png\\)", text)) {
      QVERIFY2(script.contains("\ndraw " + picture + ' '), qPrintable(picture + " is not drawn"));
    }
  }

  void help_has_an_example_that_parses_data() { add_commands(); }
  void help_has_an_example_that_parses() {
    QFETCH(QString, name);
    const QStringList examples = all_of("^ *(wattlab .*)", help_of(name).section("Example", 1));
    QVERIFY(!examples.isEmpty());
    const Terminal terminal;
    for (const QString& example : examples) {
      const Captured parsed = terminal.parse(example);
      QVERIFY2(parsed.exit.succeeded(), parsed.errors.c_str());
      QCOMPARE(QString::fromStdString(parsed.output).trimmed(), ("wattlab " + name).trimmed());
    }
  }

  void manual_and_completion_have_every_flag_data() { add_commands(); }
  void manual_and_completion_have_every_flag() {
    QFETCH(QString, name);
    QStringList flags = flags_of(name);
    QStringList offered = bash_offers((name + " --").trimmed().split(' '));
    flags.sort();
    offered.sort();
    QCOMPARE(offered, flags);

    const QString heading = name.isEmpty() ? ".SH DESCRIPTION" : ".SS " + name + '\n';
    const QString manual =
        printed({"--manual"}).remove('\\').section(heading, 1).section("\n.S", 0, 0);
    const QString zsh = printed({"--completion", "zsh"});
    const QString fish = printed({"--completion", "fish"});
    QVERIFY(flags.removeOne("--help"));
    for (const QString& flag : flags) {
      QVERIFY2(manual.contains(flag) && zsh.contains(QRegularExpression(flag + "=?\\[")) &&
                   fish.contains("-l " + flag.mid(2) + ' '),
               qPrintable(flag));
    }
  }

  void bash_completes_data() {
    QTest::addColumn<QString>("typed");
    QTest::addColumn<QString>("offers");
    QTest::newRow("a command or a file") << "mon" << "<default> monitor";
    QTest::newRow("a flag") << "run k.ptx --sani" << "--sanitize";
    QTest::newRow("a file") << "run --once k" << "<default>";
    QTest::newRow("a folder") << "run --save o" << "<dirnames>";
    QTest::newRow("a device") << "run --device c" << "cpu cuda";
    QTest::newRow("after =") << "run --device = a" << "ane";
    QTest::newRow("a number") << "run --threads " << "";
    QTest::newRow("a choice") << "--completion z" << "zsh";
    QTest::newRow("another program's flag") << "exec -- ls --js" << "<default>";
  }
  void bash_completes() {
    QFETCH(QString, typed);
    QFETCH(QString, offers);
    QCOMPARE(bash_offers(typed.split(' ')).join(' '), offers);
  }
};

QTEST_GUILESS_MAIN(DocsTest)
#include "docs_test.moc"
