#include <nlohmann/json.hpp>

#include "core/base/source.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

/// Every command here runs in a locale with decimal commas, from a folder with an awkward name, on
/// files as Windows saves them.
class SurroundingsTest : public QObject {
  Q_OBJECT

 private:
  static constexpr std::string_view odd = "Größe 日本 'a' \"b\" $c;,(1) #%";

  fs::path path(const fs::path& name) const { return scratch_.path(odd) / name; }

  static std::string as_on_windows(std::string_view text) {
    std::string bytes = "\xEF\xBB\xBF";
    for (const char letter : text) bytes += letter == '\n' ? "\r\n" : std::string(1, letter);
    return bytes;
  }

  /// Saves an example and its source again under odd names, and gives the experiment.
  fs::path renamed(const fs::path& source) const {
    const std::string name = std::string(odd) + source.extension().string();
    scratch_.write(path(name), as_on_windows(read_source(path(source)).value().text));
    std::string text = read_source(path(source).replace_extension(".toml")).value().text;
    const std::string old_name = '"' + source.filename().string() + '"';
    text.replace(text.find(old_name), old_name.size(), "'''" + name + "'''");
    return scratch_.write(path(name + ".TOML"), as_on_windows(text));
  }

  static void succeeds(const Command& command, const char* part) {
    const Captured ran = testing::wattlab(command);
    QVERIFY2(ran.exit.succeeded(), ran.errors.c_str());
    VERIFY_CONTAINS(ran.output, part);
  }

  Scratch scratch_;

 private slots:
  void initTestCase() {
    fs::copy(project_file("resources/examples"), scratch_.path(odd), fs::copy_options::recursive);
    fs::create_directory(path("temporary"));
    fs::current_path(path("temporary"));
    qputenv("TMPDIR", path("temporary").c_str());
    qputenv("XDG_CACHE_HOME", path("cache").c_str());
    qputenv("XDG_CONFIG_HOME", path("settings").c_str());
    qputenv("XDG_STATE_HOME", path("state").c_str());
    qputenv("XDG_DATA_HOME", path("data").c_str());
    if (capture({"localedef", "-i", "de_DE", "-f", "UTF-8", scratch_.path("de_DE.UTF-8")},
                Seconds(300))
            .value_or(Captured{.exit = {1}})
            .exit.succeeded()) {
      qputenv("LOCPATH", scratch_.path().c_str());
    }
    qputenv("LC_ALL", "de_DE.UTF-8");
  }

  void cleanupTestCase() { fs::current_path("/"); }

  void the_locale_has_decimal_commas() {
    const auto point = capture({"locale", "decimal_point"}, Seconds(300));
    if (!point || !point->errors.empty()) QSKIP("no German locale, so only the paths are tested");
    QCOMPARE(point->output, ",\n");
  }

  void runs_each_language_data() {
    QTest::addColumn<QString>("source");
    for (const char* source : {"ptx/saxpy.ptx", "ptx/sum_of_squares.lua", "ptx/warp_scan.cu",
                               "mil/conv1x1.mil", "mlir/saxpy.mlir"}) {
      QTest::newRow(source) << source;
    }
  }

  void runs_each_language() {
    QFETCH(QString, source);
    const fs::path experiment = renamed(source.toStdString());
    const fs::path saved = experiment.string() + " outputs";
    const Captured ran = testing::wattlab(
        {"run", experiment, "--once", "--device", "cpu", "--timeout", "250.5", "--save", saved});
    if (ran.exit.code == 4 && source.endsWith(".cu")) QSKIP("there is no CUDA C++ compiler");
    QVERIFY2(ran.exit.succeeded(), ran.errors.c_str());
    VERIFY_CONTAINS(ran.output, "matches");
    QVERIFY(!fs::is_empty(saved));
  }

  void compiles_cuda_cpp_with_a_header_by_nvcc() {
    scratch_.write(path("half.h"), "#include <vector>\n__device__ float half() { return 0.5; }");
    const fs::path file = scratch_.write(
        path("k ü.cu"), "#include \"half.h\"\n__global__ void k(float* p) { *p = half(); }");
    const Captured ran = testing::wattlab({"ptx", file});
    if (ran.exit.code == 4 || !find_program("nvcc")) QSKIP("there is no nvcc");
    QVERIFY2(ran.exit.succeeded(), ran.errors.c_str());
    VERIFY_CONTAINS(ran.output, ".entry");
  }

  void runs_a_compiled_model() {
    fs::copy(path("mil/transformer"), path("ü \"1\".mlmodelc"), fs::copy_options::recursive);
    succeeds({"run", path("ü \"1\".mlmodelc/"), "--once", "--device", "cpu"}, "f16[1, 16, 1, 8]");
  }

  void runs_a_package() {
    SKIP_WITHOUT_CORPUS();
    fs::copy(*corpus("mil/mlp_fp32/model.mlpackage"), path("ü \"1\".mlpackage"),
             fs::copy_options::recursive);
    succeeds({"run", path("ü \"1\".mlpackage"), "--once", "--device", "cpu"}, "f32[4, 10]");
  }

  void reads_and_prints_decimal_points() {
    const fs::path script =
        scratch_.write(path("k ü.lua"),
                       "return entry { name = 'k', body = function() reg.f32('a') op.mov.f32(a, "
                       "params.x + tonumber('0.25')) end }");
    succeeds({"ptx", script, "--set", "x=1.25"}, "0f3FC00000");
    succeeds({"run", path("mil/conv1x1.toml"), "--once", "--device", "cpu"}, "0.25, 0.5");
    const Captured ran = testing::wattlab({"check", path("ptx/saxpy.ptx"), "--json"});
    QCOMPARE(nlohmann::json::parse(ran.output).at("source").get<std::string>(),
             path("ptx/saxpy.ptx").string());
  }

  void sweeps_and_compares() {
    const fs::path file =
        scratch_.write(path("ptx/ü \"1\".toml"), read_source(path("ptx/saxpy.toml")).value().text +
                                                     "[sweep]\nn = [64, 128]\n");
    succeeds({"sweep", file, "--device", "cpu", "--no-energy", "--budget", "0.01", "--state",
              path("ü \"state\""), "--json"},
             "128");
    QVERIFY(fs::exists(path("ü \"state\"")));
    succeeds({"compare", file, file, "--device", "cpu", "--no-energy", "--budget", "0.01",
              "--rounds", "8", "--json"},
             "saxpy");
  }

  void draws_the_window() {
    succeeds({"screenshot", renamed("mil/conv1x1.mil"), "-o", path("ü \"1\".png")}, "Saved");
    QVERIFY(fs::file_size(path("ü \"1\".png")) > 10'000);
  }
};

QTEST_GUILESS_MAIN(SurroundingsTest)
#include "surroundings_test.moc"
