wattlab_test(report PCH qt
  SOURCES report_test.cpp
  USES wattlab_ui_monitor wattlab_ui_report wattlab_ui_runs Qt6::Svg
  NEEDS wattlab wattlab-gui)
