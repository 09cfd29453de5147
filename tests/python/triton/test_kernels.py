"""What real kernels are made of, for both generations of tensor cores."""

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

import wattlab

pytestmark = pytest.mark.parametrize("arch", ["sm_80", "sm_90"])

RANDOM = np.random.default_rng(2)


@triton.jit
def standardize(x, out, stride, columns, BLOCK: tl.constexpr, epsilon=0.25):
    i = tl.arange(0, BLOCK)
    row = tl.load(x + tl.program_id(0) * stride + i, mask=i < columns, other=0)
    centred = tl.where(i < columns, row - tl.sum(row) / columns, 0)
    scale = tl.rsqrt(tl.sum(centred * centred) / columns + epsilon)
    tl.store(out + tl.program_id(0) * columns + i, centred * scale, mask=i < columns)


def test_reductions_over_a_slice_with_a_default_argument(arch):
    x = RANDOM.standard_normal((5, 400), dtype=np.float32)[:, :300]
    args = {"x": x, "out": np.zeros_like(x), "stride": 400, "columns": 300, "BLOCK": 512}
    want = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 0.25)
    run = wattlab.run(standardize, grid=5, args=args, expect={"out": want}, arch=arch, device="cpu")
    assert run.verdict == "matches, sanitized"
    assert np.array_equal(run.outputs["x"], x)


@triton.jit
def attend(q, k, v, out, keys, k_stride_key, k_stride_width, WIDTH: tl.constexpr):
    rows, width = tl.arange(0, 64)[:, None], tl.arange(0, WIDTH)[None, :]
    query = tl.load(q + rows * WIDTH + width)
    total, weight = tl.zeros((64, WIDTH), tl.float32), tl.zeros((64,), tl.float32)
    for start in range(0, keys, 64):
        key = tl.load(k + (start + rows) * k_stride_key + width * k_stride_width)
        scores = tl.exp(tl.dot(query, key.T))
        weight += tl.sum(scores, 1)
        total = tl.dot(scores.to(tl.float16), tl.load(v + (start + rows) * WIDTH + width), total)
    tl.store(out + rows * WIDTH + width, total / weight[:, None])


def test_a_pipelined_loop_of_products_with_a_transposed_input(arch):
    q, k, v = (RANDOM.random((rows, 32)).astype(np.float16) / 2 for rows in (64, 192, 192))
    scores = np.exp(q.astype(float) @ k.astype(float).T)
    args = {"q": q, "k": np.asfortranarray(k), "v": v, "out": np.zeros_like(q), "keys": 192}
    args.update(k_stride_key=1, k_stride_width=192, WIDTH=32)
    expect = {"out": scores @ v / scores.sum(1, keepdims=True)}
    assert wattlab.run(attend, grid=1, args=args, expect=expect, arch=arch, device="cpu").ok


def set_blocks(arguments):
    arguments["source"].block_shape = [arguments["ROWS"], 32]


@triton.autotune([triton.Config({"ROWS": 16}, pre_hook=set_blocks)], [])
@triton.jit
def add_rows(source, target, ROWS: tl.constexpr):
    row = tl.program_id(0) * ROWS
    target.store([row, 0], source.load([row, 0]) + source.shape[0])


class Tensor(np.ndarray):
    """As much of a PyTorch tensor as a descriptor asks for."""

    def data_ptr(self):
        return 0


def test_descriptors_made_on_the_host(arch):
    x = RANDOM.random((2, 20, 32), dtype=np.float32)
    source, target = (one.view(Tensor) for one in (x, np.zeros_like(x)))
    args = {
        "source": TensorDescriptor(source, [40, 32], [32, 1], [1, 1]),
        "target": TensorDescriptor(target, [40, 32], [32, 1], [16, 32]),
    }
    run = wattlab.run(
        add_rows, grid=3, args=args, expect={"target": x + 40}, arch=arch, device="cpu"
    )
    assert run.ok
    assert np.array_equal(run.outputs["target"], x + 40)
