#include "transports/shm/messages/channel.hpp"

#include <unistd.h>

#include <algorithm>

#include "support/error.hpp"
#include "transports/shm/copy.hpp"

namespace cohort::shm {
namespace {

constexpr size_t MiB = size_t{1} << 20;
constexpr size_t largest_chunk = size_t{32} << 10;
constexpr size_t least_chunk = 1024;
// What one rank's rings take in one plan, unless it has hundreds of partners on its node.
constexpr size_t plan_bytes = 1 * MiB;
// What all of a process's channels map.
constexpr size_t process_bytes = 32 * MiB;
// The MPI takes its pages as it goes, and dies if there are none.
constexpr size_t bytes_left_free = 16 * MiB;

std::atomic<size_t> mapped_bytes;

}  // namespace

Channel::Ring::Ring(std::span<const cohort_message_t> list) : messages(list.begin(), list.end()) {
  for (const cohort_message_t &each : list) total_bytes += each.bytes;
}

// Empty messages take a chunk too, so that a receive never ends before its send has started.
void Channel::Ring::cut_into(size_t bytes) {
  chunk_bytes = bytes;
  chunks = messages.empty() ? 0 : total_bytes == 0 ? 1 : (total_bytes - 1) / chunk_bytes + 1;
  data_offset = sizeof(Flag) + chunk_bytes <= line_bytes ? sizeof(Flag) : line_bytes;
  slot_bytes = round_up(data_offset + chunk_bytes, apart);
}

void Channel::Ring::rewind() {
  goal = position + chunks;
  message = offset = 0;
}

template <class Copy>
void Channel::Ring::pass_chunk(Copy copy) {
  std::byte *place = slot() + data_offset;
  for (size_t room = chunk_bytes; room != 0 && message < messages.size();) {
    const cohort_message_t &current = messages[message];
    const size_t length = std::min(room, current.bytes - offset);
    copy(place, static_cast<std::byte *>(current.buffer) + offset, length);
    place += length;
    room -= length;
    offset += length;
    if (offset == current.bytes) {
      ++message;
      offset = 0;
    }
  }
  ++position;
}

Channel::Channel(const cohort_site_t &site, const cohort_traffic_t &traffic)
    : out_({traffic.sends, traffic.send_count}), in_({traffic.receives, traffic.receive_count}), site_(site) {
  const size_t share = plan_bytes / slots / static_cast<size_t>(traffic.siblings) / apart * apart;
  out_.cut_into(std::min(out_.total_bytes, std::clamp(share, least_chunk, largest_chunk)));
}

Channel::~Channel() { mapped_bytes -= counted_bytes_; }

// Rank 1 opens a letterbox, rank 0 makes the file and posts it, and rank 1 takes it.
void Channel::connect(int step, const void *peer_card, void *card) {
  const Card &peer = *static_cast<const Card *>(peer_card);
  if (step == 0) {
    *static_cast<Card *>(card) = {
        site_.rank == 1 ? descriptor_socket_.emplace().address() : DescriptorSocket::Address{}, out_.chunk_bytes};
  } else if (step == 1) {
    in_.cut_into(peer.chunk_bytes);
    counted_bytes_ = file_bytes();
    if ((mapped_bytes += counted_bytes_) > process_bytes) {
      fail(COHORT_ERR_TRANSPORT, "this process's plans have used up their ", process_bytes / MiB, " MiB of /dev/shm");
    }
    if (site_.rank == 1) return;
    const FileDescriptor file = create_file();
    if (const size_t room = room_for(file); room < file_bytes() + bytes_left_free) {
      fail(COHORT_ERR_TRANSPORT, "/dev/shm has only ", room / 1024, " KiB free");
    }
    reserve(file, 0, file_bytes());
    attach(file);
    DescriptorSocket::post(file, peer.address);
  } else if (descriptor_socket_) {
    attach(descriptor_socket_->take());
    descriptor_socket_.reset();
  }
}

size_t Channel::file_bytes() const {
  return round_up(out_.bytes() + in_.bytes(), static_cast<size_t>(sysconf(_SC_PAGESIZE)));
}

// A new file holds zeros, which is how all counters start.
void Channel::attach(const FileDescriptor &file) {
  Ring &first = site_.rank == 0 ? out_ : in_;
  Ring &second = site_.rank == 0 ? in_ : out_;
  first.memory = mapping_.emplace(file, file_bytes()).data();
  second.memory = first.memory + first.bytes();
}

bool Channel::put() {
  if (out_.position == out_.goal) return false;
  if (out_.position - known_taken_ == slots) {
    known_taken_ = out_.taken().load(std::memory_order_acquire);
    if (out_.position - known_taken_ == slots) return false;
  }
  Flag &flag = *reinterpret_cast<Flag *>(out_.slot());
  out_.pass_chunk([](std::byte *slot, const std::byte *message, size_t bytes) { copy_in(slot, message, bytes); });
  flag.taken = in_.position;
  flag.written.store(out_.position, std::memory_order_release);
  return true;
}

bool Channel::take() {
  if (in_.position == in_.goal) return false;
  const Flag &flag = *reinterpret_cast<const Flag *>(in_.slot());
  if (flag.written.load(std::memory_order_acquire) != in_.position + 1) return false;
  known_taken_ = std::max(known_taken_, flag.taken);
  in_.pass_chunk([](const std::byte *slot, std::byte *message, size_t bytes) { copy_bytes(message, slot, bytes); });
  in_.taken().store(in_.position, std::memory_order_release);
  return true;
}

void Channel::start() {
  out_.rewind();
  put();
  in_.rewind();
}

void Channel::advance(unsigned patience, int *done) {
  for (unsigned polls = 0; out_.position != out_.goal || in_.position != in_.goal;) {
    const bool has_put = put();
    if (take() || has_put) {
      polls = 0;
    } else if (polls++ < patience) {
      relax();
    } else {
      return;
    }
  }
  if (out_.chunks != 0) prepare_to_write(out_.slot(), out_.data_offset + out_.chunk_bytes);
  *done = 1;
}

}  // namespace cohort::shm
