wattlab_library(wattlab_ui_data MOC PCH qt
  SOURCES canvas.cpp colouring.cpp data_view.cpp histogram_view.cpp image_view.cpp labels.cpp
          line_view.cpp mismatch_view.cpp option_bar.cpp tensor_model.cpp tensor_table.cpp
          zoom_canvas.cpp
  USES wattlab_tensor_view wattlab_ui_jobs wattlab_ui_picture)
