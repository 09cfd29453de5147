-- A multiply-with-carry generator for each thread, with a period near 2^63.
--
--   mwc_next_u32(r)     32 random bits
--   mwc_next_f32(r)     uniform in [0, 1)
--   mwc_next_signed(r)  uniform in [-1, 1)
--
-- The numbers depend on `params.seed` and the thread's index alone, so every launch repeats them.

local multiplier = 4294883355

-- A thread's first state is a hash (SplitMix64) of the seed and its index.
local increment = 0x9E3779B97F4A7C15
local rounds = { { 30, 0xBF58476D1CE4E5B9 }, { 27, 0x94D049BB133111EB }, { 31 } }

local function hash(z)
  for _, round in ipairs(rounds) do
    z = (z ~ (z >> round[1])) * (round[2] or 1)
  end
  return z
end

local function seed()
  return hash(math.tointeger(params.seed or 1) or error("params.seed must be a whole number", 0))
end

local seed_cell, state, carry

local function next_u32(result)
  block("next random bits", function()
    local wide = temp.u64("wide")
    op.cvt.u64.u32(wide, carry)
    op.mad.wide.u32(wide, state, multiplier, wide)
    op.mov.b64(vec(state, carry), wide)
    op.xor.b32(result, state, carry)
  end)
end

-- The top 24 bits, which a float holds exactly.
local function next_float(result, integer_type, scale)
  block("next random float", function()
    local bits = temp[integer_type]("bits")
    next_u32(bits)
    op.shr[integer_type](bits, bits, 8)
    op.cvt.rn.f32[integer_type](result, bits)
    op.mul.f32(result, result, scale)
  end)
end

local mwc = fragment {
  name = "mwc",
  inject = {
    mwc_next_u32 = next_u32,
    mwc_next_f32 = function(result) next_float(result, "u32", 2 ^ -24) end,
    mwc_next_signed = function(result) next_float(result, "s32", 2 ^ -23) end,
  },
  module_setup = function() seed_cell = mem.global.u64("mwc_seed") end,
  device_init = function(device) device.write(seed_cell, seed()) end,
  entry_setup = function()
    state, carry = temp.u32("mwc_state mwc_carry")
    block("seed this thread's generator", function()
      local z, t = temp.u64("z t")
      get_gtid(t)
      op.ld.global.u64(z, addr(seed_cell))
      op.mad.lo.u64(z, t, increment, z)
      for _, round in ipairs(rounds) do
        op.shr.u64(t, z, round[1])
        op.xor.b64(z, z, t)
        if round[2] then op.mul.lo.u64(z, z, round[2]) end
      end
      op.mov.b64(vec(state, carry), z)
      comment("The carry must be above 0 and below the multiplier.")
      op.shr.u32(carry, carry, 1)
      op.add.u32(carry, carry, 1)
    end)
  end,
}

local threads, draws = 256, 16

-- Each thread stores `draws` numbers, and `check` is given them all.
local function test_draws(name, type_name, draw, check)
  return test {
    name = name,
    params = { { "u64", "p_out" } },
    body = function()
      local i, at, value = temp.u32("i"), temp.u64("at"), temp[type_name]("value")
      get_gtid(i)
      op.ld.param.u64(at, addr(p_out))
      op.mad.wide.u32(at, i, 4 * draws, at)
      for k = 0, draws - 1 do
        draw(value)
        op.st[type_name](addr(at, 4 * k), value)
      end
    end,
    call = function(device)
      local out = device.alloc(type_name, threads * draws)
      device.launch { grid = threads // 64, block = 64, args = { out } }
      return check(device.read(out))
    end,
  }
end

local function matches_the_host(values)
  for thread = 0, threads - 1 do
    local z = hash(seed() + thread * increment)
    local x, c = z & 0xFFFFFFFF, (z >> 33) + 1
    for k = 1, draws do
      local wide = x * multiplier + c
      x, c = wide & 0xFFFFFFFF, wide >> 32
      if values[thread * draws + k] ~= x ~ c then return false end
    end
  end
  return true
end

-- In range, and as even over 16 bins as chance leaves it 99,999 times in 100,000.
local function is_uniform(low, high)
  return function(values)
    local bins, expected, chi_square = {}, #values / 16, 0
    for _, value in ipairs(values) do
      if value < low or value >= high then return false end
      local bin = math.floor((value - low) / (high - low) * 16)
      bins[bin] = (bins[bin] or 0) + 1
    end
    for bin = 0, 15 do
      chi_square = chi_square + ((bins[bin] or 0) - expected) ^ 2 / expected
    end
    return chi_square < 51
  end
end

mwc.tests = {
  test_draws("mwc_matches_the_host", "u32", next_u32, matches_the_host),
  test_draws("mwc_floats_are_uniform", "f32", mwc.inject.mwc_next_f32, is_uniform(0, 1)),
  test_draws("mwc_signed_floats_are_uniform", "f32", mwc.inject.mwc_next_signed, is_uniform(-1, 1)),
}

return mwc
