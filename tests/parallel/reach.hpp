// Whether the ranks of a node may read and write each other's memory.
#pragma once

namespace cohort::test {

// Collective over the job. Whether every rank can read and write the next one's memory, as found without Cohort.
bool ranks_reach_each_other();

// Collective over the job. Where `here` is true, process_vm_readv and process_vm_writev fail for good.
// False if the kernel takes no filter.
bool forbid_reaching_on(bool here);

}  // namespace cohort::test
