libinternal_la_SOURCES += \
  %D%/call.cpp %D%/call.hpp \
  %D%/checker.cpp %D%/checker.hpp \
  %D%/executor.cpp %D%/executor.hpp \
  %D%/runner.hpp \
  %D%/runner_oob.cpp %D%/runner_oob.hpp \
  %D%/selection.cpp %D%/selection.hpp \
  %D%/team.cpp %D%/team.hpp \
  %D%/tuning.cpp %D%/tuning.hpp \
  %D%/workspace.hpp \
  %D%/algorithms/algorithms.hpp \
  %D%/algorithms/allgather.cpp \
  %D%/algorithms/alltoall.cpp \
  %D%/algorithms/barrier.cpp \
  %D%/algorithms/broadcast.cpp \
  %D%/algorithms/catalogue.hpp \
  %D%/algorithms/fold.cpp %D%/algorithms/fold.hpp \
  %D%/algorithms/gather.cpp \
  %D%/algorithms/hypercube.hpp \
  %D%/algorithms/layout.hpp \
  %D%/algorithms/reduce.cpp \
  %D%/algorithms/reduce_scatter.cpp \
  %D%/algorithms/ring.hpp \
  %D%/algorithms/rules.cpp %D%/algorithms/rules.hpp \
  %D%/algorithms/scan.cpp \
  %D%/algorithms/spread.cpp %D%/algorithms/spread.hpp \
  %D%/algorithms/tree.hpp \
  %D%/gpu/keys.cpp %D%/gpu/keys.hpp \
  %D%/gpu/nccl_rules.cpp %D%/gpu/nccl_rules.hpp \
  %D%/gpu/piece.cpp %D%/gpu/piece.hpp \
  %D%/gpu/route.cpp %D%/gpu/route.hpp \
  %D%/gpu/route_set_up.cpp \
  %D%/gpu/runner.cpp %D%/gpu/runner.hpp \
  %D%/gpu/staging.cpp %D%/gpu/staging.hpp \
  %D%/gpu/workspace.cpp %D%/gpu/workspace.hpp \
  %D%/hierarchy/alltoall.cpp \
  %D%/hierarchy/block_stages.hpp \
  %D%/hierarchy/blocks.cpp \
  %D%/hierarchy/build.cpp %D%/hierarchy/build.hpp \
  %D%/hierarchy/hierarchy.cpp %D%/hierarchy/hierarchy.hpp \
  %D%/hierarchy/levels.cpp %D%/hierarchy/levels.hpp \
  %D%/hierarchy/partition.cpp %D%/hierarchy/partition.hpp \
  %D%/hierarchy/parts.cpp %D%/hierarchy/parts.hpp \
  %D%/hierarchy/relay.cpp \
  %D%/hierarchy/rooted.cpp \
  %D%/hierarchy/stages.cpp %D%/hierarchy/stages.hpp \
  %D%/hierarchy/vectors.cpp \
  %D%/schedule/schedule.hpp
