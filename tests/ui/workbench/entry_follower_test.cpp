#include "ui/workbench/entry_follower.h"

#include <fmt/ranges.h>

#include "core/experiment/names.h"
#include "tests/support/support.h"

using namespace wattlab;

class EntryFollowerTest : public QObject {
  Q_OBJECT

 private slots:
  void a_buffer_stays_for_as_long_as_its_tensor_map() {
    const Parameter map{.name = "map",
                        .passing = Passing::bytes,
                        .type = ElementType::u8,
                        .shape = Shape{128},
                        .default_shape = Shape{256, 256}};
    const Parameter count{.name = "n", .type = ElementType::i32, .shape = Shape{}};
    lab::Experiment experiment;
    ui::EntryFollower follower;
    const auto names_with = [&](std::vector<Parameter> parameters) {
      follower.follow(experiment,
                      {.entries = {{.name = "k", .parameters = std::move(parameters)}}});
      return fmt::to_string(fmt::join(lab::names_of(experiment.arguments), " "));
    };
    QCOMPARE(names_with({map}), "map map_tensor");
    experiment.arguments[0].tensor_map->of = experiment.arguments[1].name = "a";
    QCOMPARE(names_with({map, count}), "map n a");
    QCOMPARE(names_with({count}), "n");
  }
};

QTEST_GUILESS_MAIN(EntryFollowerTest)
#include "entry_follower_test.moc"
