// What cohort_refuse tells the place where exceptions become results.
#pragma once

namespace cohort {

// While a language binding makes a call that it has spoilt on purpose: why. It replaces the cause of a refusal.
inline thread_local const char *cause_of_spoilt_call = nullptr;

}  // namespace cohort
