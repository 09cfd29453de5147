-- A loop that covers n items with a grid of any size.
--
--   grid_stride(i, n, function() … end)
--
-- The body runs once for each i from 0 to n - 1, somewhere in the grid. `i` is a register of 32 or
-- 64 bits, which the body must not change; `n` is a register of that width, or a number.

local function grid_stride(index, count, body)
  if type(body) ~= "function" then error("write grid_stride(i, n, function() … end)", 0) end
  block("grid-stride loop", function()
    get_gtid(index)
    local unsigned = "u" .. index.type:sub(2)
    local stride, left = temp[unsigned]("stride left")
    local size, more = temp.u32("size"), temp.pred("more")
    op.mov[unsigned](stride, 1)
    for _, special in ipairs { "ntid.x", "ntid.y", "ntid.z", "nctaid.x", "nctaid.y", "nctaid.z" } do
      local factor = unsigned == "u32" and left or size
      op.mov.u32(factor, "%" .. special)
      if factor == size then op.cvt.u64.u32(left, size) end
      op.mul.lo[unsigned](stride, stride, left)
    end
    op.setp.lt[unsigned](more, index, count)
    op.bra("grid_stride_end", { ifnotp = more })

    label("grid_stride_next")
    block("for each item", body)
    comment("Comparing what is left cannot overflow, as comparing the next index could.")
    op.sub[unsigned](left, count, index)
    op.setp.gt[unsigned](more, left, stride)
    op.add[unsigned](index, index, stride)
    op.bra("grid_stride_next", { ifp = more })
    label("grid_stride_end")
  end)
end

local function test_visits(type_name)
  return test {
    name = "grid_stride_visits_each_" .. type_name .. "_once",
    params = { { "u64", "p_visits" }, { type_name, "p_count" } },
    body = function()
      local i, n = temp[type_name]("i n")
      local base, at = temp.u64("base at")
      op.ld.param.u64(base, addr(p_visits))
      op.ld.param[type_name](n, addr(p_count))
      grid_stride(i, n, function()
        op.mad[type_name == "u32" and "wide" or "lo"][type_name](at, i, 4, base)
        op.red.add.u32(addr(at), 1)
      end)
    end,
    call = function(device)
      for _, count in ipairs { 0, 5, 96, 1000 } do
        local visits = device.alloc("u32", 1200)
        device.launch { grid = { 3, 2 }, block = { 8, 2 }, args = { visits, count } }
        for i, times in ipairs(device.read(visits)) do
          if times ~= (i <= count and 1 or 0) then return false end
        end
      end
      return true
    end,
  }
end

return fragment {
  name = "grid_stride",
  inject = { grid_stride = grid_stride },
  tests = { test_visits("u32"), test_visits("u64") },
}
