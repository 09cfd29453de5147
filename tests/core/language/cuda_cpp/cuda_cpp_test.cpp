#include <fmt/ranges.h>

#include "core/backend/cuda/toolkit.h"
#include "core/experiment/experiment.h"
#include "core/experiment/resolve.h"
#include "core/language/cuda_cpp/compile.h"
#include "core/language/cuda_cpp/compilers.h"
#include "core/language/cuda_cpp/names.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::lab;
using namespace wattlab::testing;

namespace {

/// The variable that hides the other compiler.
constexpr const char* nvrtc_alone = "WATTLAB_CUDA_TOOLS";
constexpr const char* nvcc_alone = "WATTLAB_NVRTC_LIBRARY";

bool has_compiler() {
  const auto compiled = compile_cuda_cpp({.source = {"k.cu", ""}});
  return compiled || compiled.error().kind != FailureKind::unavailable;
}

/// One thread, whose kernel is to turn the 2 in `x` into a 6.
const std::string two_to_six = "arg = [{ name = 'x', shape = [1], fill = 2, expect = 6 }]\n";

Captured run(const Scratch& scratch, const std::string& source, const std::string& keys,
             const Command& more = {}) {
  scratch.write("a $b/my k.cu", source);
  Command words{"run", scratch.write("k.toml", "source = 'a $b/my k.cu'\n" + keys), "--device",
                "cpu", "--once"};
  words.insert(words.end(), more.begin(), more.end());
  return testing::wattlab(words);
}

Description describe(const Source& source, std::vector<std::string> entries = {}) {
  class NoDevice final : public Backend {
   public:
    std::string id() const override { return "cpu"; }
    std::string name() const override { return "none"; }
  } backend;
  const auto program = open_cuda_cpp({.source = source, .entries = std::move(entries)}, backend);
  if (!program) qWarning("%s", program.error().text().c_str());
  return program ? (*program)->describe() : Description();
}

}  // namespace

class CudaCppTest : public QObject {
  Q_OBJECT

  static void add_compilers() {
    QTest::addColumn<QString>("hidden");
    QTest::newRow("NVRTC") << nvrtc_alone;
    QTest::newRow("nvcc") << nvcc_alone;
  }
  static bool choose_compiler() {
    QFETCH(QString, hidden);
    if (!hidden.isEmpty()) qputenv(qPrintable(hidden), "/no/such/file");
    return has_compiler();
  }

 private slots:
  void cleanup() {
    qunsetenv(nvrtc_alone);
    qunsetenv(nvcc_alone);
  }

  void reads_the_logs_of_compilers() {
    const Diagnostics found = read_compiler_log(
        "my_k.cu(3): warning #177-D: variable \"a\" was declared but never referenced\n"
        "    int a;\n"
        "        ^\n"
        "/x: y/h.h:7:10: fatal error: no.h: No such file\n"
        "1 error detected\n",
        {"dir/my k.cu", ""});
    QCOMPARE(found.size(), 2U);
    VERIFY_CONTAINS(to_string(found[0]), "dir/my k.cu:3:7: warning: variable");
    QCOMPARE(to_string(found[1]), "/x: y/h.h:7:10: error: no.h: No such file");
  }

  void gives_kernels_their_plain_names() {
    QCOMPARE(plain_name("_Z5saxpyifPKfPf"), "saxpy");
    QCOMPARE(plain_name("_ZN2ns3sumIfEEvPT_"), "ns::sum<float>");
    QCOMPARE(plain_name("_ZN30_GLOBAL__N__61c54696_4_b_cu_ec2anEPf"), "an");
    QCOMPARE(plain_name("plain"), "plain");
  }

  void places_ptx_on_its_source_data() { add_compilers(); }
  void places_ptx_on_its_source() {
    if (!choose_compiler()) QSKIP("this compiler is not here");
    const Scratch scratch;
    const fs::path header =
        scratch.write("a $b/twice.h",
                      "__device__ inline float twice(float x) { return x * x; }\n"
                      "__global__ void other(int* p) {\n  *p ^= 5;\n}\n");
    const auto compiled = compile_cuda_cpp(
        {.source = {scratch.path("a $b/my k.cu"),
                    "#include \"twice.h\"\n#include <stdint.h>\n"
                    "__global__ void k(const float* __restrict__ in, uint64_t n, float* out) {\n"
                    "  const float x = in[n];\n"
                    "  *out = twice(x);\n}\n"},
         .params = {{"unused", std::int64_t{1}}},
         .cuda = {.defines = {"unused"}}});
    VERIFY_OK(compiled);
    VERIFY_CONTAINS(compiled->compiler, QTest::currentDataTag());
    const auto line_of = [&](std::string_view part) {
      const std::string before = compiled->ptx.text.substr(0, compiled->ptx.text.find(part));
      return static_cast<int>(std::ranges::count(before, '\n')) + 1;
    };
    QCOMPARE(compiled->lines.origin_of(line_of(".entry _Z1k")).line, 3);
    QCOMPARE(compiled->lines.origin_of(line_of("ld.global.nc")).line, 4);
    QCOMPARE(compiled->lines.origin_of(line_of("mul.f32")).line, 5);
    QCOMPARE(to_string(compiled->lines.in_other_files.at(line_of("xor"))),
             header.string() + ":3:3");
    VERIFY_FAILS(compile_cuda_cpp({.source = {"k.cu", "__global__ void k() {\n  oops();\n}\n"}}),
                 "k.cu:2:3: error: identifier \"oops\" is undefined");
  }

  void reads_names_and_types_data() { add_compilers(); }
  void reads_names_and_types() {
    if (!choose_compiler()) QSKIP("this compiler is not here");
    const Description found = describe({"k.cu", R"(
typedef double real;
#define SIZES(T) T rows, T columns
#define KERNEL(op) extern "C" __global__ void op##_all(real* to, SIZES(long))
KERNEL(add) { *to += rows * columns; }
template <class T> struct Wide { typedef float4 type; };
template <class T, int N = 2>
__global__ void __launch_bounds__(64) scale(const T* __restrict__ in, typename Wide<T>::type out[], T) { out->x = *in; }
__global__ void same(int* p) { *p = 1; }
__global__ void same(float* p) { *p = 1; }
__constant__ real taps[2][3];
namespace ns { static __device__ int count; }
__global__ void uses(real* p) { *p = taps[1][ns::count++]; }
)"},
                                       {"scale< short >"});
    std::set<std::string> entries;
    for (const Signature& entry : found.entries) entries.insert(to_string(entry));
    QCOMPARE(fmt::to_string(fmt::join(entries, "\n")).c_str(),
             "add_all(to: f64[*], rows: i64, columns: i64)\n"
             "same(float*)(p: f32[*])\nsame(int*)(p: i32[*])\n"
             "scale< short >(in: i16[*], out: f32[*], param_2: i16)\nuses(p: f64[*])");
    std::map<std::string, std::optional<ElementType>> variables;
    for (const VariableDeclaration& variable : found.variables)
      variables[variable.name] = variable.type;
    QVERIFY(variables ==
            (decltype(variables){{"taps", ElementType::f64}, {"ns::count", ElementType::i32}}));
  }

  void runs_data() {
    QTest::addColumn<QString>("hidden");
    QTest::addColumn<QString>("source");
    QTest::addColumn<QString>("keys");
    const auto row = [](const char* name, const QString& source, const QString& keys = "") {
      QTest::addRow("%s, NVRTC", name) << nvrtc_alone << source << keys;
      QTest::addRow("%s, nvcc", name) << nvcc_alone << source << keys;
    };
    const QString scale = "template <class T, int K> __global__ void scale(T* x) { *x *= K; }\n";
    const QString gain = "__global__ void k(float* x) { *x *= GAIN; }\n";
    row("a template", scale, "entry = 'scale <float,${k} >'\nparams = { k = 3 }");
    row("two instances", scale,
        "launch = [{ entry = 'scale<float, -3>' }, { entry = 'scale<float,-1>' }]");
    row("the only instance", scale + "template __global__ void scale<float, 3>(float*);",
        "entry = 'scale'");
    row("an overload", "__global__ void k(int*) {} __global__ void k(float* x) { *x = 6; }",
        "entry = 'k(float *)'");
    row("its symbol", "__global__ void k(int*) {} __global__ void k(float* x) { *x = 6; }",
        "entry = '_Z1kPf'");
    row("a folder", "#include <gain.h>\n" + gain, "cuda.include = ['common']");
    row("a folder as a flag", "#include <gain.h>\n" + gain, "cuda.flags = ['-I', 'common']");
    row("a parameter", gain, "params = { GAIN = 3 }\ncuda.defines = ['GAIN']");
    row("flags", gain,
        "cuda.flags = ['-O3', '--use_fast_math', '-DONE=1', '-D', 'GAIN=(ONE + 2)', "
        "'-Xcompiler=-Wall', '-maxrregcount=32']");
    row("the architecture", "#define GAIN __CUDA_ARCH__ / 300\n" + gain, "cuda.arch = 'sm_90a'");
    row("C++17", "constexpr int concept = 3;\n#define GAIN concept\n" + gain);
    row("names that need no header",
        "__global__ void k(float* x) { uint k = 3; *x = fmaxf(-INFINITY, *x * k); }");
    row("a variable", "__constant__ float taps[2];\n#define GAIN taps[1]\n" + gain,
        "global = [{ name = 'taps', fill = [2, 3] }]");
    row("host code for another version",
        "#define GAIN 3\n" + gain + "void start() { cudaThreadGone(); }");
    row("host code", R"(#include <algorithm>
#include <iostream>
#include <vector>
#include "../common/host.h"
static std::vector<float> data(4);
__global__ void k(float* x) { *x = Box{3}.times(*x); }
int main() {
#ifdef FAST
  if (data.size() > 1) {
#else
  if (data.size() > 2) {
#endif
    k<<<1, 1>>>(data.data());
    Box{1}.show();
  }
})");
    row("PyTorch", R"(#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>
template <class scalar_t> __global__ void k(scalar_t* x) { CUDA_KERNEL_LOOP(i, 1) x[i] = x[i] * 2 + x[i]; }
torch::Tensor triple(torch::Tensor t);
torch::Tensor triple(torch::Tensor t) {
  AT_DISPATCH_FLOATING_TYPES(t.scalar_type(), "k", [&] { k<scalar_t><<<1, 1>>>(t.data_ptr<scalar_t>()); });
  return t;
}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("triple", &triple); })",
        "entry = 'k<at::Half>'");
  }
  void runs() {
    if (!choose_compiler()) QSKIP("this compiler is not here");
    QFETCH(QString, source);
    QFETCH(QString, keys);
    const Scratch scratch;
    scratch.write("common/gain.h", "#define GAIN 3\n");
    scratch.write("common/host.h", R"(#pragma once
#define BOTH __host__ __device__
struct Box {
  float gain;
  BOTH float times(float x) const { return gain * x; }
  void show() const { std::cout << gain; }
};
struct Names { std::vector<std::string> all; };
)");
    const Captured ran = run(scratch, source.toStdString(), keys.toStdString() + "\n" + two_to_six);
    QVERIFY2(ran.exit.succeeded(), (ran.output + ran.errors).c_str());
  }

  void takes_an_accessor_and_a_null_pointer() {
    if (!has_compiler()) QSKIP("there is no CUDA C++ compiler");
    const Captured ran = run(
        Scratch(), R"(#include <torch/extension.h>
__global__ void k(torch::PackedTensorAccessor32<float, 2, torch::RestrictPtrTraits> a, const float* bias) {
  a[1][0] = bias ? *bias : a.size(1);
})",
        R"(arg = [{ name = 'a', fields = [{ type = 'f32', shape = [2, 2], fill = 1, expect = [1, 1, 2, 1] },
  { type = 'i32', value = 2 }, { type = 'i32', value = 2 }, { type = 'i32', value = 2 }, { type = 'i32', value = 1 }] },
  { name = 'bias', type = 'u64', value = 0 }])");
    QVERIFY2(ran.exit.succeeded(), (ran.output + ran.errors).c_str());
  }

  void refuses_data() {
    QTest::addColumn<QString>("source");
    QTest::addColumn<QString>("keys");
    QTest::addColumn<QString>("says");
    const QString kernel = "__global__ void k(float* x) { *x = 6; }\n";
    const QString scale = "template <int K> __global__ void k(float* x) { *x *= K; }\n";
    QTest::newRow("a header")
        << "#include <gain.h>\n" + kernel << ""
        << "gain.h is not found; name its folder in the experiment, as [cuda] include";
    QTest::newRow("a header after PyTorch")
        << "#include <torch/types.h>\n#include \"gain.h\"\n" + kernel << ""
        << "gain.h is not found";
    QTest::newRow("an extension's kernel")
        << "#include <torch/types.h>\n__global__ void k(float* x) { *x = y; }" << ""
        << "my k.cu:2:36: error: identifier \"y\"";
    QTest::newRow("no instance") << scale << "" << "name an instance";
    QTest::newRow("a wrong instance")
        << scale << "entry = 'k<T>'" << "the entry k<T> cannot be made: identifier \"T\"";
    QTest::newRow("an open brace") << "template <int K> __global__ void k(float* x) {"
                                   << "entry = 'k<1>'" << "k.cu:1:34: error: closing brace";
    QTest::newRow("no such parameter")
        << kernel << "cuda.defines = ['tile']" << "'tile' is not one";
    QTest::newRow("no such architecture") << kernel << "cuda.arch = 'hopper'" << "such as sm_80";
    QTest::newRow("a fault") << "namespace ns { __global__ void k(float* x) { __shared__ volatile "
                                "float tile[2]; tile[int(*x)] = 1; } }"
                             << "" << " tile";
  }
  void refuses() {
    if (!has_compiler()) QSKIP("there is no CUDA C++ compiler");
    QFETCH(QString, source);
    QFETCH(QString, keys);
    QFETCH(QString, says);
    const Captured ran =
        run(Scratch(), source.toStdString(), keys.toStdString() + "\n" + two_to_six);
    QVERIFY(!ran.exit.succeeded());
    VERIFY_CONTAINS(ran.errors, says.toStdString());
    QVERIFY2(ran.errors.find("_Z") == std::string::npos, ran.errors.c_str());
  }

  void takes_no_flag_that_runs_or_writes() {
    for (const char* flag :
         {"-ccbin=gcc", "--compiler-bindir", "--run", "-o", "--keep", "-optf=more", "-MF",
          "-Xcompiler=-fplugin=p.so", "-Xcompiler=-Wp,-MD,file", "-Xptxas=-o,file", "-time=file",
          "-std=c++17 -keep", "-DA=1\n#error", "-ftz=maybe", "-D"}) {
      QVERIFY2(!read_compiler_options({.flags = {flag}}, {}), flag);
    }
    const auto options = read_compiler_options(
        {.flags = {"-DNAME=\"a b\"", "-ftz", "true", "-gencode arch=compute_86,code=sm_86"}}, {});
    VERIFY_OK(options);
    QCOMPARE(options->flags, std::vector<std::string>{"--ftz=true"});
    VERIFY_CONTAINS(options->macros, "#define NAME \"a b\"\n");
    QCOMPARE(options->architecture, "86");
  }

  void compiles_again_when_anything_changes() {
    if (!has_compiler()) QSKIP("there is no CUDA C++ compiler");
    const Scratch scratch;
    scratch.write("far/outer.h", "#include <inner.h>\n");
    ProgramInput input{.source = {scratch.path("k.cu"),
                                  "#include <outer.h>\n"
                                  "template <int K> __global__ void k(int* x) { *x = A + B + K; }"},
                       .params = {{"B", std::int64_t{20}}},
                       .entries = {"k<3>"},
                       .cuda = {.include = {scratch.path("far")}, .defines = {"B"}}};
    const auto ptx = [&] { return compile_cuda_cpp(input).value_or(CompiledCudaCpp()).ptx.text; };
    scratch.write("far/inner.h", "#define A 100\n");
    VERIFY_CONTAINS(ptx(), ", 123;");
    VERIFY_CONTAINS(ptx(), ", 123;");
    scratch.write("far/inner.h", "#define A 400\n");
    VERIFY_CONTAINS(ptx(), ", 423;");
    scratch.write("inner.h", "#define A 500\n");
    VERIFY_CONTAINS(ptx(), ", 523;");
    input.params["B"] = std::int64_t{60};
    VERIFY_CONTAINS(ptx(), ", 563;");
    input.entries = {"k<7>"};
    VERIFY_CONTAINS(ptx(), ", 567;");
    input.cuda.arch = "sm_86";
    VERIFY_CONTAINS(ptx(), ".target sm_86");
  }

  void headers_in_folders_go_with_the_job() {
    if (!has_compiler()) QSKIP("there is no CUDA C++ compiler");
    const Scratch scratch;
    scratch.write("common/gain.h", "#include \"deep/three.h\"\n");
    const fs::path header = scratch.write("common/deep/three.h", "#define GAIN 3\n");
    scratch.write("there/made", "");
    const Captured ran =
        run(scratch, "#include <gain.h>\n__global__ void k(float* x) { *x *= GAIN; }",
            "cuda.include = ['common']\n" + two_to_six,
            {"--via",
             fmt::format("'{}' '{}'", project_file("tests/core/lab/remote/like_ssh.sh").string(),
                         scratch.path("there").string())});
    QVERIFY2(ran.exit.succeeded(), (ran.output + ran.errors).c_str());
    const auto files =
        paths_of(list_files({.experiment = load_experiment(scratch.path("k.toml")).value()}));
    QCOMPARE(std::ranges::count(files, header), 1);
  }

  void check_names_kernels_as_the_source_does() {
    if (!has_compiler() || !cuda::find_tool("ptxas")) QSKIP("there is no CUDA toolkit");
    const Scratch scratch;
    scratch.write("cut.cuh",
                  "#pragma once\n__global__ void cutAll(float* weights) { *weights -= 1; }\n");
    const Captured ran =
        testing::wattlab({"check", scratch.write("k.cuh",
                                                 "#pragma once\n#include \"cut.cuh\"\n__global__ "
                                                 "void growAll(float* x) { *x += 1; }\n")});
    VERIFY_CONTAINS(ran.output, "registers of growAll ");
    VERIFY_CONTAINS(ran.output, "weights");
    QCOMPARE(ran.errors, "");
  }

  void says_how_to_get_a_compiler() {
    qputenv(nvcc_alone, "/no/such/file");
    qputenv(nvrtc_alone, "/no/such/folder");
    VERIFY_FAILS(compile_cuda_cpp({.source = {"k.cu", ""}}), "needs NVRTC or nvcc");
#ifndef __APPLE__
    VERIFY_FAILS(compile_cuda_cpp({.source = {"k.cu", ""}}), cuda::nvrtc_install_command);
#endif
  }
};

QTEST_GUILESS_MAIN(CudaCppTest)
#include "cuda_cpp_test.moc"
