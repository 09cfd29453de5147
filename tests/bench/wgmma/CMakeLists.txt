pkg_check_modules(OPENBLAS QUIET IMPORTED_TARGET openblas)

if(OPENBLAS_FOUND)
  wattlab_bench(wgmma SOURCES wgmma_bench.cpp USES wattlab_jit_ptx wattlab_ptx PkgConfig::OPENBLAS)
endif()
