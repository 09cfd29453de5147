wattlab_library(wattlab_study PCH json
  SOURCES energy_total.cpp foreground.cpp kernel_comparison.cpp phase_watch.cpp roofline.cpp
          ranking.cpp run_figures.cpp study.cpp study_fields.cpp study_json.cpp sweep.cpp
          sweep_state.cpp usage.cpp
  USES wattlab_lab wattlab_measure wattlab_phases)
