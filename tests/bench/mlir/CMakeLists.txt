pkg_check_modules(OPENBLAS QUIET IMPORTED_TARGET openblas)
find_library(DNNL_LIBRARY dnnl)

if(OPENBLAS_FOUND AND DNNL_LIBRARY)
  wattlab_bench(mlir
    SOURCES bench.cpp
    USES wattlab_mlir_harness PkgConfig::OPENBLAS ${DNNL_LIBRARY} ${CMAKE_DL_LIBS})
endif()
