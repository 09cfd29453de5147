wattlab_library(wattlab_base
  SOURCES descriptor.cpp diagnostic.cpp diff.cpp draft.cpp file_stamps.cpp
          files.cpp host.cpp leftovers.cpp library.cpp
          process.cpp result.cpp source.cpp temporary.cpp text.cpp units.cpp write_plan.cpp
  USES fmt::fmt tl::expected ${CMAKE_DL_LIBS})
target_include_directories(wattlab_base SYSTEM PRIVATE ${UTF8CPP_INCLUDE_DIR})
