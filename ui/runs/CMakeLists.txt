wattlab_library(wattlab_ui_runs MOC PCH qt
  SOURCES compare_view.cpp comparison_pictures.cpp difference_view.cpp figures.cpp line_diff.cpp
          plot.cpp roofline_view.cpp runs.cpp runs_model.cpp runs_tab.cpp sweep_model.cpp
          sweep_pictures.cpp sweep_view.cpp timing_view.cpp
  USES wattlab_session wattlab_ui_picture wattlab_ui_workbench
  PRIVATE wattlab_qcustomplot)
