wattlab_test(dsl_builder SOURCES builder_test.cpp USES wattlab_dsl rapidcheck)
wattlab_test(dsl_lua SOURCES lua_test.cpp USES wattlab_front_end_lua)
wattlab_test(dsl_sandbox SOURCES sandbox_test.cpp USES wattlab_dsl_lua wattlab_lua)
wattlab_test(dsl_program SOURCES program_test.cpp NEEDS wattlab wattlab-jit)
