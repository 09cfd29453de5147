#include <QRegularExpression>
#include <cstring>

#include "core/mil/analysis/check.h"
#include "core/mil/blob_format.h"
#include "core/mil/print.h"
#include "core/mil/read.h"
#include "core/mil/scope.h"
#include "core/mil/weights.h"
#include "core/mil/write.h"
#include "tests/core/mil/wire.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::mil;
using namespace wattlab::testing;

namespace {

std::string real(unsigned field, double value) {
  return varint(field << 3U | 1U) + std::string(as_chars(std::as_bytes(std::span(&value, 1))));
}

std::string feature(unsigned field, const std::string& name, const std::string& type) {
  return part(field, part(1, name) + part(3, type));
}

constexpr const char* protobuf = "Data/com.apple.CoreML/model.mlmodel";

std::string program_text(std::string_view inputs, std::string_view body) {
  return fmt::format("program(1.3) {{ func main<ios18>({}) {{\n{}\n}} -> (y); }}", inputs, body);
}

const std::string weighted = program_text("tensor<fp16, [1, 2]> x", R"(
  tensor<fp16, [1, 2]> w = const()[val = tensor<fp16, [1, 2]>(BLOBFILE(path = "@model_path/weights/w.bin", offset = 64))];
  tensor<fp16, [1, 2]> y = mul(x = x, y = w);)");

std::string weights_file(const std::vector<double>& values) {
  BlobWriter writer;
  writer.add(DataType::fp16, tensor_of(ElementType::f16, {std::ssize(values)}, values).bytes());
  return writer.bytes();
}

/// An op's blobs may be written in another order.
QString without_offsets(const Program& program) {
  return QString::fromStdString(program.source.text)
      .remove(QRegularExpression("offset = uint64.[0-9]+"));
}

}  // namespace

class PackageTest : public QObject {
  Q_OBJECT

  std::unique_ptr<Scratch> scratch_;

  fs::path path(const fs::path& name) const { return scratch_->path(name); }
  std::string contents(const fs::path& name) const {
    return read_file(path(name), 1 << 20).value();
  }

  Status save(const fs::path& from, const fs::path& to) const {
    return save_package(TRY(read_model({path(from)})), path(from), path(to));
  }

  /// The protobuf of a model that is written as text.
  std::string encoded(const std::string& name, const std::string& text) const {
    scratch_->write(name + ".mil", text);
    if (const Status saved = save(name + ".mil", name + ".mlpackage"); !saved) {
      QTest::qFail(saved.error().text().c_str(), __FILE__, __LINE__);
      return {};
    }
    return contents(fs::path(name + ".mlpackage") / protobuf);
  }

  /// Gives what went wrong. `values` are TOML.
  std::string run(const std::string& model, std::string_view values, Command flags = {}) const {
    const auto toml = scratch_->write("case.toml", fmt::format("source = {:?}\n{}", model, values));
    flags.insert(flags.begin(), {"run", toml, "--device", "cpu", "--once"});
    const Captured ran = testing::wattlab(flags);
    return ran.exit.succeeded() ? "" : "failed: " + ran.output + ran.errors;
  }

  bool zip(const char* name, std::initializer_list<const char*> members) const {
    Command command{"python3", "-m", "zipfile", "-c", path(name)};
    for (const char* member : members) command.push_back(path(member));
    return capture(command, Seconds(60)).value().exit.succeeded();
  }

  void write_weighted(const fs::path& folder, const std::vector<double>& values) const {
    scratch_->write(folder / "model.mil", weighted);
    scratch_->write(folder / "weights/w.bin", weights_file(values));
  }

 private slots:
  void init() { scratch_ = std::make_unique<Scratch>(); }

  void reads_back_every_kind_of_literal() {
    encoded("m", program_text("tensor<fp16, [?, 2]> x, state<tensor<fp16, [2]>> s", R"(
      tensor<int4, [3]> a = const()[name = "a", val = tensor<int4, [3]>([-8, 7, -1])];
      tensor<uint3, [3]> b = const()[name = "b", val = tensor<uint3, [3]>([5, 0, 7])];
      tensor<fp8e4m3fn, [2]> c = const()[name = "c", val = tensor<fp8e4m3fn, [2]>([-448, 0.5])];
      tensor<int64, [1]> d = const()[name = "d", val = tensor<int64, [1]>([-9007199254740993])];
      tensor<uint16, [0]> e = const()[name = "e", val = tensor<uint16, [0]>([])];
      list<string, 2> f = const()[name = "f", val = list<string, 2>(["ü", ""])];
      bool g = cond(pred = true)[name = "g"]
        () { bool h = logical_not(x = false)[name = "h"]; } -> (h)
        () { bool i = logical_not(x = true)[name = "i"]; } -> (i);
      tensor<fp16, [?, 2]> y = add(x = x, y = fp16(-inf))[name = "y"];)"));
    auto again = read_model({path("m.mlpackage")});
    VERIFY_OK(again);
    QCOMPARE(again->functions[0].default_shape("x"), Shape({1, 2}));
    again->functions[0].attributes.clear();
    QCOMPARE(print_program(*again), print_program(read_model({path("m.mil")}).value()));
  }

  void reads_back_the_corpus_alike() {
    SKIP_WITHOUT_CORPUS();
    for (const auto& entry : fs::recursive_directory_iterator(*corpus(""))) {
      if (entry.path().extension() != ".mlpackage") continue;
      const fs::path copy = entry.path().parent_path().filename() += ".mlpackage";
      VERIFY_OK(save(entry.path(), copy));
      const Program before = read_model({entry.path()}).value();
      const Program after = read_model({path(copy)}).value();
      QCOMPARE(without_offsets(after), without_offsets(before));
      QVERIFY(!has_errors(check_program(after, Severity::error)));
    }
  }

  void writes_strict_records_for_loose_ones() {
    BlobRecord loose{.type_code = 1};
    scratch_->write(
        "w.bin",
        std::string(64, '\0') + std::string(as_chars(std::as_bytes(std::span(&loose, 1)))) + "!\3");
    encoded("m", program_text("fp16 y", R"(tensor<uint4, [3]> w = const()[
      val = tensor<uint4, [3]>(BLOBFILE(path = "@model_path/w.bin", offset = 64))];)"));
    const std::string file = contents("m.mlpackage/Data/com.apple.CoreML/weights/w.bin");
    std::array<std::uint32_t, 32> words{};
    std::memcpy(words.data(), file.data(), sizeof words);
    // A count and a version; then the marker, the type, the size, the offset and the unused bits.
    QCOMPARE(words, (std::array<std::uint32_t, 32>{1, 2, 0, 0, 0,          0,  0, 0, 0,   0, 0, 0,
                                                   0, 0, 0, 0, 0xDEADBEEF, 11, 2, 0, 128, 0, 4}));
    QCOMPARE(file.substr(128), "!\3");
  }

  void keeps_the_description_through_an_edit() {
    const std::string text = program_text("tensor<fp32, [1, 3, 2, 2]> x, tensor<fp32, [1]> gain",
                                          "tensor<fp32, [1, 3, 2, 2]> y = mul(x = x, y = gain);");
    const std::string whole = encoded("plain", text);
    const std::string image = part(4, number(1, 2) + number(2, 2) + number(3, 30));
    const std::string optional =
        part(5, part(1, varint(1)) + number(2, 65568) + number(41, 3)) + number(1000, 1);
    const std::string metadata =
        part(100, part(3, "An author") + part(100, part(1, "key") + part(2, "value")));
    const std::string training = feature(50, "unknown to Wattlab", part(1, ""));
    const std::string description =
        feature(1, "x", image) + feature(1, "gain", optional) + metadata;
    scratch_->write("m.mlmodel", number(1, 9) + part(2, description + training) +
                                     whole.substr(whole.find(varint(502U << 3U | 2U))));
    QCOMPARE(run("m.mlmodel", "arg = [{name='x', fill=2}]\nresult = [{name='y', expect=6}]"), "");

    const std::string edited = QString::fromStdString(text).replace("mul", "add").toStdString();
    VERIFY_OK(save_package(read_model({path("m.mlmodel"), edited}).value(), path("m.mlmodel"),
                           path("new.mlpackage")));
    QCOMPARE(run("new.mlpackage", "arg = [{name='x', fill=2}]\nresult = [{name='y', expect=5}]"),
             "");
    const std::string saved = contents(fs::path("new.mlpackage") / protobuf);
    for (const std::string& kept : {image, metadata, training})
      QVERIFY(saved.find(kept) != saved.npos);
    const Program program = read_model({path("new.mlpackage")}).value();
    QCOMPARE(signature_of(program, program.functions[0]).parameters[0].image, ImageLayout::bgr);
  }

  void keeps_the_metadata_of_a_compiled_model() {
    write_weighted("m.mlmodelc", {2, 3});
    scratch_->write("m.mlmodelc/metadata.json", R"([{"license": "MIT", "inputSchema": [
      {"name": "x", "type": "MultiArray", "shape": "[1, 2]", "shortDescription": "Samples"}]}])");
    VERIFY_OK(save("m.mlmodelc", "m.mlpackage"));
    const fs::path saved = fs::path("m.mlpackage") / protobuf;
    VERIFY_CONTAINS(contents(saved), part(4, "MIT"));
    VERIFY_CONTAINS(contents(saved), part(1, "x") + part(2, "Samples"));
  }

  void keeps_what_was_edited_in_xcode() {
    write_weighted("m.mlmodelc", {2, 3});
    VERIFY_OK(save("m.mlmodelc", "m.mlpackage"));
    const fs::path overlay = fs::path(protobuf).replace_filename("Metadata.json");
    const std::string text = R"({"MLModelAuthorKey": "An author"})";
    scratch_->write("m.mlpackage" / overlay, text);
    VERIFY_OK(save("m.mlpackage", "new.mlpackage"));
    QCOMPARE(contents("new.mlpackage" / overlay), text);
    VERIFY_CONTAINS(contents("new.mlpackage/Manifest.json"), "com.apple.CoreML/Metadata.json");

    fs::remove(path("m.mlpackage" / overlay));
    fs::create_symlink(scratch_->write("other.json", text), path("m.mlpackage" / overlay));
    VERIFY_FAILS(save("m.mlpackage", "linked.mlpackage"), "leaves the model's folder");
  }

  void follows_a_hubs_links_whatever_the_protobuf_is_called() {
    write_weighted("m.mlmodelc", {2, 3});
    VERIFY_OK(save("m.mlmodelc", "m.mlpackage"));
    const fs::path folder = path("m.mlpackage" / fs::path(protobuf).parent_path());
    fs::rename(folder / "model.mlmodel", folder / "Encoder.mlmodel");
    QByteArray manifest = QByteArray::fromStdString(contents("m.mlpackage/Manifest.json"));
    scratch_->write("m.mlpackage/Manifest.json",
                    manifest.replace("model.mlmodel", "Encoder.mlmodel").toStdString());
    fs::create_directory(path("store"));
    for (const fs::path& file : {folder / "Encoder.mlmodel", folder / "weights/w.bin"}) {
      fs::rename(file, path("store" / file.filename()));
      fs::create_symlink(path("store" / file.filename()), file);
    }
    QCOMPARE(run("m.mlpackage", "arg = [{name='x', fill=2}]\nresult = [{name='y', expect=[4, 6]}]"),
             "");
  }

  void refuses_to_save_over_anything_or_what_core_ml_cannot_describe() {
    write_weighted("m.mlmodelc", {2, 3});
    scratch_->write("taken.mlpackage/mine", "mine");
    VERIFY_FAILS(save("m.mlmodelc", "taken.mlpackage"), "already there");
    VERIFY_FAILS(save("m.mlmodelc", "m.zip"), "must end in .mlpackage");
    scratch_->write("b.mil", program_text("fp32 x", "bool y = less(x = x, y = x);"));
    VERIFY_FAILS(save("b.mil", "b.mlpackage"), "'y' is bool");
    QCOMPARE(std::distance(fs::directory_iterator(path({})), {}), 3);
  }

  void runs_a_pipeline_whole_or_by_stage() {
    // Both stages use the names `t` and `y`, and the second takes fp16 where the first gives fp32.
    const std::string first = encoded("a", program_text("fp32 x", R"(
      fp32 t = add(x = x, y = fp32(1)); fp32 y = mul(x = t, y = t);)"));
    const std::string second = encoded("b", R"(program(1.3) { func main<ios16>(fp32 x, fp16 y) {
      fp32 t = cast(x = y, dtype = "fp32"); fp32 z = sub(x = t, y = x); } -> (z); })");
    scratch_->write("m.mlmodel",
                    number(1, 9) + part(2, feature(10, "z", "")) +
                        part(202, part(1, first) + part(1, second) + part(2, "square")));
    VERIFY_OK(save("m.mlmodel", "again.mlpackage"));
    // 47² is 2209, which fp16 rounds to 2208.
    const std::string_view whole =
        "arg = [{name='x', fill=46}]\nresult = [{name='z', expect=2162}]";
    QCOMPARE(run("m.mlmodel", whole), "");
    QCOMPARE(run("again.mlpackage", whole), "");
    QCOMPARE(run("m.mlmodel", "arg = [{name='x', fill=46}]\nresult = [{name='y', expect=2209}]",
                 {"--entry", "square"}),
             "");
    VERIFY_CONTAINS(run("m.mlmodel", "", {"--entry", "other"}), "main, square, model1");
  }

  void runs_a_compiled_pipeline() {
    write_weighted("m.mlmodelc/model0", {2, 3});
    write_weighted("m.mlmodelc/model1", {5, 7});
    QString second = QString::fromStdString(weighted);
    second.replace("> y", "> z").replace("(y)", "(z)").replace("> x", "> y").replace("= x", "= y");
    scratch_->write("m.mlmodelc/model1/model.mil", second.toStdString());
    VERIFY_OK(save("m.mlmodelc", "m.mlpackage"));
    for (const char* model : {"m.mlmodelc", "m.mlpackage"}) {
      QCOMPARE(run(model, "arg = [{name='x', fill=1}]\nresult = [{name='z', expect=[10, 21]}]"),
               "");
    }
  }

  void runs_a_stage_that_suppresses_boxes() {
    const std::string detector = encoded("d", R"(program(1.3) {
      func main<ios16>(tensor<fp32, [3, 2]> x) {
        tensor<fp32, [3, 2]> s = identity(x = x);
        tensor<fp32, [3, 4]> b = identity(x = tensor<fp32, [3, 4]>([0,0,4,4, 1,0,4,4, 9,9,1,1]));
      } -> (s, b); })");
    const std::string rule = part(1, "") + real(110, 0.5) + real(111, 0.25) + part(200, "s") +
                             part(201, "b") + part(203, "least") + part(210, "scores") +
                             part(211, "boxes");
    const auto write = [&](const char* name, const std::string& shape) {
      const std::string outputs = part(2, feature(10, "scores", shape) + feature(10, "boxes", ""));
      scratch_->write(name, number(1, 7) + outputs +
                                part(202, part(1, detector) + part(1, outputs + part(610, rule))));
    };
    write("m.mlmodel", "");
    write("fixed.mlmodel", part(5, part(1, varint(4) + varint(2))));
    const std::string x = "[[arg]]\nname = 'x'\nfill = [0.5, 0, 0, 0.75, 0.375, 0]\n";
    QCOMPARE(run("m.mlmodel", x + "[[result]]\nname = 'boxes'\nexpect = [1,0,4,4, 9,9,1,1]"), "");
    const std::string none = x + "[[arg]]\nname = 'least'\nfill = 0.875\n";
    QCOMPARE(run("fixed.mlmodel", none + "[[result]]\nname = 'scores'\nexpect = [0,0,0,0,0,0,0,0]"),
             "");
    VERIFY_CONTAINS(run("m.mlmodel", none + "[[result]]\nname = 'boxes'\nexpect = [1, 0, 4, 4]"),
                    "[0, 4]");
    VERIFY_OK(save("m.mlmodel", "m.mlpackage"));
    VERIFY_CONTAINS(contents(fs::path("m.mlpackage") / protobuf), part(610, rule));
  }

  void refuses_a_neural_network_with_the_line_that_converts_it() {
    const std::string network = number(1, 4) + part(500, "");
    scratch_->write("n.mlmodel", network);
    VERIFY_FAILS(read_model({path("n.mlmodel")}), "convert(model, convert_to=\"mlprogram\")");
    scratch_->write("p.mlmodel", number(1, 4) + part(202, part(1, network) + part(2, "body")));
    VERIFY_FAILS(read_model({path("p.mlmodel")}), "stage 'body' is of an older type");
  }

  void reads_a_zipped_model() {
    write_weighted("m.mlmodelc", {2, 3});
    VERIFY_OK(save("m.mlmodelc", "m.mlpackage"));
    scratch_->write("__MACOSX/m.mlpackage/Manifest.json", "");
    QVERIFY(zip("package.zip", {"m.mlpackage", "__MACOSX"}) &&
            zip("compiled.zip", {"m.mlmodelc"}) &&
            zip("within.zip", {"m.mlpackage/Manifest.json", "m.mlpackage/Data"}) &&
            zip("both.zip", {"m.mlpackage", "m.mlmodelc"}) && zip("none.zip", {"__MACOSX"}));
    QCOMPARE(run("package.zip", "arg = [{name='x', fill=2}]\nresult = [{name='y', expect=[4, 6]}]"),
             "");
    for (const char* name : {"compiled.zip", "within.zip"}) {
      const auto program = read_model({path(name)});
      VERIFY_OK(program);
      const Value& weights = *program->functions[0].body.operations[0].attribute("val");
      QCOMPARE(values_of(constant_data(*program, weights).value()), (std::vector<double>{2, 3}));
    }
    VERIFY_FAILS(read_model({path("both.zip")}), "2 models (m.mlmodelc, m.mlpackage)");
    VERIFY_FAILS(read_model({path("none.zip")}), "holds no .mlpackage");
  }

  void a_zip_may_hold_shadows_other_manifests_and_backslashes() {
    write_weighted("m.mlmodelc", {2, 3});
    VERIFY_OK(save("m.mlmodelc", "m.mlpackage"));
    for (const char* other : {"._m.mlmodel", "docs/Manifest.json", "docs/__MACOSX/m/model.mil"}) {
      scratch_->write(other, "{}");
    }
    QVERIFY(zip("m.zip", {"m.mlpackage", "._m.mlmodel", "docs"}));
    QByteArray windows = QByteArray::fromStdString(contents("m.zip"));
    windows.replace("m.mlpackage/", "m.mlpackage\\").replace("/weights/", "\\weights\\");
    scratch_->write("windows.zip", windows.toStdString());
    for (const char* name : {"m.zip", "windows.zip"}) {
      QCOMPARE(run(name, "arg = [{name='x', fill=2}]\nresult = [{name='y', expect=[4, 6]}]"), "");
    }
  }

  void a_damaged_zip_is_refused_or_still_right() {
    write_weighted("m.mlmodelc", {2, 3});
    QVERIFY(zip("m.zip", {"m.mlmodelc"}));
    const std::string whole = contents("m.zip");
    for (std::size_t at = 0; at < whole.size(); ++at) {
      std::string damaged = whole;
      damaged[at] = '\xFF';
      const auto program = read_model({scratch_->write("bad.zip", damaged)});
      if (program) QCOMPARE(program->source.text, weighted);
    }
    VERIFY_FAILS(read_model({scratch_->write("cut.zip", whole.substr(0, 99))}), "cut off");
  }
};

QTEST_GUILESS_MAIN(PackageTest)
#include "package_test.moc"
