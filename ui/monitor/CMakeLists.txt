wattlab_library(wattlab_ui_monitor MOC PCH qt
  SOURCES
    alerts.cpp core_bars.cpp details.cpp process_table.cpp
    axes.cpp bands.cpp chart.cpp chart_input.cpp chart_picture.cpp device_tile.cpp device_grid.cpp
    feed.cpp figure_table.cpp legend_line.cpp marks.cpp monitor_tab.cpp phase_table.cpp readout.cpp
    timeline.cpp traces.cpp viewport.cpp
  USES wattlab_telemetry wattlab_ui_common wattlab_ui_picture
  PRIVATE wattlab_phases wattlab_qcustomplot)
