#include <csignal>
#include <nlohmann/json.hpp>

#include "core/lab/remote/clock_offset.h"
#include "core/lab/remote/duplex.h"
#include "core/lab/remote/messages.h"
#include "core/lab/remote/route.h"
#include "core/lab/remote/upload.h"
#include "core/runner/answer.h"
#include "core/runner/wire.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::lab;
using namespace wattlab::testing;
using Json = nlohmann::json;

namespace {

Run sound_run() {
  Run run{.entries = {{"k", {{"x"}}}}, .measurement = Measurement{}};
  run.outputs.push_back(
      {.name = "y", .type = ElementType::f32, .shape = {2}, .comparison = {{2, 1, 1, {{1}}}}});
  run.report.diagnostics.push_back({});
  return run;
}

/// The payload with one value replaced.
std::string altered(const std::string& payload, const QString& where, const QString& value) {
  Json json = Json::from_cbor(payload);
  json[Json::json_pointer(where.toStdString())] = Json::parse(value.toStdString());
  std::string bytes;
  Json::to_cbor(json, bytes);
  return bytes;
}

std::vector<std::string> shipped_names(const Job& job, const Scratch& scratch) {
  const Upload upload(job, "/there");
  std::vector<std::string> names;
  for (const auto& [name, file] : upload.files()) {
    names.push_back(fs::path(name).lexically_relative(scratch.path()));
  }
  return names;
}

}  // namespace

class RemotePartsTest : public QObject {
  Q_OBJECT

 private slots:
  void a_prefix_is_split_like_a_shell_s_words() {
    const Command words{"ssh", "-o", "ProxyCommand=nc %h 22", "it's", "", "a\"b", "$HOME", "é"};
    QCOMPARE(
        split_words(" ssh\t-o ProxyCommand=\"nc %h 22\" it\\'s '' \"a\\\"b\" $HOME é\n").value(),
        words);
    QCOMPARE(split_words(join_words(words)).value(), words);
    VERIFY_FAILS(make_route("ssh 'host"), "not closed");
    VERIFY_FAILS(make_route("ssh host | tee log"), "not run by a shell");
    VERIFY_FAILS(make_route("  "), "empty");
    QVERIFY(make_route("ssh login /usr/bin/srun -N1")->waits_in_a_queue());
  }

  void the_shortest_round_trip_aligns_the_clocks() {
    const auto at = [](double seconds) { return after(Instant(), Seconds(seconds)); };
    const auto near = [](Instant a, Instant b) {
      return std::chrono::abs(a - b) < Seconds(0.0011);
    };
    ClockOffset clock;
    // The other clock is 5000 s ahead, and the slow trips are slow in one direction only.
    clock.add(at(10), Seconds(5010.9), at(11));
    clock.add(at(12), Seconds(5012.0005), at(12.002));
    clock.add(at(13), Seconds(5013.001), at(13.7));
    QVERIFY(near(clock.here(Seconds(5020)), at(20)));
    // This machine's clock then stands still for a minute.
    clock.add(at(14), Seconds(5074.005), at(14.01));
    QVERIFY(near(clock.here(Seconds(5080)), at(20)));
  }

  void text_is_made_plain() {
    QCOMPARE(plain_text("a\x1b[1;31mred\x1b[0m\r\n\tµ✓"), "ared\n\tµ✓");
    QCOMPARE(plain_text(std::string("\x1b]0;t\x07\0\x7f\xc2\x9b.\x1b[", 13)), "]0;t.");
    QCOMPARE(plain_text("\x9b\xc0\x9b\xed\xa0\x80x\xe2\x9c"), "������x��");
  }

  void an_impossible_run_is_refused_data() {
    QTest::addColumn<QString>("where");
    QTest::addColumn<QString>("value");
    QTest::newRow("status") << "/status" << "\"great\"";
    QTest::newRow("negative status") << "/status" << "-1";
    QTest::newRow("type") << "/outputs/0/type" << "\"f7\"";
    QTest::newRow("view") << "/outputs/0/view" << "3";
    QTest::newRow("passing") << "/entries/0/parameters/0/passing" << "5";
    QTest::newRow("struct with no size") << "/entries/0/parameters/0/passing" << "1";
    QTest::newRow("severity") << "/diagnostics/0/severity" << "3";
    QTest::newRow("float for a line") << "/diagnostics/0/line" << "1e300";
    QTest::newRow("wide line") << "/diagnostics/0/line" << "4294967297";
    QTest::newRow("negative size") << "/outputs/0/shape" << "[-2]";
    QTest::newRow("huge shape") << "/outputs/0/shape" << "[4294967296, 4294967296]";
    QTest::newRow("worst outside") << "/outputs/0/check/worst/index" << "2";
    QTest::newRow("no worst") << "/outputs/0/check/worst" << "null";
    QTest::newRow("kind of number") << "/outputs/0/check/worst/got" << "[3, 0]";
    QTest::newRow("negative time") << "/measurement/time/median_s" << "-1";
    QTest::newRow("endless time") << "/compile_s" << "1e300";
    QTest::newRow("samples") << "/measurement/time/samples" << "-1";
    QTest::newRow("not a list") << "/tests" << "5";
  }

  void an_impossible_run_is_refused() {
    QFETCH(QString, where);
    QFETCH(QString, value);
    VERIFY_OK(decode_run(encode(sound_run())));
    VERIFY_FAILS(decode_run(altered(encode(sound_run()), where, value)), "malformed");
  }

  void a_payload_s_outline_is_bounded() {
    VERIFY_FAILS(decode_run(std::string(1'000'000, '\x81') + '\0'), "nests too deeply");
    VERIFY_FAILS(decode_run(std::string(1'000'000, '\x9f')), "no length");
    VERIFY_FAILS(decode_run("\x9b\x7f\xff\xff\xff\xff\xff\xff\xff"), "ends early");
    VERIFY_FAILS(decode_run("\x9a\x01\x01\x01\x01" + std::string(0x01010101, '\0')), "too many");
    const std::string whole = encode(sound_run());
    for (std::size_t size = 0; size < whole.size(); ++size)
      QVERIFY(!decode_run(whole.substr(0, size)));
  }

  void a_tensor_must_fit_its_output() {
    const auto read_with = [](TensorTag tag, std::size_t bytes) {
      Answer answer(Sender::runner);
      const std::string head(as_chars(std::as_bytes(std::span(&tag, 1))));
      return answer.add_tensor(head + std::string(bytes, '\0')).and_then([&] {
        return answer.read_run(encode(sound_run()));
      });
    };
    QCOMPARE(read_with({0, ElementType::f32}, 8)->outputs[0].data->size(), 2U);
    VERIFY_FAILS(read_with({0, ElementType::f32}, 7), "malformed tensor");
    VERIFY_FAILS(read_with({0, ElementType::i32}, 8), "malformed tensor");
    VERIFY_FAILS(read_with({1, ElementType::f32}, 8), "malformed tensor");
  }

  void messages_come_in_pieces_and_within_limits() {
    using enum MessageKind;
    const std::string stream = frame_piece(done, RequestId{1}, "ab", 2) +
                               frame_piece(tick, {}, "between") +
                               frame_piece(done, RequestId{1}, "cd");
    MessageReader reader;
    std::vector<std::string> bodies;
    for (const char byte : stream) {
      reader.buffer() += byte;
      if (const auto message = reader.next().value()) bodies.push_back(message->body);
    }
    QCOMPARE(bodies, (std::vector<std::string>{"between", "abcd"}));

    const auto read = [](std::string bytes) {
      MessageReader fresh;
      fresh.buffer() = std::move(bytes);
      return fresh.next();
    };
    VERIFY_FAILS(read(frame_piece(tick, {}, "a", std::size_t{1} << 30)), "too large");
    VERIFY_FAILS(read(frame_piece(tensor, {}, "a", ~std::size_t{0})), "too large");
    VERIFY_FAILS(read(frame_header(FrameKind::link, std::size_t{1} << 30)), "a bad frame");
    VERIFY_FAILS(read("Segmentation fault (core dumped)\n"), "a bad frame");
  }

  void readings_and_names_are_vetted() {
    using telemetry::Metric;
    Survey survey{{.devices = {{{.id = "../cuda:0", .name = "two\nlines\x1b[2J"}}}}};
    telemetry::Sample& sample = survey.tick.devices[0].sample;
    sample.set(Metric::power, 120.5);
    sample.set(Metric::memory_used, -1);
    sample.set(Metric::throttle, 1e12);
    const telemetry::DeviceReport report = decode_survey(encode(survey))->tick.devices.at(0);
    QCOMPARE(report.info.id + ' ' + report.info.name, ".._cuda:0 two lines");
    QCOMPARE(report.sample.reading[Metric::power], std::optional(120.5));
    QVERIFY(!report.sample.reading[Metric::memory_used] &&
            !report.sample.reading[Metric::throttle]);

    survey.tick.devices.resize(max_remote_devices + 1, report);
    VERIFY_FAILS(decode_survey(encode(survey)), "too many devices");
    VERIFY_FAILS(decode_devices(encode(std::vector<ComputeDevice>{{"other/cpu"}})), "unknown");
    QCOMPARE(decode_peer(encode(Peer{"", "a/b <i>", "", "/tmp/x"}))->host, "a_b__i_");
    QCOMPARE(decode_command_answer(encode(CommandAnswer{{.signal = SIGSTOP}}))->exit.signal, 0);
  }

  void includes_are_followed() {
    const Scratch scratch;
    scratch.write("common/a.h", "#include \"b.h\"\n#include <top.h>\n");
    scratch.write("common/b.h", "#include \"a.h\"\n");
    scratch.write("src/top.h", "");
    scratch.write("src/unused.h", "");
    const Job job{
        .experiment = {.source = scratch.path("src/k.cu"), .language = Language::cuda_cpp},
        .text = " #  include \"../common/a.h\" // c\n#include <cuda_fp16.h>\n"};
    QCOMPARE(shipped_names(job, scratch),
             (std::vector<std::string>{"common/a.h", "common/b.h", "src/top.h"}));
  }

  void a_model_takes_only_its_own_files() {
    const Scratch scratch;
    const fs::path model =
        scratch.write("m/k.mil", "\"@model_path/other/w.bin\" \"@model_path/../secret\"");
    scratch.write("m/other/w.bin", "w");
    scratch.write("m/weights/weight.bin", "w");
    fs::create_symlink(scratch.write("secret", "s"), scratch.path("m/weights/link.bin"));
    QCOMPARE(shipped_names({.experiment = {.source = model, .language = Language::mil}}, scratch),
             (std::vector<std::string>{"m/other/w.bin", "m/weights/weight.bin"}));
  }
};

QTEST_GUILESS_MAIN(RemotePartsTest)
#include "parts_test.moc"
