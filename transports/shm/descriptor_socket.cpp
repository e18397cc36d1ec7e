#include "transports/shm/descriptor_socket.hpp"

#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstring>

namespace cohort::shm {
namespace {

FileDescriptor new_socket() {
  return {socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "open a local socket"};
}

sockaddr_un socket_name(const DescriptorSocket::Address &address) {
  sockaddr_un name{};
  name.sun_family = AF_UNIX;
  std::snprintf(&name.sun_path[1], sizeof name.sun_path - 1, "cohort-%016" PRIx64 "%016" PRIx64, address.name[0],
                address.name[1]);
  return name;
}

// A message that holds the receiver's secret and one file descriptor.
struct Datagram {
  Datagram() {
    header.msg_iov = &body;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }
  Datagram(const Datagram &) = delete;

  decltype(DescriptorSocket::Address::secret) secret{};
  iovec body{secret.data(), sizeof secret};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

}  // namespace

DescriptorSocket::DescriptorSocket() : socket_(new_socket()) {
  if (getrandom(&address_, sizeof address_, 0) != sizeof address_) raise_errno("get random bytes");
  const sockaddr_un name = socket_name(address_);
  if (bind(socket_.get(), reinterpret_cast<const sockaddr *>(&name), sizeof name) != 0)
    raise_errno("name a local socket");
}

void DescriptorSocket::post(const FileDescriptor &file, const Address &to) {
  Datagram datagram;
  datagram.secret = to.secret;
  sockaddr_un name = socket_name(to);
  datagram.header.msg_name = &name;
  datagram.header.msg_namelen = sizeof name;
  cmsghdr *rights = CMSG_FIRSTHDR(&datagram.header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(sizeof(int));
  const int number = file.get();
  std::memcpy(CMSG_DATA(rights), &number, sizeof number);
  // A new socket for each datagram, since unread ones count against their sender's buffer.
  if (sendmsg(new_socket().get(), &datagram.header, MSG_NOSIGNAL) < 0)
    raise_errno("reach a rank with the same host name");
}

FileDescriptor DescriptorSocket::take() {
  for (;;) {
    Datagram datagram;
    // Without the padding, in which the kernel could put a second file descriptor that would leak.
    datagram.header.msg_controllen = CMSG_LEN(sizeof(int));
    if (recvmsg(socket_.get(), &datagram.header, MSG_CMSG_CLOEXEC) < 0) raise_errno("receive the shared file");
    const cmsghdr *rights = CMSG_FIRSTHDR(&datagram.header);
    if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS || rights->cmsg_len != CMSG_LEN(sizeof(int))) continue;
    int number = -1;
    std::memcpy(&number, CMSG_DATA(rights), sizeof number);
    FileDescriptor file(number, "receive the shared file");
    if (datagram.secret == address_.secret) return file;
  }
}

}  // namespace cohort::shm
