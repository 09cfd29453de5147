wattlab_library(wattlab_record PCH json
  SOURCES describe.cpp field_lists.cpp fields.cpp language.cpp params.cpp run.cpp run_json.cpp
          run_text.cpp verdict.cpp
  USES wattlab_kernel)
