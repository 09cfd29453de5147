#include <rapidcheck.h>

#include "core/tensor/compare.h"
#include "core/tensor/doubles.h"
#include "core/tensor/npy.h"
#include "core/tensor/pages.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

Result<Tensor> decode(const std::string& header, const std::string& data) {
  const std::string file =
      std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) + '\0' + header + data;
  return decode_npy(std::as_bytes(std::span(file)));
}

}  // namespace

class TensorTest : public QObject {
  Q_OBJECT

 private slots:
  void every_half_survives_a_round_trip() {
    for (unsigned bits = 0; bits <= 0xFFFF; ++bits) {
      if (!std::isnan(f16_to_float(bits))) QCOMPARE(to_f16(f16_to_float(bits)), bits);
      if (!std::isnan(bf16_to_float(bits))) QCOMPARE(to_bf16(bf16_to_float(bits)), bits);
    }
  }

  void halves_round_to_even() {
    QCOMPARE(to_f16(1 + 0x1p-11), 0x3C00);
    QCOMPARE(to_f16(1 + 3 * 0x1p-11), 0x3C02);
    QCOMPARE(to_f16(65519), 0x7BFF);
    QCOMPARE(to_f16(65520), 0x7C00);
    QCOMPARE(to_f16(1e300), 0x7C00);
    QCOMPARE(to_f16(0x1p-25), 0);
  }

  void fp8_has_the_values_of_the_ocp_formats() {
    for (unsigned bits = 0; bits <= 0xFF; ++bits) {
      if (!std::isnan(e4m3_to_float(bits))) QCOMPARE(to_e4m3(e4m3_to_float(bits)), bits);
      if (!std::isnan(e5m2_to_float(bits))) QCOMPARE(to_e5m2(e5m2_to_float(bits)), bits);
    }
    QCOMPARE(e4m3_to_float(0x01), 0x1p-9F);
    QCOMPARE(e4m3_to_float(0x7E), 448.0F);
    QCOMPARE(to_e4m3(464), 0x7E);
    QCOMPARE(to_e4m3(465), 0x7F);
    QCOMPARE(to_e4m3(-1.0625), 0xB8);
    QCOMPARE(e5m2_to_float(0x7B), 57344.0F);
    QCOMPARE(to_e5m2(61440), 0x7C);
    QVERIFY(!fits(500.0, ElementType::e4m3));
  }

  void knows_what_fits() {
    QVERIFY(fits(std::int64_t{255}, ElementType::u8));
    QVERIFY(!fits(std::int64_t{256}, ElementType::u8));
    QVERIFY(!fits(std::int64_t{-1}, ElementType::u64));
    QVERIFY(!fits(1.5, ElementType::i32));
    QVERIFY(!fits(1e6, ElementType::f16));
  }

  void a_copy_is_not_changed_by_a_write() {
    Tensor first = tensor_of(ElementType::i32, {2}, {1, 2});
    const Tensor second = first;
    first.set(0, 9.0);
    QCOMPARE(values_of(second), (std::vector<double>{1, 2}));
  }

  void refuses_huge_shapes() {
    VERIFY_FAILS(Tensor::zeros(ElementType::f32, {1LL << 40, 1LL << 40}), "limit");
  }

  void npy_round_trips() {
    const Scratch scratch;
    QVERIFY(rc::check([&] {
      const auto type =
          *rc::gen::elementOf(std::vector(all_element_types().begin(), all_element_types().end()));
      const auto shape = *rc::gen::container<Shape>(*rc::gen::inRange<std::size_t>(0, 4),
                                                    rc::gen::inRange<std::int64_t>(0, 5));
      Tensor tensor = Tensor::zeros(type, shape).value();
      for (std::byte& byte : tensor.mutable_bytes()) byte = std::byte(*rc::gen::inRange(0, 256));
      RC_ASSERT(write_npy(scratch.path("t.npy"), tensor).has_value());
      const Tensor back = read_npy(scratch.path("t.npy")).value();
      RC_ASSERT(back.type() == as_stored_in_npy(type));
      RC_ASSERT(back.shape() == shape);
      RC_ASSERT(std::ranges::equal(back.bytes(), tensor.bytes()));
    }));
  }

  void npy_reads_fortran_order_and_big_endian() {
    const auto tensor = decode("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }",
                               std::string("\0\1\0\4\0\2\0\5\0\3\0\6", 12));
    VERIFY_OK(tensor);
    QCOMPARE(values_of(*tensor), (std::vector<double>{1, 2, 3, 4, 5, 6}));
  }

  void a_large_file_in_fortran_order_is_read_in_any_pieces() {
    const Scratch scratch;
    for (const Shape& shape : {Shape{701, 13, 47}, Shape{3, 1, 150'001}, Shape{150'001, 3, 1}}) {
      // Each element holds its row-major index.
      Tensor stored = Tensor::zeros(ElementType::i32, shape).value();
      for (std::size_t i = 0; i < stored.size(); ++i) {
        const Shape place = coordinates(shape, i);
        stored.set(place[0] + shape[0] * (place[1] + shape[1] * place[2]), std::uint64_t{i});
      }
      std::string header = npy_header(stored);
      header.replace(header.find("False"), 5, "True ");
      const fs::path file = scratch.write("f.npy", header + std::string(as_chars(stored.bytes())));
      const Tensor whole = read_npy(file).value();
      for (std::size_t i = 0; i < whole.size(); ++i)
        QCOMPARE(to_double(whole.at(i)), static_cast<double>(i));
      QVERIFY(compare(whole, open_npy(file).value(), {})->matches());
    }
  }

  void npy_explains_bad_files() {
    VERIFY_FAILS(decode("{'descr': '<f4', 'fortran_order': False, 'shape': (2,)}", "abc"),
                 "cut off");
    VERIFY_FAILS(decode("{'descr': '<c8', 'fortran_order': False, 'shape': ()}", ""), "'c8'");
    VERIFY_FAILS(decode("{'descr': '<f4', 'fortran_order': False}", ""), "no 'shape'");
  }

  void compares_with_tolerances_and_nan() {
    const Tensor got = tensor_of(ElementType::f32, {4}, {1, NAN, 100, INFINITY});
    const Tensor want = tensor_of(ElementType::f64, {4}, {1, NAN, 101, INFINITY});
    QCOMPARE(compare(got, want, {})->mismatches, 1U);
    QCOMPARE(compare(got, want, {})->worst->index, 2U);
    QVERIFY(compare(got, want, {.relative = 0.01})->matches());
    QVERIFY(!within(1.0, double{INFINITY}, {.relative = 1}));
    QVERIFY(!within(std::uint64_t{1} << 60, (std::uint64_t{1} << 60) + 1, {}));
    VERIFY_FAILS(compare(got, tensor_of(ElementType::f32, {2, 2}, {0, 0, 0, 0}), {}), "[2, 2]");
  }

  void a_file_is_compared_a_stretch_at_a_time() {
    const Scratch scratch;
    Tensor stored = LazyTensor::repeating(3.0, ElementType::f64, {100'001}).collect().value();
    stored.set(100'000, 5.0);
    VERIFY_OK(write_npy(scratch.path("t.npy"), stored));
    const LazyTensor want = open_npy(scratch.path("t.npy")).value();
    const Tensor got = LazyTensor::repeating(3.0, ElementType::f16, {100'001}).collect().value();
    for (int pass = 0; pass < 2; ++pass) {
      const Comparison found = compare(got, want, {}).value();
      QCOMPARE(found.mismatches, 1U);
      QCOMPARE(found.worst->index, 100'000U);
      QCOMPARE(to_double(found.worst->want), 5.0);
    }
    QCOMPARE(default_tolerance(ElementType::f32, want)->absolute, 1.8e-4);
    fs::resize_file(scratch.path("t.npy"), 500'000);
    VERIFY_FAILS(compare(got, want, {}), "could not be read to its end");
  }

  void many_elements_convert_and_compare_as_one_does() {
    const std::vector<double> values{0, -0.0, 1, -3, 0.4, 200, 1e-7, 70'000, 0x1p52 + 1};
    for (const ElementType type : all_element_types()) {
      const Tensor want = tensor_of(type, {std::ssize(values)}, values);
      Tensor got = Tensor::zeros(type, want.shape()).value();
      store_doubles(type, got.mutable_bytes().data(), values);
      QCOMPARE(as_chars(got.bytes()), as_chars(want.bytes()));
      std::vector<double> loaded(values.size());
      load_doubles(type, got.bytes().data(), loaded);
      QCOMPARE(fmt::to_string(fmt::join(loaded, " ")),
               fmt::to_string(fmt::join(values_of(want), " ")));
    }
    const auto wide = [](std::int64_t more) {
      return Tensor::scalar(ElementType::i64, (std::int64_t{1} << 60) + more);
    };
    QCOMPARE(compare(wide(1), wide(0), {})->largest_error, 1.0);
  }

  void counts_the_same_mismatches_as_within_does() {
    const std::vector<double> specials{NAN, INFINITY, -INFINITY, 0, 1e30};
    std::vector<double> got;
    std::vector<double> want;
    for (std::size_t i = 0; i < 20'000; ++i) {
      want.push_back(i % 3001 == 0 ? specials[i % 5] : static_cast<double>(i % 17));
      got.push_back(i % 6002 == 0 ? specials[i % 3] : want.back() + static_cast<double>(i % 5) / 4);
    }
    const Tensor a = tensor_of(ElementType::f64, {20'000}, got);
    const Tensor b = tensor_of(ElementType::f64, {20'000}, want);
    for (const Tolerance tolerance : {Tolerance(), Tolerance{0.05, 0.25}}) {
      std::size_t wrong = 0;
      for (std::size_t i = 0; i < got.size(); ++i)
        wrong += within(got[i], want[i], tolerance) ? 0 : 1;
      QCOMPARE(compare(a, b, tolerance)->mismatches, wrong);
    }
  }

  void moving_keeps_the_bytes_and_spares_their_neighbours() {
    std::vector<std::byte> from((5 << 20) + 2);
    for (std::size_t i = 0; i < from.size(); ++i) from[i] = static_cast<std::byte>(i % 251 + 1);
    const std::vector<std::byte> before = from;
    std::vector<std::byte> to(from.size() - 2);
    move_bytes(std::span(from).subspan(1, to.size()), to);
    QVERIFY(std::equal(to.begin(), to.end(), before.begin() + 1));
    QVERIFY(from.front() == before.front() && from.back() == before.back());
  }

  void the_worst_of_a_long_array_is_the_first_of_the_largest() {
    for (const ElementType type : {ElementType::f32, ElementType::i16}) {
      const Tensor want = Tensor::zeros(type, {5001}).value();
      Tensor got = want;
      for (const auto& [index, value] : {std::pair{0, 2.0}, {2048, 7.0}, {3071, -7.0}, {5000, 3.0}})
        got.set(index, value);
      const Comparison found = compare(got, want, {.absolute = 2}).value();
      QCOMPARE(found.mismatches, 3U);
      QCOMPARE(found.worst->index, 2048U);
      QCOMPARE(found.largest_error, 7.0);
    }
  }
};

QTEST_GUILESS_MAIN(TensorTest)
#include "tensor_test.moc"
