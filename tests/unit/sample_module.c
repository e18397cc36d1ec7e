/* The least that a module can be, built for the ABI in SAMPLE_ABI. */
#include <stdlib.h>

#include "cohort_transport.h"

#ifndef SAMPLE_ABI
#define SAMPLE_ABI COHORT_TRANSPORT_ABI
#endif

static cohort_result_t open_link(const cohort_site_t *site, void **link) {
  (void)site;
  *link = NULL;
  return COHORT_SUCCESS;
}

static cohort_result_t refuse(void *link, cohort_transfer_t *transfer) {
  (void)link;
  (void)transfer;
  return COHORT_ERR_TRANSPORT;
}

static void abandon(void *link, cohort_transfer_t *transfer) { refuse(link, transfer); }

static cohort_result_t open_channel(const cohort_site_t *site, const cohort_traffic_t *traffic, void **channel) {
  (void)traffic;
  return open_link(site, channel);
}

/* Unless SAMPLE_CHANNEL is set, it is as if built when the table ended before `channel_card_size`. */
static cohort_transport_t table = {
    .abi = SAMPLE_ABI,
    .name = "sample",
    .open = open_link,
    .close = free,
    .send = refuse,
    .recv = refuse,
    .test = refuse,
    .cancel = refuse,
    .abandon = abandon,
    .channel_card_size = 99,
    .open_channel = open_channel,
};

static const char *probe(int *major, int *minor, int *patch) {
  *major = 3;
  *minor = 1;
  *patch = 4;
  const int has_half_a_channel = getenv("SAMPLE_CHANNEL") != NULL;
  table.struct_size = has_half_a_channel ? sizeof table : offsetof(cohort_transport_t, channel_card_size);
  return getenv("SAMPLE_TROUBLE");
}

const cohort_module_t cohort_module = {sizeof(cohort_module_t), SAMPLE_ABI, probe, &table, NULL};
