#include "core/base/library.h"
#include "core/base/source.h"
#include "core/base/text.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;
using namespace std::string_literals;

class BaseTest : public QObject {
  Q_OBJECT

 private slots:
  void text_is_the_same_however_it_was_saved_data() {
    QTest::addColumn<QByteArray>("bytes");
    const auto row = [](const char* name, const std::string& bytes) {
      QTest::newRow(name) << QByteArray::fromStdString(bytes);
    };
    row("plain", "ab\nµ\n");
    row("BOM and CRLF",
        "\xEF\xBB\xBF"
        "ab\r\nµ\r\n");
    row("CR", "ab\rµ\r");
    row("UTF-16LE",
        "\xFF\xFE"
        "a\0b\0\n\0\xB5\0\n\0"s);
    row("UTF-16BE with no BOM", "\0a\0b\0\n\0\xB5\0\n"s);
    row("closing NUL", "ab\nµ\n\0"s);
  }

  void text_is_the_same_however_it_was_saved() {
    QFETCH(QByteArray, bytes);
    const auto source = decode_source("f", bytes.toStdString());
    VERIFY_OK(source);
    QCOMPARE(source->text, "ab\nµ\n"s);
  }

  void binary_is_refused() { VERIFY_FAILS(decode_source("f", "one\ntw\0o"s), "f:2: error"); }

  void utf16_beyond_the_basic_plane_is_read_whole_or_refused() {
    QCOMPARE(decode_source("f", "\xFF\xFE\x3D\xD8\x00\xDE"s).value().text, "\U0001F600"s);
    VERIFY_FAILS(decode_source("f", "\xFF\xFE\n\0\x3D\xD8"s), "f:2: error");
  }

  void saving_keeps_line_endings_and_links() {
    const Scratch scratch;
    const fs::path file = scratch.write("real.txt", "a\r\n");
    fs::create_symlink(file, scratch.path("link.txt"));
    Source source = read_source(scratch.path("link.txt")).value();
    source.text += "b\n";
    VERIFY_OK(write_source(source));
    QCOMPARE(read_file(file, 100).value(), "a\r\nb\r\n"s);
    QCOMPARE(std::distance(fs::directory_iterator(scratch.path()), {}), 2);
  }

  void reading_explains_itself() {
    const Scratch scratch;
    VERIFY_FAILS(read_file(scratch.path("none"), 10), "No such file");
    VERIFY_FAILS(read_file(scratch.path(), 10), "folder");
    VERIFY_FAILS(read_file(scratch.write("big", "12345"), 4), "limit of 4 B");
  }

  void the_caret_counts_characters() {
    QCOMPARE(quote_line("x\n\tµ = %f9, 1;\n", {2, 7}), "    µ = %f9, 1;\n        ^~~\n"s);
    QCOMPARE(quote_line("x", {3, 1}), ""s);
  }

  void figures_have_three_digits() {
    QCOMPARE(to_string(Seconds(0.000753)), "753 µs"s);
    QCOMPARE(to_string(Seconds(0.00099996)), "1.00 ms"s);
    QCOMPARE(to_string(Joules(0.4785)), "478 mJ"s);
    QCOMPARE(format_bytes(3 << 29), "1.50 GiB"s);
  }

  void finds_the_nearest_word() {
    const std::array<std::string_view, 2> words{"shape", "source"};
    QCOMPARE(did_you_mean("shpae", words), "; did you mean shape?"s);
    QCOMPARE(did_you_mean("other", words), ""s);
  }

  void parses_whole_numbers_only() {
    QCOMPARE(parse_double("-0x1.8p1").value(), -3.0);
    QVERIFY(!parse_double("1,5"));
    QVERIFY(!parse_integer<int>("12x"));
  }

  void captures_a_process() {
    const auto done =
        capture({"sh", "-c", "echo \"$0\"; echo err >&2; exit 3", "$HOME"}, Seconds(60));
    VERIFY_OK(done);
    QCOMPARE(done->output, "$HOME\n"s);
    QCOMPARE(done->errors, "err\n"s);
    QCOMPARE(done->exit.code, 3);
    QCOMPARE(capture({"sleep", "100"}, Seconds(0.05)).error().kind, FailureKind::timeout);
    VERIFY_FAILS(capture({"no-such-program"}, Seconds(1)), "cannot start no-such-program");
  }

  void a_missing_library_is_unavailable() {
    const auto library = Library::open("WATTLAB_UNSET", {"libnothing.so"});
    VERIFY_FAILS(library, "libnothing.so");
    QCOMPARE(library.error().kind, FailureKind::unavailable);
  }
};

QTEST_GUILESS_MAIN(BaseTest)
#include "base_test.moc"
