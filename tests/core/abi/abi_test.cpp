#include <rapidcheck.h>

#include <cerrno>

#include "core/abi/request.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::abi;

namespace {

enum class Mode : std::uint8_t { off = 0, fast = 2 };

auto enum_names(Mode /*unused*/) {
  return std::to_array<EnumName<Mode>>({{Mode::off, "off"}, {Mode::fast, "fast"}});
}

struct Point : Record<Point, 3> {
  static constexpr std::string_view name = "point";
  static constexpr Field<std::int8_t, 0> x{"x"};
  static constexpr Field<std::uint16_t, 1> y{"y"};
  static constexpr std::tuple fields{x, y};
};

struct Packet : Record<Packet, 24> {
  static constexpr std::string_view name = "packet";
  static constexpr Field<Mode, 0> mode{"mode"};
  static constexpr Field<std::uint32_t, 1> whole{"whole"};
  static constexpr Field<std::uint16_t, 3> upper_half{"upper half"};
  static constexpr Field<std::array<Point, 2>, 5> points{"points"};
  static constexpr Field<Text<3>, 11> tag{"tag"};
  static constexpr Bits<std::int16_t, 14 * 8 + 5, 9> offset{"offset"};
  static constexpr Bits<std::uint64_t, 15 * 8 + 6, 64> wide{"wide"};
  static constexpr Bits<Mode, 23 * 8 + 6, 2> next{"next"};
  static constexpr std::tuple fields{mode, whole, points, tag, offset, next};
};

template <typename R, typename F>
constexpr bool has_field = requires(R record, F field) { record[field]; };

static_assert(sizeof(Packet) == 24 && alignof(Packet) == 1);
static_assert(has_field<Point, decltype(Point::x)> && !has_field<Packet, decltype(Point::x)>);

static_assert(PlainRequest<'F', 1>::number == 0x00004601);
static_assert(WriteRequest<'F', 2, Point>::number == 0x40034602);
static_assert(ReadRequest<'F', 3, std::uint64_t>::number == 0x80084603);
static_assert(ReadWriteRequest<'F', 4, Packet>::number == 0xC0184604);

/// Answers with each of `errors` in turn, then adds 1 to the first byte.
struct ScriptedFile : DriverFile {
  int descriptor() const override { return -1; }
  int ioctl(std::uint32_t request, std::span<std::byte> argument) override {
    requests.push_back(request);
    if (requests.size() <= errors.size()) return errors[requests.size() - 1];
    if (!argument.empty())
      argument[0] = static_cast<std::byte>(std::to_integer<int>(argument[0]) + 1);
    return 0;
  }
  Result<MappedFile> map(std::size_t /*length*/) override { return fail("it has no memory"); }

  std::vector<int> errors;
  std::vector<std::uint32_t> requests;
};

}  // namespace

class AbiTest : public QObject {
  Q_OBJECT

 private slots:
  void fields_lie_where_they_say() {
    const Packet packet = Packet::with(Packet::mode = Mode::fast, Packet::whole = 0x11223344,
                                       Packet::offset = -2, Packet::next = Mode::fast);
    QCOMPARE(QByteArray::fromStdString(std::string(as_chars(packet.bytes))).toHex(),
             "0244332211000000000000000000c03f0000000000000080");
    QCOMPARE(packet[Packet::upper_half], 0x1122);
    QCOMPARE(packet[Packet::offset], -2);
  }

  void bit_fields_leave_their_neighbours_alone() {
    QVERIFY(rc::check([](std::uint64_t wide, bool fast) {
      const auto offset = *rc::gen::inRange<std::int16_t>(-256, 256);
      const Mode next = fast ? Mode::fast : Mode::off;
      Packet packet;
      packet.bytes.fill(std::byte{0xFF});
      packet.set(Packet::offset, offset);
      packet.set(Packet::next, next);
      packet.set(Packet::wide, wide);
      RC_ASSERT(packet[Packet::offset] == offset);
      RC_ASSERT(packet[Packet::wide] == wide);
      RC_ASSERT((packet[Packet::next] == next));
      RC_ASSERT(load_bits(packet.bytes, 14 * 8, 5) == 31U);
    }));
  }

  void a_record_prints_itself_with_values_it_does_not_know() {
    const std::array points{Point::with(Point::x = -1, Point::y = 500), Point()};
    const Packet packet =
        Packet::with(Packet::mode = static_cast<Mode>(42), Packet::points = points,
                     Packet::tag = Text<3>{{'a', 'b', 'c'}});
    QCOMPARE(packet.text(),
             "packet {mode: unknown (0x2a), whole: 0, points: [point {x: -1, y: 500}, "
             "point {x: 0, y: 0}], tag: \"abc\", offset: 0, next: off}");
  }

  void a_call_retries_and_returns_the_filled_record() {
    ScriptedFile file;
    file.errors = {EINTR, EINTR};
    constexpr ReadWriteRequest<'F', 9, Point> move{"move"};
    const Result<Point> moved = move(file, Point::x = 4, Point::y = 7);
    VERIFY_OK(moved);
    QCOMPARE(moved->text(), "point {x: 5, y: 7}");
    QVERIFY(file.requests == std::vector<std::uint32_t>(3, 0xC0034609));
  }

  void a_failure_names_the_request_and_errno() {
    ScriptedFile file;
    file.errors = {EPERM};
    constexpr PlainRequest<'F', 1> reset{"reset"};
    VERIFY_FAILS(reset(file), "\"reset\" failed: Operation not permitted (errno 1)");
    VERIFY_OK(reset(file));
  }

  void a_real_file_is_asked_and_mapped() {
    const testing::Scratch scratch;
    VERIFY_FAILS(open_driver_file(scratch.path("none")), "No such file");
    const auto file = open_driver_file(scratch.write("node", "hello")).value();
    QCOMPARE(as_chars(file->map(5).value().bytes), "hello");
    constexpr ReadRequest<'F', 3, int> count{"count"};
    VERIFY_FAILS(count(*file), fmt::format("errno {}", ENOTTY));
  }
};

QTEST_GUILESS_MAIN(AbiTest)
#include "abi_test.moc"
