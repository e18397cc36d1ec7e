/* Where Cohort's core and a transport meet. See cohort-transport(7).
 *
 * A transport moves tagged bytes, runs whole collectives, or both. It imports no symbol from the core, which hands it
 * a table of services. No entry waits for a peer. One thread at a time uses a link.
 *
 * Tables begin with their size. Every struct here but cohort_signature_t grows only at its end. */
#ifndef COHORT_TRANSPORT_H
#define COHORT_TRANSPORT_H

#include "cohort.h"
#include "cohort_device.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Changes only when an old transport can no longer work. */
#define COHORT_TRANSPORT_ABI 1

/* ---- Messages ---- */

/* A message never meets a receive of another lane. Within a lane, messages from one rank match in order. */
typedef enum {
  COHORT_LANE_COLLECTIVE = 0, /* no wildcards, and a receive has its message's size unless the program is wrong */
  COHORT_LANE_USER = 1        /* cohort_send and cohort_recv: wildcards, and receives of any size */
} cohort_lane_t;
#define COHORT_LANES 2

typedef enum {
  COHORT_TRANSFER_PENDING = 0,
  COHORT_TRANSFER_DONE = 1,
  COHORT_TRANSFER_CANCELLED = 2
} cohort_transfer_state_t;

/* One send or receive. The core owns it, and keeps it in place while it is pending. */
typedef struct {
  void *buffer;
  size_t bytes;
  int peer; /* a finished receive has the sender here, */
  int tag;  /* and the message's tag here: from 0 to COHORT_MAX_TAG */
  cohort_lane_t lane;
  cohort_memory_t memory;
  void *stream;
  cohort_transfer_state_t state; /* pending at first; the transport changes it */
  size_t message_bytes;          /* of a finished receive. What exceeds `bytes` is dropped. */
  void *own[4];                  /* the transport's to use */
} cohort_transfer_t;

typedef struct {
  void *buffer;
  size_t bytes;
} cohort_message_t;

/* A plan's messages between two ranks, in host memory. One rank's sends are the other's receives, in order and size. */
typedef struct {
  const cohort_message_t *sends;
  size_t send_count;
  const cohort_message_t *receives;
  size_t receive_count;
  int siblings; /* how many channels this rank opens for the plan, this one included */
} cohort_traffic_t;

/* ---- Whole collectives ---- */

/* The program's call, as far as all ranks must agree on it. Equal calls have equal bytes here. */
typedef struct {
  uint64_t sequence; /* 1 for the group's first collective */
  uint64_t count;
  uint32_t element_size;
  int32_t root;
  uint32_t counts_digest; /* of the counts, where every rank passes the same ones */
  uint8_t collective;
  uint8_t dtype;
  uint16_t op;
} cohort_signature_t;

/* A checked call. It stays in place until it is done. A buffer or an array that this rank doesn't use is NULL. */
typedef struct {
  cohort_collective_t collective;
  int root;
  const void *send;
  void *recv;
  size_t count; /* one block; in a v form, this rank's own */
  size_t element_size;
  /* Of a v form, for each side that has a block for every rank. Offsets are always given. */
  const size_t *send_counts;
  const size_t *send_offsets;
  const size_t *recv_counts;
  const size_t *recv_offsets;
  cohort_dtype_t dtype;
  cohort_op_t op;
  int in_place;   /* a local fact */
  int has_factor; /* whether this is a premultiplied sum, */
  double factor;  /* and if so, this rank's factor */
  cohort_memory_t memory;
  unsigned patience; /* how many fruitless polls the transport may make before it returns */
  void *stream;
  cohort_signature_t signature; /* where the core has cut the program's call into parts, that of the whole */
} cohort_call_t;

#define COHORT_COLLECTIVE_BIT(collective) ((uint64_t)1 << (collective))

/* What a link can do: the same on all its ranks. Later it may fail, but not decline. It starts as zeros. */
typedef struct {
  uint64_t collectives;       /* the COHORT_COLLECTIVE_BIT of each that `start` takes */
  size_t max_reduced_element; /* in bytes */
  const char *warning;        /* for the user, if the link is worse than it could be */
} cohort_offer_t;

/* ---- What the core gives a transport ---- */

typedef struct cohort_site cohort_site_t;

typedef struct {
  size_t struct_size;
  /* Gives the cause of the failure that the running entry is about to return. The text is copied. */
  void (*explain)(const cohort_site_t *site, const char *text);
  /* Words a disagreement, from each rank's signature of one call; NULL stands for a rank that has not made it. */
  void (*describe_mismatch)(const cohort_site_t *site, const cohort_signature_t *const *signatures, char *text,
                            size_t capacity);
  /* Reduces `count` elements of each input, in that order, with the call's operator. `out` may be one of them.
   * `factors` has one entry for each input, and is read only if the call has a factor. */
  void (*fold)(const cohort_call_t *call, void *out, const void *const *inputs, const double *factors, int ranks,
               size_t count);
  /* Writes the identity of the call's operator, or nothing if it has none. */
  void (*fill_identity)(const cohort_call_t *call, void *out, size_t count);
  /* Copies from the host into the device buffer of a receive, and returns when that is done. For rare cases. */
  cohort_result_t (*fill_device_buffer)(const cohort_transfer_t *transfer, const void *from, size_t bytes);
  /* With COHORT_TRANSPORT_STREAMS: whether `abort` and `close` must end even a launch that is waiting for a peer. If
   * not, they may leave it behind, and the core keeps its stream alive. */
  int (*must_be_abortable)(const cohort_site_t *site);
  /* `start` may call this when its part of a short call is on its way, and before it waits for the others'. The core
   * then does some nanoseconds of work that would otherwise delay the call's return. */
  void (*before_waiting)(const cohort_site_t *site);
} cohort_services_t;

/* The ranks that one link connects: a group, or a part of one. It lasts as long as the link. */
struct cohort_site {
  size_t struct_size;
  const cohort_services_t *services;
  int rank;
  int size;
  const int *group_ranks; /* each rank's number in the group, for messages to the user */
  const void *mpi_comms;  /* for the built-in MPI transport: an MPI_Comm for each lane */

  /* For a transport with COHORT_TRANSPORT_STREAMS: this rank's GPU, and the means to make it current. */
  int device;
  const cohort_device_t *devices;
};

/* ---- What a transport gives the core ---- */

/* In `flags`: it connects only ranks of one node. */
#define COHORT_TRANSPORT_ONE_NODE 1U
/* In `flags`: it takes only memory of the site's GPU, and "done" means ordered on the stream that came with the work.
 * Its messages have no tags and equal sizes at both ends. `start`, `send` and `recv` only note their work, any number
 * of times; the next `advance` or `test` launches all of it as one, in no order. The first call of the last step of
 * `connect` likewise only notes it. */
#define COHORT_TRANSPORT_STREAMS 2U

/* Entries that a transport has no use for are NULL. A failure after set-up breaks the group. */
typedef struct {
  size_t struct_size;
  unsigned abi;
  unsigned flags;
  const char *name;

  /* Set-up. After `open` come `connect_steps` calls of `connect`. Each may fill in a card of `card_size` bytes, and
   * reads all ranks' cards from the step before. It is called again until it sets *done. The ranks vote after each
   * step: if one fails, all close the link, and the group does without it. */
  size_t card_size;
  int connect_steps;
  cohort_result_t (*open)(const cohort_site_t *site, void **link);
  cohort_result_t (*connect)(void *link, int step, const void *cards, void *card, int *done);
  void (*offer)(void *link, cohort_offer_t *offer);
  void (*close)(void *link);

  /* Called now and then while the group waits for anything. */
  cohort_result_t (*progress)(void *link);
  /* The group has broken. Drop the running collective, and tell the peers if there is a way. */
  void (*abort)(void *link, cohort_result_t result, const char *text);

  /* Messages. `test` is called on every pending transfer in turn. `cancel` ends a receive that has met no message,
   * and leaves any other alone. After `abandon` the transfer is gone; it is left pending if its buffer may still be
   * touched. */
  cohort_result_t (*send)(void *link, cohort_transfer_t *transfer);
  cohort_result_t (*recv)(void *link, cohort_transfer_t *transfer);
  cohort_result_t (*test)(void *link, cohort_transfer_t *transfer);
  cohort_result_t (*cancel)(void *link, cohort_transfer_t *transfer);
  void (*abandon)(void *link, cohort_transfer_t *transfer);

  /* Whole collectives, one at a time. `advance` follows `start` until one of them sets *done. */
  cohort_result_t (*start)(void *link, const cohort_call_t *call, int *done);
  cohort_result_t (*advance)(void *link, int *done);
  /* The name of the way in which it would run a collective on blocks of this size. */
  const char *(*algorithm)(void *link, cohort_collective_t collective, size_t block_bytes);
  /* For the report of a timeout: raises sequences[g] to that of the latest call that group rank g is known to have
   * made. */
  void (*arrivals)(void *link, uint64_t *sequences);
  /* Whether `start` takes this call, among those on offer. It may read only the collective, type and operator. */
  int (*takes)(const cohort_call_t *call);

  /* With COHORT_TRANSPORT_STREAMS. `launch` launches as one what several links have noted, as a thread must that drives
   * several ranks; a failure is explained to the first. `finish` precedes `close` on a link that has not failed, and is
   * called until it sets *done. */
  cohort_result_t (*launch)(void *const *links, int count);
  cohort_result_t (*finish)(void *link, int *done);

  /* A channel carries the same traffic again and again, and needs no link. Its site has two ranks, and `explain` as its
   * only service. `traffic` lasts only during `open_channel`. Each of the `channel_steps` calls of `connect_channel`
   * may fill in a card, and reads the peer's from the step before. If one fails, both ranks close the channel and send
   * messages instead. Later, either may close it while the other still receives.
   * `advance_channel` follows each `start_channel` until it sets *done, and may be called after that. */
  size_t channel_card_size;
  int channel_steps;
  cohort_result_t (*open_channel)(const cohort_site_t *site, const cohort_traffic_t *traffic, void **channel);
  cohort_result_t (*connect_channel)(void *channel, int step, const void *peer_card, void *card);
  cohort_result_t (*start_channel)(void *channel);
  cohort_result_t (*advance_channel)(void *channel, unsigned patience, int *done);
  void (*close_channel)(void *channel);
} cohort_transport_t;

/* ---- Modules ---- */

/* The module NAME is the file NAME.so, which exports one symbol: a cohort_module_t called cohort_module. It is loaded
 * when first needed, and never unloaded. */
typedef struct {
  size_t struct_size;
  unsigned abi;
  /* Called once. Gives the version of the library that the module stands on, and returns NULL if the module can work
   * in this process, or else the reason, which must last. */
  const char *(*probe)(int *major, int *minor, int *patch);
  const cohort_transport_t *transport; /* either may be NULL */
  const cohort_device_t *device;
} cohort_module_t;

COHORT_API extern const cohort_module_t cohort_module;

#ifdef __cplusplus
}
#endif

#endif
