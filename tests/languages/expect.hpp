// The checks of the C++ headers' tests.
#pragma once

#include "cohort.hpp"

inline void expect(bool holds, const char *what) {
  if (!holds) throw std::logic_error(what);
}

template <class Body>
void refused(const char *words, Body body) {
  try {
    body();
  } catch (const cohort::Error &error) {
    return expect(error.result() == COHORT_ERR_ARGUMENT && std::string(error.what()).find(words) != std::string::npos,
                  error.what());
  }
  expect(false, words);
}
