wattlab_test(mil_ops SOURCES ops_test.cpp cases.cpp
  USES wattlab_backend_cpu wattlab_jit_mil wattlab_jit_mlir wattlab_mil_ops)
wattlab_test(mil_model SOURCES model_test.cpp
  USES wattlab_jit_mil wattlab_jit_mlir wattlab_mil_ops)
wattlab_test(mil_corpus SOURCES corpus_test.cpp NEEDS wattlab wattlab-jit)
