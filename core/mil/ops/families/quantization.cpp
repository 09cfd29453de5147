#include <bit>

#include "core/mil/ops/table.h"

namespace wattlab::mil {

using namespace ir;

namespace {

/// One value for the whole of x, or one for each place along `axis`, shaped to broadcast over x.
Array along_axis(const Op& op, std::string_view name, const Array& x) {
  if (!op.has(name)) return filled(op.graph(), ElementType::i32, {}, 0);
  const Array values = op.numeric(name);
  if (values.size() == 1) return reshape(values, {});
  const int axis = op.axis("axis", x.rank());
  expect_shape(name, values, {x.dim(axis)});
  return reshape(values, replaced(Shape(x.rank(), 1), axis, x.dim(axis)));
}

Produced quantize(const Op& op) {
  const Array x = op.floats("input");
  const ElementType type = op.type_named("output_dtype");
  if (domain_of(type) != Domain::integer) refuse("output_dtype must be an integer type");
  const Array scale = along_axis(op, "scale", x);
  const Array zero = along_axis(op, "zero_point", x);
  return op.graph().compute(type, x.shape(), [&](const Index& i) {
    const Scalar level = apply(Fn::round_even, {x(i) / scale.broadcast(i)}) + zero.broadcast(i);
    return clamp(level, range_of(type).low, range_of(type).high);
  });
}

Array dequantize(const Op& op, std::string_view name) {
  const Array x = op.indices(name);
  const Array scale = along_axis(op, "scale", x);
  const Array zero = along_axis(op, "zero_point", x);
  return op.graph().compute(op.floats("scale").type(), x.shape(), [&](const Index& i) {
    return scale.broadcast(i) * (to_real(x(i)) - zero.broadcast(i));
  });
}

/// The block that each element of `shape` is in, where `blocks` counts them along each axis.
Index block_of(const Index& i, const Shape& shape, const Shape& blocks) {
  Index block;
  for (std::size_t d = 0; d < shape.size(); ++d) {
    if (blocks.size() != shape.size() || blocks[d] == 0 || shape[d] % blocks[d] != 0) {
      refuse("{} does not divide into {} blocks", format_shape(shape), format_shape(blocks));
    }
    block.push_back(i[d] / (shape[d] / blocks[d]));
  }
  return block;
}

Array shift_scale(const Op& op, const Array& data) {
  const Array scale = op.floats("scale");
  if (op.has("offset")) expect_shape("offset", op.numeric("offset"), scale.shape());
  return op.graph().compute(scale.type(), data.shape(), [&](const Index& i) {
    const Index block = block_of(i, data.shape(), scale.shape());
    return scale(block) * (to_real(data(i)) - (op.has("offset") ? op.numeric("offset")(block) : 0));
  });
}

/// Unsigned fields of `bits` bits, packed from the low bit up.
Array unpacked(const Op& op, std::string_view name, int bits) {
  const Shape shape = op.integers("shape");
  const Array bytes = op.indices(name);
  if (bytes.type() != ElementType::u8) refuse("{} must hold uint8", name);
  expect_shape(name, bytes, {(volume(shape) * bits + 7) / 8});
  const Array powers = integer_array(op.graph(), {1, 2, 4, 8, 16, 32, 64, 128});
  const Array fields = op.graph().compute(ElementType::u8, {volume(shape)}, [&](const Index& i) {
    const Scalar bit = i[0] * bits;
    const Scalar word = bytes({bit / 8}) + (8 % bits == 0 ? 0 : bytes({bit / 8 + 1}) * 256);
    return word / max(powers({bit % 8}), 1) % (1 << bits);
  });
  return reshape(fields, shape);
}

/// The ios16 form: one table, and indices packed into bytes.
Array packed_palette(const Op& op) {
  const Array table = op.numeric("lut");
  const auto entries = static_cast<std::uint64_t>(table.size());
  if (table.rank() != 1 || !std::has_single_bit(entries) || entries < 2 || entries > 256) {
    refuse("lut must have 2, 4, 16, 64 or 256 entries, but is {}", format_shape(table.shape()));
  }
  const Array indices = unpacked(op, "indices", std::countr_zero(entries));
  return op.graph().compute(table.type(), indices.shape(),
                            [&](const Index& i) { return table({indices(i)}); });
}

/// Where each entry of a table is a vector, each element of x stands for a run along one axis.
Array by_vectors(const Op& op, ElementType type, const Array& x,
                 const std::function<Scalar(const Index& source, const Scalar& lane)>& element) {
  const Array table = op.numeric("lut");
  expect_rank("the indices", x, 1);
  expect_rank("lut", table, x.rank() + 2, x.rank() + 2);
  const std::int64_t lanes = table.dim(-1);
  const int axis = lanes == 1 ? 0 : op.axis("vector_axis", x.rank());
  const Shape shape = replaced(x.shape(), axis, volume({x.dim(axis), lanes}));
  return op.graph().compute(type, shape, [&](const Index& i) {
    return element(replaced(i, axis, i[axis] / lanes), lanes == 1 ? 0 : i[axis] % lanes);
  });
}

Array palette(const Op& op, const Array& indices) {
  const Array table = op.numeric("lut");
  return by_vectors(op, table.type(), indices, [&](const Index& i, const Scalar& lane) {
    const Index block = block_of(i, indices.shape(), part(table.shape(), 0, indices.rank()));
    return table(joined(block, {indices(i), lane}));
  });
}

/// For each element of a mask in row-major order, how many are set up to and with it.
Array set_so_far(const Array& mask) {
  const Array flat = reshape(mask, {mask.size()});
  const auto is_set = [&](const Index& i) { return !equal(flat(i), 0); };
  return running_sum(mask.graph().compute(ElementType::i32, flat.shape(), is_set), 0, false);
}

Array densify(const Op& op, const Array& mask, const Array& values) {
  expect_rank("the non-zero data", values, 1, 1);
  const Array counts = set_so_far(mask);
  op.require(
      {}, [&](const Index&) { return equal(counts({mask.size() - 1}), values.size()); },
      fmt::format("its mask does not have {} bits set, one for each value", values.size()));
  return op.graph().compute(values.type(), mask.shape(), [&](const Index& i) {
    return select(equal(mask(i), 0), 0, values({counts({flat_index(i, mask.shape())}) - 1}));
  });
}

/// The `count` elements of `dense` where the mask is set.
Array sparsify(const Array& mask, const Array& dense, std::int64_t count) {
  const Array counts = set_so_far(mask);
  const Array blank = filled(dense.graph(), dense.type(), {count}, 0);
  return dense.graph().update(blank, dense.shape(), [&](const Index& i, const Array& so_far) {
    const Index place{counts({flat_index(i, mask.shape())}) - 1};
    return Write{place, select(equal(mask(i), 0), so_far(place), dense(i))};
  });
}

Produced sparse_to_dense(const Op& op) {
  const Array mask = op.has("shape") ? unpacked(op, "mask", 1) : op.indices("mask");
  return densify(op, mask, op.numeric("nonzero_data"));
}

Produced sparse_shift_scale(const Op& op) {
  const Array mask = op.indices("data_mask");
  const Array values = op.numeric("nonzero_data");
  return Arrays{mask, sparsify(mask, shift_scale(op, densify(op, mask, values)), values.size())};
}

Produced lut_to_sparse(const Op& op) {
  const Array mask = op.indices("indices_mask");
  const Array indices = op.indices("indices_nonzero_data");
  const Array wide_mask =
      by_vectors(op, mask.type(), mask, [&](const Index& i, const Scalar&) { return mask(i); });
  const std::int64_t count = volume({indices.size(), op.array("lut").dim(-1)});
  return Arrays{wide_mask, sparsify(wide_mask, palette(op, densify(op, mask, indices)), count)};
}

constexpr OpRow rows[] = {
    {"quantize", "input scale output_dtype zero_point? axis?", quantize},
    {"dequantize", "input scale zero_point? axis?",
     [](const Op& op) -> Produced { return dequantize(op, "input"); }},
    {"constexpr_affine_dequantize", "quantized_data scale zero_point axis",
     [](const Op& op) -> Produced { return dequantize(op, "quantized_data"); }},
    {"constexpr_blockwise_shift_scale", "data scale offset?",
     [](const Op& op) -> Produced { return shift_scale(op, op.numeric("data")); }},
    {"constexpr_cast", "source_val output_dtype",
     [](const Op& op) -> Produced {
       const Array x = op.floats("source_val");
       return op.graph().compute(op.type_named("output_dtype"), x.shape(), x);
     }},
    {"constexpr_lut_to_dense", "indices lut shape? vector_axis?",
     [](const Op& op) -> Produced {
       return op.has("shape") ? packed_palette(op) : palette(op, op.indices("indices"));
     },
     "The ios16 form with `shape`, and the ios18 form with grouped tables and vectors."},
    {"constexpr_lut_to_sparse", "indices_mask indices_nonzero_data lut vector_axis?",
     lut_to_sparse},
    {"constexpr_sparse_blockwise_shift_scale", "data_mask nonzero_data scale offset?",
     sparse_shift_scale},
    {"constexpr_sparse_to_dense", "nonzero_data mask shape?", sparse_to_dense,
     "The ios16 form with `shape`, and the ios18 form."},
};

}  // namespace

OpRows quantization_ops() { return rows; }

}  // namespace wattlab::mil
