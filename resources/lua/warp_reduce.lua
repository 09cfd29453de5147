-- Reduces a register across a warp, and leaves the result in every lane.
--
--   warp_reduce("add", r)         also "min", "max", and for integers "and", "or" and "xor"
--   warp_reduce("add", r, lanes)  over only the first `lanes` lanes
--   reduce_index, reduce_threads  this thread's index in its block, and the block's size
--
-- The register has 32 or 64 bits. Every thread of the warp must reach the call; the block need not
-- be a whole number of warps.

local is_bitwise = {
  add = false, min = false, max = false, ["and"] = true, ["or"] = true, xor = true,
}

local function width_of(value)
  local width = type(value) == "table" and value.type and value.type:match("^[bfsu](%d+)$")
  if width ~= "32" and width ~= "64" then error("a reduction needs a register of 32 or 64 bits", 0) end
  return width
end

local function shuffle(mode, destination, source, lane)
  if width_of(source) == "32" then
    op.shfl.sync[mode].b32(destination, source, lane, 31, -1)
    return
  end
  block("shuffle both halves", function()
    local low, high = temp.b32("low high")
    op.mov.b64(vec(low, high), source)
    shuffle(mode, low, low, lane)
    shuffle(mode, high, high, lane)
    op.mov.b64(destination, vec(low, high))
  end)
end

local function warp_reduce(operation, value, lanes)
  if is_bitwise[operation] == nil then
    error("a reduction is add, min, max, and, or or xor, not " .. tostring(operation), 0)
  end
  local width = width_of(value)
  local combine = op[operation][is_bitwise[operation] and "b" .. width or value.type]
  block(operation .. " across the warp", function()
    local other, left, present = temp[value.type]("other"), temp.s32("left"), temp.pred("present")
    comment("The number of lanes from this one to the last that takes part.")
    if lanes then
      op.mov.s32(left, "%laneid")
      op.sub.s32(left, lanes, left)
    else
      op.sub.s32(left, reduce_threads, reduce_index)
    end
    -- Lane 0 ends with the result, and depends on no lane that has read past the warp's end.
    for _, distance in ipairs { 16, 8, 4, 2, 1 } do
      shuffle("down", other, value, distance)
      op.setp.gt.s32(present, left, distance)
      combine(value, value, other, { ifp = present })
    end
    shuffle("idx", value, value, 0)
  end)
end

local reduction = fragment {
  name = "warp_reduce",
  inject = { warp_reduce = warp_reduce },
  entry_setup = function()
    reg.u32("reduce_index reduce_threads")
    block("this thread's place in its block", function()
      local size, digit = temp.u32("size digit")
      op.mov.u32(reduce_index, "%tid.z")
      op.mov.u32(reduce_threads, "%ntid.z")
      for _, axis in ipairs { "y", "x" } do
        op.mov.u32(size, "%ntid." .. axis)
        op.mov.u32(digit, "%tid." .. axis)
        op.mad.lo.u32(reduce_index, reduce_index, size, digit)
        op.mul.lo.u32(reduce_threads, reduce_threads, size)
      end
    end)
  end,
}

-- Two whole warps and one of 11 lanes.
local threads = 75

local function test_reduction(operation, type_name, input, fold)
  return test {
    name = "warp_" .. operation .. "_" .. type_name,
    params = { { "u64", "p_values" } },
    body = function()
      local at, value = temp.u64("at"), temp[type_name]("value")
      op.ld.param.u64(at, addr(p_values))
      op.mad.wide.u32(at, reduce_index, width_of(value) // 8, at)
      op.ld[type_name](value, addr(at))
      warp_reduce(operation, value)
      op.st[type_name](addr(at), value)
    end,
    call = function(device)
      local inputs, wanted = {}, {}
      for i = 1, threads do
        local warp = (i - 1) // 32
        inputs[i] = input(i)
        wanted[warp] = wanted[warp] and fold(wanted[warp], inputs[i]) or inputs[i]
      end
      local values = device.alloc(type_name, inputs)
      device.launch { block = { 25, 3 }, args = { values } }
      for i, got in ipairs(device.read(values)) do
        if got ~= wanted[(i - 1) // 32] then return false end
      end
      return true
    end,
  }
end

local function add(a, b) return a + b end

reduction.tests = {
  test_reduction("add", "u32", function(i) return i * i end, add),
  test_reduction("min", "s32", function(i) return i * 37 % 101 - 20 end, math.min),
  test_reduction("add", "f64", function(i) return i + 2 ^ -30 end, add),
  test_reduction("xor", "u64", function(i) return i << 33 | i end, function(a, b) return a ~ b end),
}

return reduction
