wattlab_library(wattlab_mil_ops
  SOURCES
    check.cpp lowering.cpp op.cpp table.cpp
    ir/arrays.cpp ir/graph.cpp ir/interpret.cpp ir/scalar.cpp
    families/activation.cpp families/control.cpp families/convolution.cpp
    families/detection.cpp families/elementwise.cpp
    families/gather.cpp families/generator.cpp families/linear.cpp families/normalization.cpp
    families/quantization.cpp families/recurrent.cpp families/reduction.cpp families/resize.cpp
    families/shape.cpp families/slice.cpp families/sort.cpp
  USES wattlab_mil)
