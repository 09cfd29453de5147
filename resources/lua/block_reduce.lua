-- Reduces a register across a block, and leaves the result in every thread.
--
--   block_reduce("add", r)  with the operations and types of warp_reduce
--
-- It holds two barriers, so every thread of the block must reach the call.

local cells

-- A cell of 8 bytes for each warp's result, and one for the block's.
local total = 32 * 8

local function block_reduce(operation, value)
  block(tostring(operation) .. " across the block", function()
    warp_reduce(operation, value)
    local load, store = op.ld.shared[value.type], op.st.shared[value.type]
    local lane, warp, warps, base, at = temp.u32("lane warp warps base at")
    local chosen = temp.pred("chosen")
    op.and_.b32(lane, reduce_index, 31)
    op.shr.u32(warp, reduce_index, 5)
    op.mov.u32(base, cells)
    op.mad.lo.u32(at, warp, 8, base)
    op.setp.eq.u32(chosen, lane, 0)
    store(addr(at), value, { ifp = chosen })
    op.bar.sync(0)

    comment("The first warp reduces the results of all the warps.")
    op.setp.eq.u32(chosen, warp, 0)
    op.bra("block_reduce_wait", { ifnotp = chosen })
    op.add.u32(warps, reduce_threads, 31)
    op.shr.u32(warps, warps, 5)
    op.mad.lo.u32(at, lane, 8, base)
    op.setp.lt.u32(chosen, lane, warps)
    load(value, addr(at), { ifp = chosen })
    warp_reduce(operation, value, warps)
    op.setp.eq.u32(chosen, lane, 0)
    store(addr(cells, total), value, { ifp = chosen })
    label("block_reduce_wait")
    op.bar.sync(0)
    load(value, addr(cells, total))
  end)
end

local reduction = fragment {
  name = "block_reduce",
  deps = { require("warp_reduce") },
  inject = { block_reduce = block_reduce },
  module_setup = function() cells = mem.shared.b64("block_reduce_cells", 33) end,
}

reduction.tests = {
  -- Two reductions in a row share the cells.
  test {
    name = "block_sum_and_maximum",
    params = { { "u64", "p_out" } },
    body = function()
      local i, sum = temp.u32("i sum")
      local largest, at = temp.f32("largest"), temp.u64("at")
      get_gtid(i)
      op.mov.u32(sum, i)
      op.cvt.rn.f32.u32(largest, i)
      block_reduce("add", sum)
      block_reduce("max", largest)
      op.ld.param.u64(at, addr(p_out))
      op.mad.wide.u32(at, i, 8, at)
      op.cvt.rzi.u32.f32(i, largest)
      op.st.v2.u32(addr(at), vec(sum, i))
    end,
    call = function(device)
      for _, size in ipairs { 1, 20, 32, 33, 200, 1024 } do
        local out = device.alloc("u32", 2 * 3 * size)
        device.launch { grid = 3, block = size, args = { out } }
        local got = device.read(out)
        for i = 0, 3 * size - 1 do
          local first = i - i % size
          local last = first + size - 1
          if got[2 * i + 1] ~= (first + last) * size // 2 or got[2 * i + 2] ~= last then
            print("thread", i, "is wrong in blocks of", size)
            return false
          end
        end
      end
      return true
    end,
  },
}

return reduction
