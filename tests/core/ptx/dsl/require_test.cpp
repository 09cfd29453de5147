// The user's own files in `require`.

#include "core/language/lua/preview.h"
#include "core/ptx/dsl/lua/required_files.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

/// A script in a folder of its own. Its `body` starts on line 2.
struct Project {
  Source script(const std::string& body) const {
    const std::string text =
        "return entry{name = 'k', body = function() reg.u32('a')\n" + body + "\nend}";
    return {write("k.lua", text), text};
  }
  fs::path write(const std::string& name, const std::string& text) const {
    return scratch.write("é p/" + name, text);
  }
  std::string listed(const std::string& body) const {
    std::string names;
    for (const fs::path& file : ptx::dsl::list_required_files(script(body))) {
      names += (names.empty() ? "" : " ") + file.lexically_relative(scratch.path("é p")).string();
    }
    return names;
  }

  Scratch scratch;
};

std::string ptx_of(const lab::Preview& preview) {
  return QString::fromStdString(preview.ptx + Failure{{}, preview.diagnostics}.text())
      .simplified()
      .toStdString();
}

}  // namespace

class RequireTest : public QObject {
  Q_OBJECT

 private slots:
  void looks_beside_the_file_and_then_beside_the_script() {
    const Project project;
    project.write("parts/sum.lua", "return require('near') + require('far')");
    project.write("parts/near.lua", "\xEF\xBB\xBF-- from Windows\r\nreturn 100\r\n");
    project.write("near.lua", "return 900");
    project.write("far.lua", "return 23");
    const std::string body = "op.mov.u32(a, require('parts.sum'))";
    VERIFY_CONTAINS(ptx_of(lab::preview_lua(project.script(body), {})), "mov.u32 %a, 123;");
    QCOMPARE(project.listed(body), "far.lua parts/near.lua parts/sum.lua");
  }

  void a_file_runs_once_under_any_name() {
    const Project project;
    project.write("parts/count.lua", "runs = (runs or 0) + 1");
    const Source script =
        project.script("require 'parts.count' require './parts/count' op.mov.u32(a, runs)");
    VERIFY_CONTAINS(ptx_of(lab::preview_lua(script, {})), "mov.u32 %a, 1;");
  }

  void the_library_comes_first_and_says_so() {
    const Project project;
    project.write("mwc.lua", "return 5");
    const std::string shown = ptx_of(lab::preview_lua(
        project.script("assert(require('mwc') ~= 5) op.mov.u32(a, require('./mwc'))"), {}));
    VERIFY_CONTAINS(std::string_view{shown}, "mov.u32 %a, 5;");
    VERIFY_CONTAINS(std::string_view{shown}, "k.lua:2:1: warning: this is the library's mwc");
  }

  void emitted_lines_belong_to_the_caller() {
    const Project project;
    project.write("put.lua", "\n\n\n\nreturn function() op.mov.u32(a, 77) end");
    const lab::Preview shown =
        lab::preview_lua(project.script("local put = require 'put'\nput()"), {});
    const auto line = std::ranges::count(shown.ptx.substr(0, shown.ptx.find("77")), '\n');
    QCOMPARE(shown.origins.at(line), std::vector{3});
  }

  void refuses_data() {
    QTest::addColumn<QString>("body");
    QTest::addColumn<QString>("part");
    QTest::addColumn<QString>("message");
    const auto row = [](const char* name, const char* body, const char* part, const char* message) {
      QTest::newRow(name) << body << part << message;
    };
    // clang-format off
    row("syntax", "require 'part'", "\n\n  x = = 1", "part.lua:3:3: error: unexpected symbol");
    row("an error", "require 'part'()", "return function()\nerror('why') end", "part.lua:2:1: error: why");
    row("its caller", "\nrequire 'part'()", "return function() error('why') end", "k.lua:3:1: note: called from here");
    row("a refusal", "require 'part'()", "return function()\n\nreg.u32('a') end", "part.lua:3:1: error: 'a' is already declared");
    row("the earlier line", "require 'part'() reg.u32('b')", "\nreturn function() reg.u32('b') end", "at line 2 of part.lua");
    row("a hint", "require 'part'", "\nio.open('x')", "part.lua:2:1: error: attempt to index a nil value (global 'io'); scripts have no access");
    row("a loop", "require 'part'", "\nwhile true do end", "part.lua:2:1: error: the script is still running");
    row("bytecode", "require 'part'", "\033LuaT", "part.lua:1:1: error: this starts with an escape");
    row("a cycle", "require 'part'", "\nrequire 'part'", "part.lua:2:1: error: files require each other in a cycle");
    row("the script", "require 'part'", "require 'k'", "in a cycle");
    row("missing", "require 'prat'", "", "prat.lua and no library 'prat'");
    row("an extension", "require 'part.lua'", "", "leave out the .lua");
    row("the folder above", "require '../outside'", "", "k.lua:2:1: error: '../outside' is not a name to require");
    row("an absolute path", "require '/outside'", "", "is not a name to require");
    row("no name", "require ''", "", "is not a name to require");
    row("a link", "require 'link'", "", "link.lua is a link out of the script's folder");
    // clang-format on
  }

  void refuses() {
    QFETCH(QString, body);
    QFETCH(QString, part);
    QFETCH(QString, message);
    const Project project;
    project.write("part.lua", part.toStdString());
    fs::create_symlink(project.scratch.write("outside.lua", "return 1"),
                       project.scratch.path("é p/link.lua"));
    VERIFY_FAILS(ptx::dsl::Script(project.script(body.toStdString()), {}).generate(),
                 message.toStdString());
  }

  void the_checker_names_the_file() {
    const Project project;
    project.write("part.lua", "return function()\nop.add.u32(a, a) end");
    const std::string shown = ptx_of(lab::preview_lua(project.script("require 'part'()"), {}));
    VERIFY_CONTAINS(std::string_view{shown}, "part.lua:2:1: ");
    VERIFY_CONTAINS(std::string_view{shown}, "k.lua:2:1)");
  }

  void lists_data() {
    QTest::addColumn<QString>("body");
    QTest::addColumn<QString>("files");
    QTest::newRow("spread out") << "require --[[why]] (\n\"a\" )" << "a.lua";
    QTest::newRow("missing") << "require 'new'" << "new.lua";
    QTest::newRow("the library") << "require('mwc')" << "";
    QTest::newRow("not code")
        << "-- require 'a'\n--[=[\nrequire 'a' ]] ]=] print('\\' require', [[require]])" << "";
    QTest::newRow("outside") << "require 'link' require '../outside'" << "";
    QTest::newRow("computed") << "require('sub.' .. params.kind)" << "a.lua sub/b.lua";
  }

  void lists() {
    QFETCH(QString, body);
    QFETCH(QString, files);
    const Project project;
    for (const char* name : {"a.lua", "sub/b.lua", ".git/c.lua", "d.txt"}) project.write(name, "");
    fs::create_symlink(project.scratch.write("outside.lua", ""),
                       project.scratch.path("é p/link.lua"));
    QCOMPARE(project.listed(body.toStdString()), files.toStdString());
  }
};

QTEST_GUILESS_MAIN(RequireTest)
#include "require_test.moc"
