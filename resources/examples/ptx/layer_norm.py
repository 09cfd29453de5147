import triton
import triton.language as tl


@triton.jit
def layer_norm(x, y, columns, BLOCK: tl.constexpr):
    """Each program gives one row a mean of 0 and a variance of 1."""
    column = tl.arange(0, BLOCK)
    inside = column < columns
    at = tl.program_id(0) * columns + column

    row = tl.load(x + at, mask=inside, other=0.0)
    centred = tl.where(inside, row - tl.sum(row) / columns, 0.0)
    variance = tl.sum(centred * centred) / columns
    tl.store(y + at, centred * tl.rsqrt(variance + 1e-5), mask=inside)
