wattlab_library(wattlab_selftest PCH json
  SOURCES cases.cpp judgement.cpp redaction.cpp report.cpp selftest.cpp survey.cpp
  USES wattlab_lab wattlab_telemetry)
