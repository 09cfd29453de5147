#!/usr/bin/env python3
"""Compiles every source file for arm64 macOS 14 and links `wattlab` for it, on Linux.

The commands are those of build/, which must be built with tests. Zig supplies macOS's C headers
and libSystem. libc++ and fmt are the versions that Homebrew has; other headers are this system's.
ccache remembers each clean result by content. Arguments go to Ninja.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
OUTPUT = BUILD / "macos"

# What the link may leave open: Homebrew's libraries, of which only the headers are here.
HOMEBREW_SYMBOL = re.compile(
    r"(?!.*wattlab::).*\b(fmt|toml|google::protobuf)::|_?(luaL?_|luaopen_|sqlite3_|inflate|crc32_z)"
)
# Objects that are built along with `wattlab` on Linux, but are no part of it on macOS.
NOT_LINKED = re.compile(r"/(pch_\w+|wattlab_standalone|wattlab_module_\w+)\.dir/")
LINUX_ONLY = {
    # CMake leaves it out there.
    ROOT / "tests/bench/monitor/cost_bench.cpp",
    # Debian's OpenBLAS headers are configured for Linux.
    ROOT / "tests/bench/mlir/bench.cpp",
    ROOT / "tests/bench/wgmma/wgmma_bench.cpp",
}


def output_of(*command: object) -> list[str]:
    return subprocess.check_output([str(word) for word in command], text=True).splitlines()


def write(path: Path, text: str) -> None:
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def target_flags(tools: Path) -> list[str]:
    first = OUTPUT / "include"
    # /usr/include is searched last, for the libraries. Linux's own headers include one of these.
    for header in ("features.h", "linux/types.h"):
        write(first / header, "#error macOS does not have the header that includes this one\n")
    # Debian keeps these beside Linux's own headers.
    apart = [
        *Path("/usr/include").glob("*-gnu/lua*.h"),
        *Path("/usr/include").glob("*-gnu/openssl"),
    ]
    for link in (tools / "include/fmt", *apart):
        (first / link.name).unlink(missing_ok=True)
        (first / link.name).symlink_to(link)
    (clang,) = output_of("clang++-22", "-print-resource-dir")
    return [
        "--target=arm64-apple-macos14",
        "-nostdinc",
        f"-isystem{tools}/include/c++/v1",
        f"-isystem{first}",
        f"-isystem{clang}/include",
        f"-isystem{tools}/lib/zig/libc/include/any-macos-any",
        "-idirafter/usr/include",
        "-DQT_NO_OPENGL",
        "-O0",
        "-g0",
    ]


def is_for_macos(source: Path) -> bool:
    is_ours = source.is_relative_to(ROOT) and not source.is_relative_to(BUILD)
    return is_ours and source not in LINUX_ONLY


def compile_steps(linked: set[str], flags: list[str]) -> Iterator[str]:
    """Ninja's statements. What is not linked gets only a check of its syntax."""
    checked = set()
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        *words, _, output, _, source = shlex.split(entry["command"])
        needs = [word.replace(str(BUILD), str(OUTPUT)) for word in words if word.endswith(".pch")]
        words = [needs[0] if word.endswith(".pch") else word for word in words] + flags
        if output in linked or output.endswith(".pch"):
            rule = "compile"
        elif source in checked or not is_for_macos(Path(source)):
            continue
        else:
            rule = "check"
        checked.add(source)
        inputs = " ".join([escaped(source), "|", *map(escaped, needs)])
        yield f"build {escaped(OUTPUT / output)}: {rule} {inputs}"
        yield f"  words = {shlex.join(words).replace('$', '$$')}"


def escaped(path: object) -> str:
    return re.sub(r"[$ :]", r"$\g<0>", str(path))


def write_ninja_file(tools: Path) -> None:
    inputs = output_of("ninja", "-C", BUILD, "-t", "inputs", "bin/wattlab")
    linked = {name for name in inputs if name.endswith(".o") and not NOT_LINKED.search(name)}
    linked.add("app/CMakeFiles/wattlab_thread_stacks.dir/thread_stacks.cpp.o")
    ccache = "CCACHE_DEPEND=1 CCACHE_SLOPPINESS=pch_defines,time_macros ccache"
    lines = [
        "rule compile",
        f"  command = {ccache} $words -MD -MF $out.d -o $out -c $in",
        "  description = $in",
        "  depfile = $out.d",
        "  deps = gcc",
        "rule check",
        f"  command = {ccache} $words -MD -MF $out.d -MT $out -fsyntax-only $in && touch $out",
        "  description = $in",
        "  depfile = $out.d",
        "  deps = gcc",
        "rule link",
        "  command = zig c++ -target aarch64-macos.14.0 -Wl,-undefined,dynamic_lookup $in -o $out",
        "  description = $out",
        *compile_steps(linked, target_flags(tools)),
        f"build wattlab: link {' '.join(escaped(OUTPUT / name) for name in sorted(linked))}",
    ]
    write(OUTPUT / "build.ninja", "\n".join(lines) + "\n")


def unresolved_symbols(program: Path) -> list[str]:
    """Those that the linker found in no library, and that are not Homebrew's either."""
    bindings = output_of("llvm-objdump-22", "--macho", "--bind", "--lazy-bind", program)
    names = sorted({line.split()[-1] for line in bindings if " flat-namespace " in line})
    if not names:
        sys.exit(f"macos: cannot tell which symbols {program} leaves open")
    spelled = output_of("llvm-cxxfilt-22", "--strip-underscore", *names)
    return [name for name in spelled if not HOMEBREW_SYMBOL.match(name)]


def main() -> None:
    zig = shutil.which("zig")
    if zig is None:
        sys.exit("macos: first run `packaging/install macos` and source packaging/environment.sh")
    write_ninja_file(Path(zig).parent.parent)
    jobs = str(len(os.sched_getaffinity(0)))
    if subprocess.call(["ninja", "-C", OUTPUT, "-j", jobs, "-k", "0", *sys.argv[1:]]) != 0:
        sys.exit(1)
    if missing := unresolved_symbols(OUTPUT / "wattlab"):
        sys.exit("macos: wattlab does not link, for want of\n  " + "\n  ".join(missing))
    print("macos: every file compiles, and wattlab links")


if __name__ == "__main__":
    main()
