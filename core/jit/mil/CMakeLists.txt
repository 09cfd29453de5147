wattlab_library(wattlab_jit_mil
  SOURCES compile.cpp dependence.cpp fuse.cpp model_places.cpp pool.cpp print_formula.cpp print_generic.cpp
          print_module.cpp print_statement.cpp probe.cpp profile.cpp stage.cpp stopwatch.cpp
          value_log.cpp value_stats.cpp
  USES wattlab_kernel
  PRIVATE wattlab_jit_mlir wattlab_mil_ops)
