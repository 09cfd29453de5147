-- A fractal flame. Each walker hops about under transforms picked at random (the
-- chaos game), and adds its colour to the pixel on which it lands.
-- Change a number below and press Run.
local view = stream("view")
local xf = stream("xf")

-- A transform scales, turns (in degrees) and shifts a point, then mixes variations
-- of it. It is picked with its odds, and pulls the walker's colour towards its own.
local transforms = {
  { odds = 16, scale = 0.7, turn = 190, shift = { -0.26, 0.15 },
    julian = 0.9, roots = 2, colour = { 0.1, 0.45, 1.0 }, pull = 0.28 },
  { odds = 2, julian = 0.3, roots = 5, colour = { 1.0, 0.1, 0.45 }, pull = 0.7 },
  { odds = 1, julian = 0.6, roots = 25, colour = { 0.1, 1.0, 0.7 }, pull = 0.7 },
  { odds = 0.7, orb = 0.14, colour = { 1.0, 0.55, 0.0 }, pull = 0.95 },
}

-- The stream holds a record for each transform. Its expressions see it as `t`.
xf.records = {}
local defaults = { __index = { scale = 1, turn = 0, shift = { 0, 0 }, roots = 1 } }
for k, transform in ipairs(transforms) do
  xf.records[k] = { t = setmetatable(transform, defaults) }
end

-- The share of all the odds that transforms 1 to k have.
function odds_up_to(k)
  local some, all = 0, 0
  for j, transform in ipairs(transforms) do
    all = all + transform.odds
    if j <= k then some = all end
  end
  return some / all
end

-- PTX has no arctangent. This polynomial is within 0.00001 of it.
local terms = { 0.0526533, -0.1164329, 0.1935435, -0.3326235, 0.9999773 }

local function angle_of(angle, across, up)
  block("arctangent", function()
    local ax, ay, ratio, square = temp.f32("ax ay ratio square")
    local mirror = temp.pred("mirror")
    op.abs.f32(ax, across)
    op.abs.f32(ay, up)
    op.min.f32(ratio, ax, ay)
    op.max.f32(square, ax, ay)
    op.div.approx.f32(ratio, ratio, square)
    op.mul.f32(square, ratio, ratio)
    op.mov.f32(angle, -0.0117212)
    for _, term in ipairs(terms) do op.fma.rn.f32(angle, angle, square, term) end
    op.mul.f32(angle, angle, ratio)
    op.setp.gt.f32(mirror, ay, ax)
    op.sub.f32(angle, math.pi / 2, angle, { ifp = mirror })
    op.setp.lt.f32(mirror, across, 0)
    op.sub.f32(angle, math.pi, angle, { ifp = mirror })
    op.copysign.f32(angle, up, angle)
  end)
end

local function from_polar(radius, angle)
  op.cos.approx.f32(vx, angle)
  op.sin.approx.f32(vy, angle)
  op.mul.f32(vx, vx, radius)
  op.mul.f32(vy, vy, radius)
end

-- Each variation bends (tx, ty), whose squared length is r2, into (vx, vy).
local variations = {
  linear = function()
    op.mov.f32(vx, tx)
    op.mov.f32(vy, ty)
  end,
  -- One of the point's complex roots, turned inside out.
  julian = function()
    reg.f32("roots per_root angle radius branch")
    xf_get_v2(record, roots, "t.roots", per_root, "1 / t.roots")
    angle_of(angle, tx, ty)
    mwc_next_f32(branch)
    op.mul.f32(branch, branch, roots)
    op.cvt.rmi.f32.f32(branch, branch)
    op.fma.rn.f32(angle, branch, 2 * math.pi, angle)
    op.mul.f32(angle, angle, per_root)
    op.lg2.approx.f32(radius, r2)
    op.mul.f32(radius, radius, per_root)
    op.mul.f32(radius, radius, -0.5)
    op.ex2.approx.f32(radius, radius)
    from_polar(radius, angle)
  end,
  -- Anywhere on a ball, seen from afar.
  orb = function()
    reg.f32("angle radius")
    mwc_next_signed(angle)
    op.mul.f32(angle, angle, math.pi)
    mwc_next_f32(radius)
    op.mul.f32(radius, radius, radius)
    op.sub.f32(radius, 1, radius)
    op.sqrt.approx.f32(radius, radius)
    from_polar(radius, angle)
  end,
}

local function is_used(variation)
  for _, transform in ipairs(transforms) do
    if transform[variation] then return true end
  end
end

-- Points `record` at a transform.
local function pick()
  reg.f32("chance limit")
  reg.pred("beyond")
  mwc_next_f32(chance)
  op.ld.param.u64(record, addr(p_transforms))
  for k = 1, #transforms - 1 do
    view_get(settings, limit, ("odds_up_to(%d)"):format(k))
    op.setp.ge.f32(beyond, chance, limit)
    op.add.u64(record, record, xf_size, { ifp = beyond })
  end
end

local function hop()
  reg.f32("cosine sine tx ty r2 vx vy weight")
  xf_get_v4(record,
    cosine, "t.scale * math.cos(math.rad(t.turn))",
    sine, "t.scale * math.sin(math.rad(t.turn))",
    tx, "t.shift[1]", ty, "t.shift[2]")
  op.fma.rn.f32(tx, cosine, x, tx)
  op.fma.rn.f32(ty, sine, x, ty)
  op.fma.rn.f32(ty, cosine, y, ty)
  op.neg.f32(sine, sine)
  op.fma.rn.f32(tx, sine, y, tx)
  op.fma.rn.f32(r2, tx, tx, 1e-12)
  op.fma.rn.f32(r2, ty, ty, r2)
  op.mov.f32(x, 0)
  op.mov.f32(y, 0)
  for name, bend in pairs(variations) do
    if is_used(name) then
      block(name, bend)
      xf_get(record, weight, ("t.%s or 0"):format(name))
      op.fma.rn.f32(x, vx, weight, x)
      op.fma.rn.f32(y, vy, weight, y)
    end
  end
end

local function tint()
  reg.f32("r g b pull")
  xf_get_v4(record, r, "255 * t.colour[1]", g, "255 * t.colour[2]",
    b, "255 * t.colour[3]", pull, "t.pull")
  for own, target in pairs { [red] = r, [green] = g, [blue] = b } do
    op.sub.f32(target, target, own)
    op.fma.rn.f32(own, target, pull, own)
  end
end

-- A pixel is four counters: red, green, blue and hits, added to in pairs.
local function plot()
  reg.f32("px py")
  reg.u32("column row low high")
  reg.u64("at pair")
  reg.pred("inside")
  op.fma.rn.f32(px, x, zoom, centre_x)
  op.fma.rn.f32(py, y, zoom, centre_y)
  op.cvt.rmi.s32.f32(column, px)
  op.cvt.rmi.s32.f32(row, py)
  op.setp.lt.u32(inside, column, width)
  op.setp.lt.and_.u32(inside, row, height, inside)
  op.bra("outside", { ifnotp = inside })
  op.mad.lo.u32(row, row, width, column)
  op.mad.wide.u32(at, row, 16, picture)
  op.cvt.rzi.u32.f32(low, red)
  op.cvt.rzi.u32.f32(high, green)
  op.mov.b64(pair, vec(low, high))
  op.red.add.u64(addr(at), pair)
  op.cvt.rzi.u32.f32(low, blue)
  op.mov.b64(pair, vec(low, 1))
  op.red.add.u64(addr(at, 8), pair)
  op.add.u32(hits, hits, 1)
  label("outside")
end

local function walk()
  reg.f32("x y red green blue")
  reg.s32("step")
  reg.u64("record")
  reg.pred("go")
  mwc_next_signed(x)
  mwc_next_signed(y)
  for _, channel in ipairs { red, green, blue } do op.mov.f32(channel, 128) end
  comment("The first hops only carry the walker onto the fractal.")
  op.mov.s32(step, -20)
  label("again")
  block("pick a transform", pick)
  block("hop", hop)
  block("tint", tint)
  op.setp.lt.s32(go, step, 0)
  op.bra("next", { ifp = go })
  block("plot", plot)
  label("next")
  op.add.s32(step, step, 1)
  op.setp.lt.s32(go, step, steps)
  op.bra("again", { ifp = go })
end

return entry {
  name = "flame",
  params = {
    { "u64", "p_view" }, { "u64", "p_transforms" },
    { "u64", "p_picture" }, { "u64", "p_share" },
  },
  deps = {
    view, xf, require("mwc"), require("grid_stride"), require("block_reduce"),
  },
  body = function()
    reg.u64("settings picture share")
    reg.u32("walker walkers steps width height hits")
    reg.f32("zoom centre_x centre_y per_hit part")
    reg.pred("first")
    op.ld.param.u64(settings, addr(p_view))
    op.ld.param.u64(picture, addr(p_picture))
    view_get_v2(settings, width, "params.width", height, "params.height")
    view_get_v4(settings, zoom, "params.zoom * params.height",
      steps, "params.steps", centre_x, "params.width / 2",
      centre_y, "params.height / 2")
    view_get(settings, walkers, "params.walkers")
    op.mov.u32(hits, 0)
    grid_stride(walker, walkers, walk)

    comment("The share of all hops that landed in the picture.")
    block_reduce("add", hits)
    view_get(settings, per_hit, "1 / (params.walkers * params.steps)")
    op.cvt.rn.f32.u32(part, hits)
    op.mul.f32(part, part, per_hit)
    op.setp.eq.u32(first, reduce_index, 0)
    op.ld.param.u64(share, addr(p_share))
    op.red.add.f32(addr(share), part, { ifp = first })
  end,
}
