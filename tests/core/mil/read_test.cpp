#include <rapidcheck.h>

#include <cstring>

#include "core/mil/analysis/check.h"
#include "core/mil/blob_format.h"
#include "core/mil/print.h"
#include "core/mil/read.h"
#include "core/mil/scope.h"
#include "core/mil/weights.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::mil;
using namespace wattlab::testing;

namespace {

/// A program with every construct, exactly as it prints.
const std::string everything = read_source(project_file("tests/core/mil/everything.mil"))->text;

Result<Program> parse(std::string_view text) { return parse_program({"m.mil", std::string(text)}); }

/// The body starts on line 2.
std::string with_body(std::string_view body) {
  return fmt::format("program(1.3) {{ func main<ios18>(fp32 x) {{\n{}\n}} -> (x); }}", body);
}

std::string with_blob(std::string_view type, std::string_view path, std::string_view offset) {
  return with_body(fmt::format(
      R"({0} w = const()[val = {0}(BLOBFILE(path = string("{1}"), offset = uint64({2})))];)", type,
      path, offset));
}

std::string blob_file(DataType type, std::string_view data) {
  BlobWriter writer;
  writer.add(type, std::as_bytes(std::span(data)));
  return writer.bytes();
}

std::string patched(std::string file, std::size_t offset, std::uint64_t value) {
  std::memcpy(&file[offset], &value, sizeof value);
  return file;
}

constexpr std::size_t size_field = 72;
constexpr std::size_t data_offset_field = 80;
constexpr std::string_view weights_path = "@model_path/weights/w.bin";

Result<Program> read_checked(const fs::path& path) {
  Program program = TRY(read_model({.path = path}));
  Diagnostics diagnostics = check_program(program, Severity::error);
  if (has_errors(diagnostics)) return failed(std::move(diagnostics));
  return program;
}

Result<Tensor> first_constant(const Program& program) {
  return constant_data(program, *program.functions[0].body.operations.at(0).attribute("val"));
}

std::string repeat(std::string_view text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

}  // namespace

class ReadTest : public QObject {
  Q_OBJECT

 private slots:
  void prints_what_it_reads() {
    const auto program = parse(everything);
    VERIFY_OK(program);
    QCOMPARE(QString::fromStdString(print_program(*program)), QString::fromStdString(everything));
    const Function& main = program->functions[0];
    QCOMPARE(main.ios_version(), 18);
    QCOMPARE(main.default_shape("x"), Shape({3, 2}));
    QCOMPARE(main.body.operations[5].position, (Position{10, 58}));
    QCOMPARE(main.body.operations.back().blocks.size(), 2U);
    QCOMPARE(program->functions[1].parameters[0].type.shape, Shape({1, 4}));
  }

  void reads_the_older_spelling_alike() {
    Program program = parse(everything).value();
    program.version = "1.0";
    const std::string older = print_program(program);
    VERIFY_CONTAINS(print_program(program),
                    R"(path = tensor<string, []>("@model_path/weights/b.bin"))");
    auto again = parse(older);
    VERIFY_OK(again);
    again->version = "1.3";
    QCOMPARE(print_program(*again), everything);
  }

  void reads_text_written_by_hand() {
    const auto program = parse(with_body(R"(// A comment.
      tensor<fp32, [2, 2]> w = const()[val=tensor<fp32,[2,2]>([1, +.5, -2e-1, 1E2,]) /* flat */];
      fp32 y = thing(axis=-1, scale=0.5, mode="up", keep=true);)"));
    VERIFY_OK(program);
    QCOMPARE(values_of(*first_constant(*program)), (std::vector<double>{1, 0.5, -0.2F, 100}));
    VERIFY_CONTAINS(print_program(*program),
                    R"(axis = int32(-1), scale = fp32(0x1p-1), mode = string("up"))");
  }

  void a_name_may_be_used_again_after_its_block() {
    const auto program = parse(with_body("f()(){ bool a = g(); } -> (a); int32 a = h();"));
    VERIFY_OK(program);
    QCOMPARE(Scope(program->functions[0]).find("a")->operation->kind, "h");
  }

  void refuses_bad_text_data() {
    QTest::addColumn<QString>("body");
    QTest::addColumn<QString>("message");
    const auto row = [](const char* name, const std::string& body, const char* message) {
      QTest::newRow(name) << QString::fromStdString(body) << message;
    };
    row("semicolon", "fp32 y = relu(x = x)", "m.mil:3:1: error: expected ';', but found '}'");
    row("type", "float y = relu(x = x);", "2:1: error: 'float' is not a type");
    row("misspelt", "tensr<fp32, [1]> y = relu(x = x);", "did you mean tensor?");
    row("undefined", "fp32 y = relu(x = X);", "2:19: error: 'X' is not defined");
    row("own output", "fp32 y = relu(x = y);", "'y' is not defined");
    row("redefined", "fp32 x = relu(x = x);", "'x' is already defined on line 1");
    row("input twice", "fp32 y = add(x = x, x = x);", "add 'y' is given 'x' twice");
    row("out of block", "f()(){fp32 a = g();}->(a); f(x = a);", "'a' is not defined");
    row("string", "f(x = string(\"a));", "a string with no closing quote");
    row("comment", "/* never", "a comment with no end");
    row("too few", "f(x = tensor<int32, [3]>([1, 2]));", "has 2 items, but dimension 0");
    row("transposed", "f(x = tensor<int32, [1, 2]>([[1], [2]]));", "but dimension 1");
    row("flat", "f(x = tensor<int32, [2, 2]>([1, 2, 3]));", "has 3 elements");
    row("huge", "f(x = tensor<fp32, [9999999999, 9999999999]>([1]));", "has 1 element,");
    row("range", "f(x = uint2(4));", "4 does not fit in uint2");
    row("fraction", "f(x = int32(1.5));", "1.5 does not fit in int32");
    row("negative size", "tensor<fp32, [-1]> y = f();", "expected a size or '?'");
    row("blob", "f(x = fp32(BLOBFILE(path = \"a\", offset = -1)));", "an offset of 0 or more");
    row("deep blocks", repeat("f()(){", 100000), "more than 64 levels deep");
    row("deep types", repeat("list<", 100000), "more than 64 levels deep");
    row("deep lists", "f(x = int32(" + repeat("[", 100000), "more than 64 levels deep");
    row("deep blobs", "f(x = " + repeat("fp32(BLOBFILE(path = ", 10000), "64 levels deep");
    row("rank", "tensor<fp32, [" + repeat("1,", 40) + "]> y = f();", "more than 32 dimensions");
  }

  void refuses_bad_text() {
    QFETCH(QString, body);
    QFETCH(QString, message);
    VERIFY_FAILS(parse(with_body(body.toStdString())), message.toStdString());
  }

  void survives_any_damage_to_the_text() {
    QVERIFY(rc::check([] {
      for (int round = 0; round < 20; ++round) {
        const auto place = [] {
          return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, everything.size()));
        };
        std::string text(everything);
        text.replace(place(), place() % 12, everything.substr(place(), place() % 12));
        const auto program = parse(text);
        if (!program) {
          RC_ASSERT(program.error().diagnostics.at(0).location.position.line > 0);
          continue;
        }
        check_program(*program, Severity::warning);
        const std::string printed = print_program(*program);
        RC_ASSERT(print_program(parse(printed).value()) == printed);
      }
    }));
  }

  void unpacks_data() {
    QTest::addColumn<QByteArray>("hex");
    QTest::addColumn<QList<double>>("values");
    QTest::newRow("uint1") << QByteArray("0d01") << QList<double>{1, 0, 1, 1, 0, 0, 0, 0, 1};
    QTest::newRow("uint2") << QByteArray("e4") << QList<double>{0, 1, 2, 3};
    QTest::newRow("uint3") << QByteArray("d101") << QList<double>{1, 2, 7};
    QTest::newRow("uint4") << QByteArray("f103") << QList<double>{1, 15, 3};
    QTest::newRow("int4") << QByteArray("f108") << QList<double>{1, -1, -8};
    QTest::newRow("uint6") << QByteArray("c12f00") << QList<double>{1, 63, 2};
    QTest::newRow("fp8e4m3fn") << QByteArray("387e81") << QList<double>{1, 448, -0x1p-9};
    QTest::newRow("fp8e5m2") << QByteArray("3c7b") << QList<double>{1, 57344};
    QTest::newRow("bf16") << QByteArray("803f") << QList<double>{1};
    QTest::newRow("int16") << QByteArray("feff") << QList<double>{-2};
  }

  void unpacks() {
    QFETCH(QByteArray, hex);
    QFETCH(QList<double>, values);
    const Scratch scratch;
    const std::string name = QTest::currentDataTag();
    scratch.write("weights/w.bin",
                  blob_file(*parse_data_type(name), QByteArray::fromHex(hex).toStdString()));
    const std::string type = fmt::format("tensor<{}, [{}]>", name, values.size());
    const auto program = read_checked(scratch.write("m.mil", with_blob(type, weights_path, "64")));
    VERIFY_OK(program);
    QCOMPARE(values_of(*first_constant(*program)), std::vector(values.begin(), values.end()));
  }

  void views_loosely_written_blobs_in_place() {
    const Scratch scratch;
    const std::string file = blob_file(DataType::fp16, "\1\2\3");
    scratch.write("a.MLMODELC/weights/w.bin",
                  patched(patched(file, size_field, 0x80000), data_offset_field, 0));
    scratch.write("a.MLMODELC/model.mil", with_blob("tensor<int8, [3]>", weights_path, "64"));
    const auto program = read_checked(scratch.path("a.MLMODELC/"));
    VERIFY_OK(program);
    const Tensor data = first_constant(*program).value();
    QCOMPARE(values_of(data), (std::vector<double>{1, 2, 3}));
    QCOMPARE(data.bytes().data(), &program->weight_files.begin()->second->bytes[128]);
  }

  void refuses_bad_weights_data() {
    QTest::addColumn<QByteArray>("file");
    QTest::addColumn<QString>("path");
    QTest::addColumn<QString>("offset");
    QTest::addColumn<QString>("message");
    const auto row = [](const char* name, const std::string& file, const char* message,
                        const char* offset = "64", const char* path = "@model_path/weights/w.bin") {
      QTest::newRow(name) << QByteArray::fromStdString(file) << path << offset << message;
    };
    const std::string good = blob_file(DataType::fp32, "12345678");
    row("cut off", good.substr(0, 130), "w.bin is cut off");
    row("empty", "", "past the end of @model_path/weights/w.bin");
    row("offset of the data", good + std::string(64, 0), "no blob at the offset 128", "128");
    row("huge offset", good, "past the end", "18446744073709551615");
    row("size", patched(good, size_field, 4), "takes 8 bytes, but the size");
    row("huge size", patched(good, size_field, UINT64_MAX), "takes 8 bytes, but the size");
    row("data offset", patched(good, data_offset_field, UINT64_MAX - 4), "is cut off");
    row("data in its record", patched(good, data_offset_field, 64), "overlaps its own record");
    row("type", blob_file(DataType::int32, "12345678"), "holds int32, not fp32");
    row("pointer", "version https://git-lfs.github.com/spec/v1\n", "w.bin is a Git LFS pointer");
    row("missing", good, "other.bin is missing", "64", "@model_path/other.bin");
    row("parent", good, "leaves the model's folder", "64", "@model_path/weights/../../out.bin");
    row("absolute", good, "leaves the model's folder", "64", "@model_path//out.bin");
    row("link", good, "is a link that leaves", "64", "@model_path/link.bin");
  }

  void refuses_bad_weights() {
    QFETCH(QByteArray, file);
    QFETCH(QString, path);
    QFETCH(QString, offset);
    QFETCH(QString, message);
    const Scratch scratch;
    scratch.write("m/weights/w.bin", file.toStdString());
    fs::create_symlink(scratch.write("out.bin", file.toStdString()), scratch.path("m/link.bin"));
    const fs::path model = scratch.write(
        "m/m.mil", with_blob("tensor<fp32, [2]>", path.toStdString(), offset.toStdString()));
    VERIFY_OK(read_model({.path = model}));
    VERIFY_FAILS(read_checked(model), "m.mil:2:23: error: const 'w': ");
    VERIFY_FAILS(read_checked(model), message.toStdString());
  }

  void follows_the_links_of_a_hubs_cache() {
    const Scratch scratch;
    fs::create_directories(scratch.path("snapshot/weights"));
    fs::create_symlink(scratch.write("store/1", with_blob("tensor<int8, [1]>", weights_path, "64")),
                       scratch.path("snapshot/model.mil"));
    fs::create_symlink(scratch.write("store/2", blob_file(DataType::int8, "a")),
                       scratch.path("snapshot/weights/w.bin"));
    VERIFY_OK(read_checked(scratch.path("snapshot/model.mil")));
  }
};

QTEST_GUILESS_MAIN(ReadTest)
#include "read_test.moc"
