wattlab_test(experiment SOURCES experiment_test.cpp USES wattlab_experiment)
wattlab_test(resolve SOURCES resolve_test.cpp USES wattlab_experiment)
