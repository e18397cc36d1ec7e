// What an exchanger asks about each exchange on a rank that has a GPU. The folder gpu/ builds on this one, and
// implements it.
#pragma once

#include <memory>
#include <span>

#include "exchange/field.hpp"
#include "progress/request.hpp"

namespace cohort::exchange {

// What the caller does once an exchange has started.
enum class Caller : uint8_t {
  waits_alone,  // it starts nothing else
  waits,        // for other calls of a batch too
  may_leave,    // Cohort, with a request
};

class GpuExchanger {
 public:
  GpuExchanger() = default;
  GpuExchanger(const GpuExchanger &) = delete;
  virtual ~GpuExchanger() = default;

  // Throws, and harms nothing, if the fields are refused: during a capture that they can't be part of, say.
  virtual void admit(std::span<const Field> fields) = 0;
  // For a plan: does now what the first start would otherwise have to, so that even that one can be captured.
  virtual void prepare(std::span<const Field> fields) = 0;
  // Admits the fields, and returns their submitted request. NULL leaves them to the host's engine.
  virtual std::unique_ptr<progress::Request> start(std::span<const Field> fields, Caller caller) = 0;
};

}  // namespace cohort::exchange
