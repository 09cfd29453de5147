wattlab_library(wattlab_study PCH json
  SOURCES contest.cpp energy_total.cpp foreground.cpp roofline.cpp ranking.cpp study.cpp
          study_fields.cpp study_json.cpp sweep.cpp sweep_state.cpp usage.cpp
  USES wattlab_lab wattlab_measure)
