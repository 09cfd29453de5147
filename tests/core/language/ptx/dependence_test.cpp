#include "core/language/ptx/dependence/dependence.h"

#include "core/ptx/check.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

char letter_of(Dependence dependence) { return "nvc"[static_cast<int>(dependence)]; }

/// A letter for each of the first parameters, which are pointers, and then for each variable.
std::string letters_of(const Source& source, std::size_t pointers) {
  const auto checked = ptx::parse_and_check(source);
  if (!checked) return checked.error().text();
  const ptx::Module& module = *checked->module;
  const ptx::Function& entry = *std::ranges::find(module.functions, true, &ptx::Function::is_entry);
  ptx::Bindings bindings{{&entry}, pointers};
  for (std::size_t i = 0; i < pointers; ++i)
    bindings.pointers.push_back({entry.parameters.at(i)->symbol, i});
  const auto found = ptx::find_dependences(module, bindings);
  std::string letters;
  for (const Dependence dependence : found.buffers) letters += letter_of(dependence);
  for (const auto& [symbol, dependence] : found.variables) letters += letter_of(dependence);
  return letters;
}

/// For `x`, `y` and the variables.
std::string letters_of(const std::string& before, const std::string& body) {
  return letters_of({"k.ptx", ".version 8.0 .target sm_90a .address_size 64\n" + before + R"(
      .entry k(.param .u64 px, .param .u64 py) {
      .reg .pred p, q; .reg .b32 t, a, b, c; .reg .b64 x, y, A, B;
      .shared .align 16 .b8 s[64], s2[64]; .local .align 8 .b8 frame[16];
      ld.param.u64 x, [px]; ld.param.u64 y, [py]; mov.u32 t, %tid.x; setp.eq.u32 q, t, 0;
      )" + body + "}"},
                    2);
}

}  // namespace

class DependenceTest : public QObject {
  Q_OBJECT

 private slots:
  void follows_values_data() {
    QTest::addColumn<QString>("letters");
    QTest::addColumn<QString>("body");
    QTest::addColumn<QString>("before");
    const auto row = [](const char* name, const char* letters, const QString& body,
                        const QString& before = {}) {
      QTest::newRow(name) << letters << body << before;
    };
    const QString get = "ld.global.u32 a, [x];";
    const QString decide = "setp.eq.u32 p, b, 0; @p exit;";
    row("copy", "vn", get + "@q st.global.u32 [y], a;");
    row("prefetch", "nn", "prefetch.global.L2 [x];");
    row("accumulate", "vv", get + "ld.u32 b, [y]; add.u32 b, b, a; st.u32 [y], b;");
    row("select", "vn", get + "setp.gt.s32 p, a, 0; selp.b32 b, a, 0, p; st.u32 [y], b;");
    row("guard", "cn", get + "setp.gt.s32 p, a, 0; @p st.u32 [y], a;");
    row("histogram", "cv", get + "mad.wide.u32 A, a, 4, y; red.global.add.u32 [A], 1;");
    row("unused atomic", "nv", "atom.global.add.u32 b, [y], 1;");
    row("work queue", "cn", "atom.add.u32 a, [x], 1; mad.wide.u32 A, a, 4, y; st.u32 [A], 1;");
    row("lock", "cn", "L: atom.cas.b32 a, [x], 0, 1; setp.ne.u32 p, a, 0; @p bra L;");
    row("jump table", "cn", get + "T: .branchtargets L, M; brx.idx a, T; L: M: ret;");
    row("sleep", "cn", get + "nanosleep.u32 a;");

    const QString bulk =
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
        "[s], [x], 64, [s2];";
    row("bulk copies", "vn", bulk + "cp.async.bulk.global.shared::cta.bulk_group [y], [s], 64;");
    row("bulk reduction", "vv",
        bulk + "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [y], [s], 64;");
    row("branch on a bulk copy", "cn", bulk + "ld.shared.u32 b, [s];" + decide);
    row("a map that the kernel builds", "cn",
        "tensormap.replace.tile.global_address.shared::cta.b1024.b64 [s2], y;"
        "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned "
        "[x], [s2], 128;"
        "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [x, {0}], [s];");

    row("reused pointer", "vn", "mov.b64 A, x; ld.u32 a, [A]; mov.b64 A, y; st.u32 [A], a;");
    row("reused pointer, other order", "vn",
        "mov.b64 A, y; @q bra L; st.u32 [A], 0; L: mov.b64 A, x; @q bra M; ld.u32 a, [A]; M: ret;");
    row("reused value", "vn", "ld.u32 b, [x]; st.u32 [y], b; mov.u32 b, t;" + decide);
    row("guarded overwrite", "cn", "ld.u32 b, [x]; @q mov.u32 b, t;" + decide);
    row("same guard", "vn", "mov.b64 A, y; @q mov.b64 A, x; @q ld.u32 a, [A];");
    row("opposite guards", "vv",
        "setp.eq.u32 p|q, t, 0; mov.b64 A, y; @p mov.b64 A, x; @q ld.u32 a, [A];");
    row("skipped overwrite", "cn", "ld.u32 b, [x]; @q bra L; mov.u32 b, t; L:" + decide);
    row("back edge", "cn", "mov.u32 b, 1; L:" + decide + "ld.u32 b, [x]; bra L;");
    row("through a jump table", "cn",
        "T: .branchtargets L, M; ld.u32 b, [x]; brx.idx t, T; L: mov.u32 b, 0; M:" + decide);
    row("either pointer", "vv", "selp.b64 A, x, y, q; ld.u32 a, [A];");
    row("alignment", "vn", "and.b64 A, y, 15; add.u64 A, A, x; ld.u32 a, [A];");
    row("split pointer", "nv", "mov.b64 {a, b}, y; mov.b64 A, {a, b}; ld.u32 c, [A];");
    row("carry", "cn", get + "add.cc.u32 c, a, 1; addc.u32 b, 0, 0;" + decide);
    row("part of a vector", "cn",
        get + ".reg .v2 .b32 v; mov.b32 v.x, a; mov.b32 v.y, 0; mov.b32 b, v.x;" + decide);

    row("shared", "cn", get + "st.shared.u32 [s], a; mov.u32 c, s; ld.shared.u32 b, [c];" + decide);
    row("other shared", "vn", get + "st.shared.u32 [s], a; ld.shared.u32 b, [s2];" + decide);
    row("shared by number", "cn", get + "st.shared.u32 [s], a; ld.shared.u32 b, [t];" + decide);
    row("dynamic shared", "cn", get + "st.shared.u32 [d], a; ld.shared.u32 b, [e];" + decide,
        ".extern .shared .b32 d[]; .extern .shared .b32 e[];");
    row("spilled pointer", "nv",
        "st.local.u64 [frame], y; ld.local.u64 A, [frame]; ld.u32 a, [A];");
    row("stack", "cn", get + "alloca.u64 A, 8; st.local.u32 [A], a; ld.local.u32 b, [A];" + decide);
    row("other buffer", "cc", "ld.u32 b, [y];" + decide + get + "st.u32 [y], a;");
    row("async copy", "cn",
        "cp.async.ca.shared.global [s], [x], 4; ld.shared.u32 b, [s];" + decide);
    row("cache policy", "vn",
        "createpolicy.fractional.L2::evict_last.b64 A, 1.0;"
        "ld.global.L2::cache_hint.u32 a, [x], A; st.shared.u32 [s], a;");
    row("open operands", "cn", "multimem.ld_reduce.global.add.u32 a, [x];");

    row("shuffle", "cn", get + "shfl.sync.bfly.b32 b, a, 1, 31, -1;" + decide);
    row("shuffle's predicate", "vn",
        get + "shfl.sync.up.b32 b|p, a, 1, 0, -1; @p add.u32 a, a, b;");
    row("shuffle on another path", "cn",
        get + "@q bra L; shfl.sync.idx.b32 c, a, 1, 31, -1; ret;" +
            "L: shfl.sync.idx.b32 b, t, 1, 31, -1;" + decide);
    row("vote", "cn", get + "setp.eq.u32 p, a, 0; vote.sync.ballot.b32 b, p, -1;" + decide);
    row("barrier's count", "cn", get + "setp.eq.u32 p, a, 0; bar.red.popc.u32 b, 0, p;" + decide);

    const QString fetch =
        ".func (.param .b32 r) f(.param .b64 at) { .reg .b64 A; .reg .b32 a;"
        "ld.param.b64 A, [at]; ld.u32 a, [A]; st.param.b32 [r], a; ret; }";
    const QString pass = ".param .b64 in; .param .b32 out; st.param.b64 [in], x;";
    row("call", "cn", pass + "call (out), f, (in); ld.param.b32 b, [out];" + decide, fetch);
    row("harmless call", "vn", pass + "call (out), f, (in); ld.param.b32 b, [out]; st.u32 [y], b;",
        fetch);
    row("call in registers", "nc", "call (b), f, (y);" + decide,
        ".func (.reg .b32 r) f(.reg .b64 at) { ld.u32 r, [at]; ret; }");
    row("indirect call", "cn",
        pass + "P: .callprototype (.param .b32 _) _ (.param .b64 _); mov.u64 A, f;" +
            "call (out), A, (in), P; ld.param.b32 b, [out];" + decide,
        fetch);
    row("external call", "cn", pass + "call f, (in);", ".extern .func f(.param .b64 at);");

    row("variables", "nncvn",
        "atom.global.add.u32 b, [next], 1; red.global.add.u32 [sum], 1;" + decide,
        ".global .u32 next, sum, unused;");
    row("pointer in an initializer", "nncc", "ld.global.u64 A, [at]; ld.u32 b, [A];" + decide,
        ".global .u32 flag; .global .u64 at = generic(flag);");
    row("pointer left in a variable", "nvc",
        "ld.global.u64 A, [at]; ld.u32 b, [A]; st.global.u64 [at], y;", ".global .u64 at;");
  }
  void follows_values() {
    QFETCH(QString, letters);
    QFETCH(QString, body);
    QFETCH(QString, before);
    QCOMPARE(QString::fromStdString(letters_of(before.toStdString(), body.toStdString())), letters);
  }

  void stays_safe_past_its_bounds() {
    std::string arrays;
    std::string body = ".reg .b32 r<3000>;";
    for (int i = 0; i < 3000; ++i) {
      arrays += fmt::format(".shared .b32 m{};", i);
      body += fmt::format("mov.u32 r{0}, m{0}; @q bra L{0}; mov.u32 r{0}, m{0}; L{0}:\n", i);
    }
    body += "ld.global.u32 a, [x];";
    for (int i = 0; i < 3000; ++i) body += fmt::format("st.shared.u32 [r{}], a;\n", i);
    QCOMPARE(letters_of(arrays, body), "vn");
    for (const char* array : {"m0", "m1500", "m2999"}) {
      QCOMPARE(
          letters_of(arrays, body + fmt::format("ld.shared.u32 b, [{}]; nanosleep.u32 b;", array)),
          "cn");
    }
  }

  void knows_the_corpus_data() {
    QTest::addColumn<QString>("letters");
    for (const auto& [name, letters] :
         std::initializer_list<std::pair<const char*, const char*>>{{"bitonic-sort", "cn"},
                                                                    {"cp-async", "vn"},
                                                                    {"histogram", "cvvv"},
                                                                    {"layernorm", "vvvn"},
                                                                    {"mandelbrot", "n"},
                                                                    {"nbody", "vn"},
                                                                    {"reduce-shuffle", "vn"},
                                                                    {"scan", "vnn"},
                                                                    {"sgemm-tiled", "vvn"},
                                                                    {"sha256", "vn"},
                                                                    {"softmax", "vv"},
                                                                    {"spmv-csr", "ccvvn"},

                                                                    {"transpose", "vn"},
                                                                    {"triton-matmul", "vvn"},
                                                                    {"triton-softmax", "vn"},
                                                                    {"wmma", "vvv"}}) {
      QTest::newRow(name) << letters;
    }
  }
  void knows_the_corpus() {
    SKIP_WITHOUT_CORPUS();
    QFETCH(QString, letters);
    const Source source =
        read_source(*corpus("ptx") / QTest::currentDataTag() / "kernel.ptx").value();
    QCOMPARE(QString::fromStdString(letters_of(source, letters.size())), letters);
  }
};

QTEST_GUILESS_MAIN(DependenceTest)
#include "dependence_test.moc"
