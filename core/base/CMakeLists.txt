wattlab_library(wattlab_base
  SOURCES descriptor.cpp diagnostic.cpp files.cpp host.cpp library.cpp process.cpp result.cpp source.cpp
          temporary.cpp text.cpp units.cpp
  USES fmt::fmt tl::expected ${CMAKE_DL_LIBS})
