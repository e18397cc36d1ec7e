/* The example transport, with channels over stream sockets. With TEST_CHANNEL_FAILS, one end of each fails to connect.
 */
#define cohort_module example_module
#include "examples/transport.c" /* NOLINT(bugprone-suspicious-include) */
#undef cohort_module

#include <stdio.h>

/* Each message is followed by one byte, so that an empty one is waited for too. */
struct direction {
  cohort_message_t *messages;
  size_t count, next, offset;
};

struct channel {
  const cohort_site_t *site;
  int listener, socket, starts;
  struct direction out, in;
};

static struct direction direction_of(const cohort_message_t *messages, size_t count) {
  struct direction direction = {calloc(count + 1, sizeof *messages), count, count, 0};
  if (count != 0) memcpy(direction.messages, messages, count * sizeof *messages);
  return direction;
}

static cohort_result_t open_channel(const cohort_site_t *site, const cohort_traffic_t *traffic, void **state) {
  struct channel *channel = *state = malloc(sizeof *channel);
  *channel = (struct channel){site,
                              -1,
                              -1,
                              0,
                              direction_of(traffic->sends, traffic->send_count),
                              direction_of(traffic->receives, traffic->receive_count)};
  return COHORT_SUCCESS;
}

static cohort_result_t connect_channel(void *state, int step, const void *peer_card, void *own_card) {
  struct channel *channel = state;
  const struct card *peer = peer_card;
  struct card *own = own_card;
  int is_fine = 1;
  if (step == 0 && channel->site->rank == 0) {
    own->address.sun_family = AF_UNIX;
    own->length = sizeof own->address;
    channel->listener = socket(AF_UNIX, SOCK_STREAM, 0);
    is_fine = channel->listener >= 0 &&
              bind(channel->listener, (struct sockaddr *)&own->address, sizeof(sa_family_t)) == 0 &&
              listen(channel->listener, 1) == 0 &&
              getsockname(channel->listener, (struct sockaddr *)&own->address, &own->length) == 0;
  } else if (step == 1 && channel->site->rank == 1) {
    channel->socket = socket(AF_UNIX, SOCK_STREAM, 0);
    is_fine = channel->socket >= 0 && getenv("TEST_CHANNEL_FAILS") == NULL &&
              connect(channel->socket, (const struct sockaddr *)&peer->address, peer->length) == 0;
  } else if (step == 2 && channel->site->rank == 0) {
    channel->socket = accept(channel->listener, NULL, NULL);
    is_fine = channel->socket >= 0;
  }
  if (!is_fine) channel->site->services->explain(channel->site, "its socket failed");
  return is_fine ? COHORT_SUCCESS : COHORT_ERR_TRANSPORT;
}

static cohort_result_t start_channel(void *state) {
  struct channel *channel = state;
  channel->out.next = channel->in.next = 0;
  ++channel->starts;
  return COHORT_SUCCESS;
}

/* Says whether all of its messages have passed. */
static int pass(int socket, struct direction *direction, int sends) {
  while (direction->next < direction->count) {
    const cohort_message_t message = direction->messages[direction->next];
    const int is_at_end = direction->offset == message.bytes;
    char end = 0;
    char *data = is_at_end ? &end : (char *)message.buffer + direction->offset;
    const size_t bytes = is_at_end ? 1 : message.bytes - direction->offset;
    const ssize_t moved =
        sends ? send(socket, data, bytes, MSG_DONTWAIT | MSG_NOSIGNAL) : recv(socket, data, bytes, MSG_DONTWAIT);
    if (moved <= 0) return 0;
    direction->offset = is_at_end ? 0 : direction->offset + (size_t)moved;
    direction->next += (size_t)is_at_end;
  }
  return 1;
}

static cohort_result_t advance_channel(void *state, unsigned patience, int *done) {
  struct channel *channel = state;
  const int has_sent = pass(channel->socket, &channel->out, 1);
  (void)patience;
  *done = pass(channel->socket, &channel->in, 0) && has_sent;
  return COHORT_SUCCESS;
}

static void close_channel(void *state) {
  static int has_told;
  struct channel *channel = state;
  if (channel->starts != 0 && has_told++ == 0) puts("a channel was started");
  if (channel->listener >= 0) close(channel->listener);
  if (channel->socket >= 0) close(channel->socket);
  free(channel->out.messages);
  free(channel->in.messages);
  free(channel);
}

static cohort_transport_t with_channels;

static const char *fill_in_table(int *major, int *minor, int *patch) {
  *major = *minor = *patch = 0;
  with_channels = transport;
  with_channels.channel_card_size = sizeof(struct card);
  with_channels.channel_steps = 3;
  with_channels.open_channel = open_channel;
  with_channels.connect_channel = connect_channel;
  with_channels.start_channel = start_channel;
  with_channels.advance_channel = advance_channel;
  with_channels.close_channel = close_channel;
  return NULL;
}

const cohort_module_t cohort_module = {.struct_size = sizeof cohort_module,
                                       .abi = COHORT_TRANSPORT_ABI,
                                       .probe = fill_in_table,
                                       .transport = &with_channels};
