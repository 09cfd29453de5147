#include <cmath>
#include <numeric>
#include <random>

#include "core/tensor/summary.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;
using enum ElementType;

namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

Tensor counting(const Shape& shape) {
  Tensor tensor = Tensor::zeros(i32, shape).value();
  for (std::size_t i = 0; i < tensor.size(); ++i) tensor.set(i, std::uint64_t{i});
  return tensor;
}

Slice vector_of(ElementType type, const std::vector<double>& values) {
  return Slice({tensor_of(type, {std::ssize(values)}, values)});
}

std::vector<double> all_of(const Slice& slice) {
  std::vector<double> values(slice.size());
  slice.read(0, values);
  return values;
}

Extent extent_of(const Slice& slice, Stretch rows, Stretch columns) {
  Extent extent;
  for (std::size_t row = rows.first; row < rows.end(); ++row) {
    for (std::size_t column = columns.first; column < columns.end(); ++column) {
      const std::size_t position = row * slice.width() + column;
      if (position >= slice.size()) break;
      const double value = slice.values().at(slice.index_at(position));
      extent.add({&value, 1});
    }
  }
  return extent;
}

bool holds(const Extent& outer, const Extent& inner) {
  Extent both = outer;
  both.add(inner);
  return both == outer;
}

}  // namespace

class ViewTest : public QObject {
  Q_OBJECT

 private slots:
  void reads_every_type() {
    for (const ElementType type : all_element_types()) {
      const bool is_signed = is_float(type) || kind_of(type) == ElementKind::signed_integer;
      const Tensor tensor = tensor_of(type, {2, 2}, {0, 1, 100, is_signed ? -3.0 : 3.0});
      const std::vector<double> values = values_of(tensor);
      QCOMPARE(all_of(Slice({tensor})), values);
      QCOMPARE(all_of(Slice({tensor}, {{}, 0, {0, 1}})), (std::vector{values[1], values[3]}));
    }
  }

  void slices_along_any_two_axes() {
    for (const Shape& shape : {Shape{2, 3, 4, 5}, Shape{3, 1, 2, 1}}) {
      const Tensor tensor = counting(shape);
      const Shape held = coordinates(shape, tensor.size() - 1);
      for (std::size_t pair = 0; pair < 16; ++pair) {
        const std::size_t down = pair / 4;
        const std::size_t across = pair % 4;
        const Slicing slicing{down == across ? std::nullopt : std::optional(down), across, held};
        const Slice slice({tensor}, slicing);
        const std::vector<double> values = all_of(slice);
        std::size_t found = 0;
        for (std::size_t index = 0; index < tensor.size(); ++index) {
          const auto position = slice.position_of(index);
          if (!position) continue;
          ++found;
          Shape place = held;
          place[down] = static_cast<std::int64_t>(*position / slice.width());
          place[across] = static_cast<std::int64_t>(*position % slice.width());
          QCOMPARE(coordinates(shape, index), place);
          QCOMPARE(values[*position], static_cast<double>(index));
        }
        QCOMPARE(found, std::size_t(shape[across] * (down == across ? 1 : shape[down])));
      }
    }
  }

  void chooses_axes() {
    const auto axes = [](const Shape& shape, bool picture) {
      const Slicing slicing = default_slicing(shape, picture);
      return std::pair(slicing.rows.value_or(9), slicing.columns.value_or(9));
    };
    using Axes = std::pair<std::size_t, std::size_t>;
    QCOMPARE(axes({}, false), Axes(9, 9));
    QCOMPARE(axes({1, 64, 1, 1}, false), Axes(9, 1));
    QCOMPARE(axes({1, 64, 1, 32}, false), Axes(1, 3));
    QCOMPARE(axes({2, 3, 4}, false), Axes(1, 2));
    QCOMPARE(axes({2, 3, 4}, true), Axes(0, 1));
    QCOMPARE(axes({8, 480, 640, 3}, false), Axes(1, 2));
  }

  void parses_indexes() {
    const Shape shape{3, 4};
    QCOMPARE(parse_index(" 11 ", shape).value(), 11U);
    QCOMPARE(parse_index("[2, 1]", shape).value(), 9U);
    QCOMPARE(parse_index("1 3", shape).value(), 7U);
    VERIFY_FAILS(parse_index("12", shape), "past the end of 12 elements");
    VERIFY_FAILS(parse_index("0, 4", shape), "past the end of axis 1");
    VERIFY_FAILS(parse_index("1,2,3", shape), "a coordinate for each axis");
    VERIFY_FAILS(parse_index("-1", shape), "not an index");
  }

  void every_extreme_survives_data() {
    QTest::addColumn<int>("size");
    QTest::addColumn<int>("width");
    QTest::newRow("square") << 1100 * 1100 << 1100;
    QTest::newRow("short last row") << 300'001 << 777;
    QTest::newRow("line") << 700'000 << 700'000;
    QTest::newRow("thin") << 300'000 << 3;
    QTest::newRow("tiny") << 5 << 2;
  }

  void every_extreme_survives() {
    QFETCH(int, size);
    QFETCH(int, width);
    std::mt19937 random(size);
    Tensor tensor = Tensor::zeros(f32, {size}).value();
    for (int spike = 0; spike < 200; ++spike) tensor.set(random() % size, spike - 100.0);
    for (const double odd : {not_a_number, infinity, -infinity}) tensor.set(random() % size, odd);
    const Slice slice = Slice({tensor}).folded(width);
    const Pyramid pyramid = Pyramid::build(slice, {}).value();
    QVERIFY(pyramid.extent() == extent_of(slice, {0, slice.height()}, {0, slice.width()}));

    const auto some_of = [&](std::size_t length) {
      const std::size_t count = 1 + random() % std::max<std::size_t>(1, length >> random() % 8);
      return Stretch{random() % (length - count + 1), count};
    };
    for (int round = 0; round < 40; ++round) {
      const Stretch rows = some_of(slice.height());
      const Stretch columns = some_of(slice.width());
      std::vector<Extent> cells(1 + random() % std::min<std::size_t>(columns.count, 300));
      pyramid.reduce(rows, columns, cells);
      const auto near = [](Stretch own, std::size_t length) {
        const std::size_t first = own.first - std::min(own.first, 2 * own.count);
        return Stretch{first, std::min(own.end() + 2 * own.count, length) - first};
      };
      for (std::size_t nth = 0; nth < cells.size(); ++nth) {
        const Stretch part = columns.part(nth, cells.size());
        QVERIFY(holds(cells[nth], extent_of(slice, rows, part)));
        if (nth % 16 != 0) continue;
        QVERIFY(holds(extent_of(slice, near(rows, slice.height()), near(part, slice.width())),
                      cells[nth]));
      }
    }
  }

  void summarizes() {
    const Summary summary =
        summarize(vector_of(f16, {2, 0, not_a_number, -infinity, 7, -1}), {}).value();
    QCOMPARE(summary.nans, 1U);
    QCOMPARE(summary.infinities, 1U);
    QCOMPARE(summary.zeros, 1U);
    QCOMPARE(summary.least_at.value(), 5U);
    QCOMPARE(summary.greatest_at.value(), 4U);
    QCOMPARE(summary.not_finite_at.value(), 2U);
    QCOMPARE(summary.mean, 2.0);
    QCOMPARE(summary.deviation, std::sqrt(9.5));

    std::vector<double> far_from_zero(10'001);
    std::iota(far_from_zero.begin(), far_from_zero.end(), 1e12);
    const double deviation = summarize(vector_of(f64, far_from_zero), {})->deviation;
    QVERIFY(std::abs(deviation - std::sqrt((10'001.0 * 10'001 - 1) / 12)) < 1e-3);
    QVERIFY(!summarize(Slice(), {})->extent.has_finite());
  }

  void distributes() {
    using Bins = std::vector<std::size_t>;
    QCOMPARE(distribute(vector_of(i8, {-1, 2, 2}), {})->bins, (Bins{1, 0, 0, 2}));
    QCOMPARE(distribute(vector_of(f32, {5, 5, infinity}), {})->bins, Bins{2});
    QCOMPARE(distribute(vector_of(f32, {not_a_number}), {})->bins, Bins{});
    QCOMPARE(distribute(Slice({counting({1024})}), {})->bins, Bins(64, 16));
    for (const double edge : {1.7e308, 5e-324}) {
      const Bins bins = distribute(vector_of(f64, {-edge, 0, edge}), {})->bins;
      QCOMPARE((Bins{bins[0], bins[16], bins[31]}), Bins(3, 1));
    }
  }

  void errors_agree_with_the_check() {
    const std::vector<double> odd{0,     1,      1.05,     1.5,       -1,
                                  1e308, -1e308, infinity, -infinity, not_a_number};
    for (const Tolerance tolerance : {Tolerance{}, Tolerance{0.1, 0}, Tolerance{0, 0.5}}) {
      for (const double got : odd) {
        for (const double want : odd) {
          const Values values{Tensor::scalar(f64, got), Tensor::scalar(f64, want), tolerance};
          QCOMPARE(values.as(Shown::error).at(0) != 0, !within(got, want, tolerance));
        }
      }
    }
    const Values wide{Tensor::scalar(u64, UINT64_MAX), Tensor::scalar(u64, UINT64_MAX - 1)};
    QCOMPARE(wide.as(Shown::error).at(0), 1.0);
    QCOMPARE(wide.as(Shown::difference).text(0), "1");
  }

  void finds_mismatches_going_round() {
    Values values{counting({10'000}), counting({10'000})};
    QVERIFY(!find_mismatch(values, 5, Direction::forwards, {}));
    for (const std::size_t index : {0, 4097, 9999}) values.got.set(index, -1.0);
    for (const auto& [from, to] : {std::pair{0U, 4097U}, {4097U, 9999U}, {9999U, 0U}}) {
      QCOMPARE(find_mismatch(values, from, Direction::forwards, {}).value(), to);
      QCOMPARE(find_mismatch(values, to, Direction::backwards, {}).value(), from);
    }
  }

  void stops_when_asked() {
    const Slice slice({counting({100'000})});
    std::stop_source stop;
    double reached = 0;
    const Watch watch{stop.get_token(), [&](double fraction) {
                        reached = fraction;
                        if (fraction > 0.5) stop.request_stop();
                      }};
    QVERIFY(!Pyramid::build(slice, watch));
    QVERIFY(reached > 0.5 && reached < 0.6);
    QVERIFY(!summarize(slice, watch));
    QVERIFY(!distribute(slice, watch));
  }
};

QTEST_APPLESS_MAIN(ViewTest)
#include "view_test.moc"
