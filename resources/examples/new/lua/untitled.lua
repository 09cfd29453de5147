-- y[i] = 2 * x[i]. The fragment grid_stride shares the elements out among the threads.
return entry {
  name = "my_kernel",
  params = { { "u32", "n" }, { "u64", "x" }, { "u64", "y" } },
  deps = { require("grid_stride") },
  body = function()
    reg.u32("i count")
    reg.u64("from to at")
    reg.f32("value")
    op.ld.param.u32(count, addr(n))
    op.ld.param.u64(from, addr(x))
    op.ld.param.u64(to, addr(y))

    grid_stride(i, count, function()
      op.mad.wide.u32(at, i, 4, from)
      op.ld.global.f32(value, addr(at))
      op.mul.f32(value, value, 2.0)
      op.mad.wide.u32(at, i, 4, to)
      op.st.global.f32(addr(at), value)
    end)
  end,
}
