-- Adds up the squares of 1 to n. The fragments bring the loop and the reduction.
local controls = stream("ctl")

return entry {
  name = "sum_of_squares",
  params = { { "u64", "p_controls" }, { "u64", "p_total" } },
  deps = { controls, require("grid_stride"), require("block_reduce") },
  body = function()
    reg.u32("i n")
    reg.u64("at sum")
    reg.pred("first")
    op.ld.param.u64(at, addr(p_controls))
    ctl_get(at, n, "params.n")

    op.mov.u64(sum, 0)
    grid_stride(i, n, function()
      reg.u32("k")
      op.add.u32(k, i, 1)
      op.mad.wide.u32(sum, k, k, sum)
    end)
    block_reduce("add", sum)

    op.setp.eq.u32(first, reduce_index, 0)
    op.ld.param.u64(at, addr(p_total))
    op.red.add.u64(addr(at), sum, { ifp = first })
  end,
}
