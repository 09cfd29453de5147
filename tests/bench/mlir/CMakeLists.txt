pkg_check_modules(OPENBLAS QUIET IMPORTED_TARGET openblas)
find_library(DNNL_LIBRARY dnnl)

if(OPENBLAS_FOUND AND DNNL_LIBRARY)
  wattlab_bench(mlir
    SOURCES bench.cpp
    USES wattlab_jit_mil wattlab_mlir_harness PkgConfig::OPENBLAS ${DNNL_LIBRARY} ${CMAKE_DL_LIBS})
endif()

wattlab_bench(mlir_edit SOURCES edit_bench.cpp USES wattlab_lab)
add_dependencies(bench_mlir_edit wattlab wattlab-jit)
