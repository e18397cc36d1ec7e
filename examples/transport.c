/* A transport module in C, over local datagram sockets. See cohort-transport(7).
 *
 *   cc -shared -fPIC $(pkg-config --cflags cohort) transport.c -o sockets.so
 *   COHORT_PLUGIN_PATH=$PWD mpiexec -n 3 cohort-conform sockets
 *
 * It is written to be read, not to be fast: every message is copied to the heap as it comes, and matched there. */
#define _GNU_SOURCE
#include <cohort_transport.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { fragment_bytes = 16384 };

/* What each rank tells the others. Anyone on the node can find a socket, so datagrams must bring its key. */
struct card {
  struct sockaddr_un address;
  socklen_t length;
  uint64_t key;
};

struct header {
  uint64_t key;
  size_t bytes; /* of the whole message */
  int sender, lane, tag;
};

struct message {
  struct message *next;
  struct header header;
  size_t arrived;
  char data[];
};

/* Pending transfers are linked through their own[0], oldest first. */
struct link {
  const cohort_site_t *site;
  int socket;
  struct card *cards;
  void *sends, *receives;
  size_t sent;              /* of the first send */
  struct message *messages; /* that no receive has taken, oldest first */
  struct message **coming;  /* the unfinished one from each rank */
};

static cohort_result_t failure(const cohort_site_t *site) {
  site->services->explain(site, strerror(errno));
  return COHORT_ERR_TRANSPORT;
}

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

/* Where the list points to `transfer`, or its end. */
static void **place_in(void **list, const cohort_transfer_t *transfer) {
  while (*list != NULL && *list != transfer) list = &((cohort_transfer_t *)*list)->own[0];
  return list;
}

/* ---- Set-up ---- */

static void close_link(void *state) {
  struct link *link = state;
  while (link->messages != NULL) {
    struct message *message = link->messages;
    link->messages = message->next;
    free(message);
  }
  if (link->socket >= 0) close(link->socket);
  free(link->coming);
  free(link->cards);
  free(link);
}

static cohort_result_t open_link(const cohort_site_t *site, void **state) {
  struct link *link = calloc(1, sizeof *link);
  if (link == NULL) return failure(site);
  link->site = site;
  link->cards = calloc((size_t)site->size, sizeof(struct card));
  link->coming = calloc((size_t)site->size, sizeof(struct message *));
  link->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (link->cards == NULL || link->coming == NULL || link->socket < 0) {
    const cohort_result_t result = failure(site);
    close_link(link);
    return result;
  }
  *state = link;
  return COHORT_SUCCESS;
}

static cohort_result_t connect_link(void *state, int step, const void *cards, void *own_card, int *done) {
  struct link *link = state;
  *done = 1;
  if (step == 1) {
    memcpy(link->cards, cards, (size_t)link->site->size * sizeof(struct card));
    return COHORT_SUCCESS;
  }
  /* Binding with no name makes the kernel choose one. */
  struct card card = {.address.sun_family = AF_UNIX, .length = sizeof card.address};
  if (bind(link->socket, (struct sockaddr *)&card.address, sizeof(sa_family_t)) != 0 ||
      getsockname(link->socket, (struct sockaddr *)&card.address, &card.length) != 0 ||
      getrandom(&card.key, sizeof card.key, 0) < 0) {
    return failure(link->site);
  }
  memcpy(own_card, &card, sizeof card);
  return COHORT_SUCCESS;
}

/* ---- Moving bytes ---- */

/* One send at a time, so that a message's fragments follow each other. */
static cohort_result_t push(struct link *link) {
  for (cohort_transfer_t *transfer = link->sends; transfer != NULL; transfer = link->sends) {
    struct card *to = &link->cards[transfer->peer];
    struct header header = {to->key, transfer->bytes, link->site->rank, (int)transfer->lane, transfer->tag};
    const size_t length = least(transfer->bytes - link->sent, fragment_bytes);
    struct iovec parts[] = {{&header, sizeof header}, {length ? (char *)transfer->buffer + link->sent : NULL, length}};
    const struct msghdr datagram = {
        .msg_name = &to->address, .msg_namelen = to->length, .msg_iov = parts, .msg_iovlen = 2};
    /* A peer that has ended the group refuses what is still sent to it, and needs none of that. */
    if (sendmsg(link->socket, &datagram, 0) < 0 && errno != ECONNREFUSED)
      return errno == EAGAIN ? COHORT_SUCCESS : failure(link->site);
    link->sent += length;
    if (link->sent < transfer->bytes) continue;
    link->sent = 0;
    link->sends = transfer->own[0];
    transfer->state = COHORT_TRANSFER_DONE;
  }
  return COHORT_SUCCESS;
}

static cohort_result_t pull(struct link *link) {
  for (;;) {
    struct {
      struct header header;
      char data[fragment_bytes];
    } in;
    const ssize_t size = recv(link->socket, &in, sizeof in, 0);
    if (size < 0) return errno == EAGAIN ? COHORT_SUCCESS : failure(link->site);
    if ((size_t)size < sizeof in.header || in.header.key != link->cards[link->site->rank].key) continue;

    struct message *message = link->coming[in.header.sender];
    if (message == NULL) {
      message = malloc(sizeof *message + in.header.bytes);
      if (message == NULL) return failure(link->site);
      *message = (struct message){.header = in.header};
      struct message **end = &link->messages;
      while (*end != NULL) end = &(*end)->next;
      *end = message;
    }
    memcpy(message->data + message->arrived, in.data, (size_t)size - sizeof in.header);
    message->arrived += (size_t)size - sizeof in.header;
    link->coming[in.header.sender] = message->arrived < in.header.bytes ? message : NULL;
  }
}

static int takes(const cohort_transfer_t *receive, const struct header *header) {
  return (int)receive->lane == header->lane && (receive->peer == COHORT_ANY_RANK || receive->peer == header->sender) &&
         (receive->tag == COHORT_ANY_TAG || receive->tag == header->tag);
}

/* Each receive, oldest first, takes the oldest whole message that it can. */
static void match(struct link *link) {
  for (void **place = &link->receives; *place != NULL;) {
    cohort_transfer_t *receive = *place;
    struct message **found = &link->messages;
    while (*found != NULL && ((*found)->arrived < (*found)->header.bytes || !takes(receive, &(*found)->header))) {
      found = &(*found)->next;
    }
    struct message *message = *found;
    if (message == NULL) {
      place = &receive->own[0];
      continue;
    }
    const size_t bytes = least(message->header.bytes, receive->bytes);
    if (bytes != 0) memcpy(receive->buffer, message->data, bytes);
    receive->peer = message->header.sender;
    receive->tag = message->header.tag;
    receive->message_bytes = message->header.bytes;
    receive->state = COHORT_TRANSFER_DONE;
    *place = receive->own[0];
    *found = message->next;
    free(message);
  }
}

/* ---- The entries for messages ---- */

static cohort_result_t progress(void *state) {
  cohort_result_t result = push(state);
  if (result == COHORT_SUCCESS) result = pull(state);
  match(state);
  return result;
}

static cohort_result_t start_send(void *state, cohort_transfer_t *transfer) {
  struct link *link = state;
  transfer->own[0] = NULL;
  *place_in(&link->sends, NULL) = transfer;
  return push(link);
}

static cohort_result_t start_recv(void *state, cohort_transfer_t *transfer) {
  struct link *link = state;
  transfer->own[0] = NULL;
  *place_in(&link->receives, NULL) = transfer;
  return COHORT_SUCCESS;
}

static cohort_result_t test(void *state, cohort_transfer_t *transfer) {
  (void)transfer;
  return progress(state);
}

static void withdraw(void **list, cohort_transfer_t *transfer) {
  void **place = place_in(list, transfer);
  if (*place == NULL) return;
  *place = transfer->own[0];
  transfer->state = COHORT_TRANSFER_CANCELLED;
}

static cohort_result_t cancel(void *state, cohort_transfer_t *transfer) {
  const cohort_result_t result = progress(state);
  withdraw(&((struct link *)state)->receives, transfer);
  return result;
}

static void abandon(void *state, cohort_transfer_t *transfer) {
  struct link *link = state;
  if (transfer == link->sends) link->sent = 0;
  withdraw(&link->sends, transfer);
  withdraw(&link->receives, transfer);
}

static const cohort_transport_t transport = {
    .struct_size = sizeof transport,
    .abi = COHORT_TRANSPORT_ABI,
    .flags = COHORT_TRANSPORT_ONE_NODE,
    .name = "sockets",
    .card_size = sizeof(struct card),
    .connect_steps = 2,
    .open = open_link,
    .connect = connect_link,
    .close = close_link,
    .progress = progress,
    .send = start_send,
    .recv = start_recv,
    .test = test,
    .cancel = cancel,
    .abandon = abandon,
};

const cohort_module_t cohort_module = {
    .struct_size = sizeof cohort_module, .abi = COHORT_TRANSPORT_ABI, .transport = &transport};
