wattlab_library(wattlab_record PCH json
  SOURCES debug_fields.cpp debug_text.cpp describe.cpp field_lists.cpp fields.cpp findings.cpp language.cpp
          launch_plan_fields.cpp layer_fields.cpp layer_text.cpp params.cpp run.cpp run_json.cpp
          run_text.cpp verdict.cpp
  USES wattlab_kernel)
