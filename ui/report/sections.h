#pragma once

#include "core/session/session.h"
#include "ui/report/document.h"

/// Each adds the blocks of one section, or none if it has nothing to say.
namespace wattlab::ui::report {

// results.cpp
void add_runs(const session::Session& session, Blocks& blocks);
void add_comparisons(const session::Session& session, Blocks& blocks);
void add_sweeps(const session::Session& session, Blocks& blocks);
void add_programs(const session::Session& session, Blocks& blocks);
void add_rooflines(const session::Session& session, Blocks& blocks);

// phases.cpp
void add_phases(const lab::Phases& phases, Blocks& blocks);

// profiles.cpp
void add_profiles(const session::Session& session, Blocks& blocks);
void add_layers(const session::Session& session, Blocks& blocks);

// setting.cpp
void add_timeline(const session::Session& session, Blocks& blocks);
void add_sources(const session::Session& session, Blocks& blocks);
void add_machine(const session::Session& session, Blocks& blocks);
void add_method(const session::Session& session, Blocks& blocks);

/// Without the columns in which no row has anything. One with no rows is left out.
void add_table(Table table, Blocks& blocks);
/// Says so, if only the last `most` of `count` things are shown. Gives how many to skip.
std::size_t skip_early(std::size_t count, std::size_t most, std::string_view things,
                       Blocks& blocks);

}  // namespace wattlab::ui::report
