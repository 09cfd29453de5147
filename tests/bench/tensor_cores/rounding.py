"""rounding.py WATTLAB FOLDER: compares `cpu` with dot products that were measured on real GPUs.

FOLDER is model_validation/ of github.com/north-numerical-computing/MATLAB-tensor-core.
"""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint32]

TARGETS = {
    "V100": "sm_70",
    "A100": "sm_80",
    "A2": "sm_86",
    "Ada": "sm_89",
    "L40S": "sm_89",
    "H100": "sm_90a",
    "H200": "sm_90a",
    "B200": "sm_100",
}
DEPTHS = {"f16": 16, "bf16": 16, "tf32": 8, "e4m3": 32, "e5m2": 32}

# A block makes one product, in which all rows of A are alike, and all columns of B. So every
# element of D is the dot product. A has 8 words, B the next 8, and C one more.
KERNEL = """.version 8.7
.target {target}
.address_size 64
.entry dot(.param .u64 operands, .param .u64 d) {{
  .shared .align 128 .b8 tile[256];
  .reg .b32 %t, %i, %a<8>, %b<8>, %c, %d<8>;
  .reg .b64 %all, %own, %at;
  mov.u32 %t, %tid.x; mov.u32 %i, %ctaid.x;
  ld.param.u64 %at, [d]; mad.wide.u32 %at, %i, 4, %at;
  ld.param.u64 %all, [operands]; mad.wide.u32 %all, %i, 96, %all;
  and.b32 %i, %t, 3; mad.wide.u32 %own, %i, 4, %all;
  ld.global.b32 %a0, [%own]; ld.global.b32 %a1, [%own+16];
  ld.global.b32 %b0, [%own+32]; ld.global.b32 %b1, [%own+48];
  ld.global.b32 %c, [%all+64];
  {product}
  st.global.b32 [%at], %d0;
}}
"""


@dataclass(frozen=True)
class Measurements:
    gpu: str
    factor: str
    result: str
    operands: Words
    measured: Words

    def instructions(self) -> list[str]:
        is_hopper = TARGETS[self.gpu] == "sm_90a"
        if DEPTHS[self.factor] == 32:
            return ["wgmma" if is_hopper and self.result == "f32" else "mma"]
        return ["wmma"] + ["mma"] * (self.gpu != "V100") + ["wgmma"] * is_hopper


def read_floats(path: Path, base: int) -> NDArray[np.float32]:
    rows = [[int(word, base) for word in line.split()] for line in path.read_text().splitlines()]
    return np.array([row for row in rows if row], np.uint32).view(np.float32)


def encode(values: NDArray[np.float32], kind: str) -> Words:
    """Gives 32 bytes for each row. The values are exact in that type."""
    values = np.pad(values, ((0, 0), (0, DEPTHS[kind] - values.shape[1])))
    if kind == "tf32":
        return values.view(np.uint32)
    if kind == "bf16":
        return (values.view(np.uint32) >> 16).astype(np.uint16).view(np.uint32)
    if kind == "f16":
        return values.astype(np.float16).view(np.uint32)
    if kind == "e5m2":
        return (values.astype(np.float16).view(np.uint16) >> 8).astype(np.uint8).view(np.uint32)
    halves = (values / 256).astype(np.float16).view(np.uint16)
    return (halves >> 8 & 0x80 | halves >> 7 & 0x7F).astype(np.uint8).view(np.uint32)


def as_sums(values: NDArray[np.float32], kind: str) -> Words:
    if kind == "f32":
        return values.view(np.uint32)
    return values.astype(np.float16).view(np.uint16).astype(np.uint32) * np.uint32(0x10001)


def read_measurements(path: Path) -> Measurements:
    gpu = path.parent.parent.name
    factor = path.parent.name.lower().replace("fp", "f")
    result = path.stem[-4:].replace("fp", "f")
    a, b, c = (next(path.parent.glob(f"{name}_*")) for name in "abc")
    sums = as_sums(read_floats(c, 2), result)
    if TARGETS[gpu] == "sm_90a" and DEPTHS[factor] == 32 and result == "f32":
        # Validate_TC_models.m says that these were measured by wgmma, with no C.
        sums = np.zeros_like(sums)
    factors = [encode(read_floats(one, 16), factor) for one in (a, b)]
    operands = np.hstack([*factors, np.tile(sums, 8)])
    return Measurements(gpu, factor, result, operands, as_sums(read_floats(path, 2), result)[:, 0])


def registers(name: str, count: int) -> str:
    return "{" + ", ".join(name.format(i) for i in range(count)) + "}"


def product_by(instruction: str, factor: str, result: str) -> str:
    k = DEPTHS[factor]
    count = (4 if result == "f32" else 2) * (2 if instruction == "wmma" else 1)
    c, d = registers("%c", count), registers("%d{}", count)
    a = "{%a0, %a0, %a1, %a1}"
    types = f"{result}.{factor}.{factor}"
    if instruction == "mma":
        return f"mma.sync.aligned.m16n8k{k}.row.col.{types}.{result} {d}, {a}, {{%b0, %b1}}, {c};"
    if instruction == "wmma":
        a, b = (registers(name, 8 if factor == "f16" else 4) for name in ("%a{}", "%b{}"))
        return f"""wmma.load.a.sync.aligned.row.m16n16k{k}.{factor} {a}, [%all], 0;
            wmma.load.b.sync.aligned.col.m16n16k{k}.{factor} {b}, [%all+32], 0;
            wmma.mma.sync.aligned.row.col.m16n16k{k}.{result if factor == "f16" else types}.{result}
                {d}, {a}, {b}, {c};"""
    return f"""mov.u32 %i, tile; and.b32 %t, %t, 31; mad.lo.u32 %i, %t, 4, %i;
        st.shared.b32 [%i], %b0; st.shared.b32 [%i+128], %b1; fence.proxy.async; bar.sync 0;
        {" ".join(f"mov.b32 %d{i}, %c;" for i in range(count))} wgmma.fence.sync.aligned;
        wgmma.mma_async.sync.aligned.m64n8k{k}.{types} {d}, {a}, 0x80000, 1, 1, 1
            {", 0" if k == 16 else ""};
        wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"""


def count_equal(wattlab: str, data: Measurements, instruction: str) -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        product = product_by(instruction, data.factor, data.result)
        (folder / "k.ptx").write_text(KERNEL.format(target=TARGETS[data.gpu], product=product))
        np.save(folder / "in.npy", data.operands)
        (folder / "k.toml").write_text(f"""source = "k.ptx"
            grid = [{len(data.measured)}]
            block = [{128 if instruction == "wgmma" else 32}]
            arg = [{{ name = "operands", file = "in.npy" }},
                   {{ name = "d", type = "u32", shape = [{len(data.measured)}] }}]""")
        command = [wattlab, "run", str(folder / "k.toml"), "--device", "cpu", "--once"]
        subprocess.run(
            [*command, "--no-sanitize", "--save", name], check=True, stdout=subprocess.PIPE
        )
        return int(np.sum(np.load(folder / "d.npy") == data.measured))


def main() -> int:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    wrong = total = 0
    for gpu in TARGETS:
        for path in sorted(Path(sys.argv[2], gpu).glob("*/d_*.txt")):
            data = read_measurements(path)
            total += len(data.measured)
            for instruction in data.instructions():
                equal = count_equal(sys.argv[1], data, instruction)
                wrong += len(data.measured) - equal
                print(
                    f"{gpu:5} {data.factor:4} into {data.result} by {instruction:5} "
                    f"{equal} of {len(data.measured)}"
                )
    print(f"{total} measured dot products, {wrong} results with other bits")
    return 1 if wrong or not total else 0


if __name__ == "__main__":
    sys.exit(main())
