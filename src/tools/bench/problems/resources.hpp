// Owners of what the ways are made from: arrays, datatypes and persistent requests.
#pragma once

#include <mpi.h>

#include <cstdlib>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <vector>

#include "support/rounding.hpp"
#include "support/text.hpp"

namespace cohort::bench {

// Zeroed, and starts on a page, so that no cell depends on where the allocator left off.
template <class Element>
class Array {
 public:
  explicit Array(size_t count) {
    constexpr size_t page = 4096;
    const size_t bytes = round_up(count * sizeof(Element) + 1, page);
    void *const memory = std::aligned_alloc(page, bytes);
    if (memory == nullptr) throw std::runtime_error(concat("no memory for an array of ", bytes, " bytes."));
    elements_.reset(static_cast<Element *>(std::memset(memory, 0, bytes)));
  }

  Element *data() const { return elements_.get(); }
  Element &operator[](size_t index) const { return data()[index]; }

 private:
  std::unique_ptr<Element, void (*)(void *)> elements_{nullptr, std::free};
};

class Datatypes {
 public:
  Datatypes() = default;
  ~Datatypes() {
    for (MPI_Datatype &type : types_) PMPI_Type_free(&type);
  }
  Datatypes(const Datatypes &) = delete;
  Datatypes &operator=(const Datatypes &) = delete;

  // A committed type, from one of the MPI's constructors and its arguments.
  template <class Constructor, class... Leading>
  MPI_Datatype make(Constructor constructor, Leading... leading) {
    MPI_Datatype &type = types_.emplace_back();
    constructor(leading..., &type);
    PMPI_Type_commit(&type);
    return type;
  }

 private:
  std::vector<MPI_Datatype> types_;
};

// The persistent requests of one round of messages.
class Round {
 public:
  Round() = default;
  ~Round() {
    for (MPI_Request &request : requests_) PMPI_Request_free(&request);
  }
  Round(const Round &) = delete;
  Round &operator=(const Round &) = delete;

  void add_receive(void *data, size_t count, MPI_Datatype type, int from, int tag) {
    PMPI_Recv_init(data, static_cast<int>(count), type, from, tag, MPI_COMM_WORLD, add(receives_++));
  }
  void add_send(const void *data, size_t count, MPI_Datatype type, int to, int tag) {
    PMPI_Send_init(data, static_cast<int>(count), type, to, tag, MPI_COMM_WORLD, add(size()));
  }

  void start_receives() { start(0, receives_); }
  void start_sends() { start(receives_, size()); }
  void wait() { PMPI_Waitall(size(), requests_.data(), statuses_.data()); }
  void run() {
    start(0, size());
    wait();
  }

 private:
  int size() const { return static_cast<int>(requests_.size()); }
  MPI_Request *add(int place) {
    statuses_.emplace_back();
    return &*requests_.emplace(requests_.begin() + place);
  }
  void start(int first, int end) {
    if (first < end) PMPI_Startall(end - first, requests_.data() + first);
  }

  std::vector<MPI_Request> requests_;  // the receives come first
  std::vector<MPI_Status> statuses_;
  int receives_ = 0;
};

}  // namespace cohort::bench
