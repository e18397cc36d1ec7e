compatibility_tests = %D%/programs.sh %D%/settings.sh %D%/tools.sh
TESTS += $(compatibility_tests)
EXTRA_DIST += $(compatibility_tests) %D%/0.1 %D%/common.bash %D%/routes.c %D%/sections.f90
