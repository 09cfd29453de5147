wattlab_test(experiment SOURCES experiment_test.cpp USES wattlab_experiment)
