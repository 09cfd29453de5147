add_subdirectory(picture)

wattlab_library(wattlab_ui_report MOC PCH qt
  SOURCES charts.cpp comparison_finding.cpp export_menu.cpp findings.cpp html.cpp names.cpp
          pdf.cpp phases.cpp profiles.cpp
          reading_findings.cpp report.cpp results.cpp setting.cpp sweep_finding.cpp wording.cpp
  USES wattlab_session_export wattlab_ui_picture
  PRIVATE wattlab_ui_jobs wattlab_ui_monitor wattlab_ui_runs)
