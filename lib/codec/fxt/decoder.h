/* SPDX-License-Identifier: MIT */
#pragma once

/* Turns FXT that the encoder wrote, one file or several in a row, back into events. */

#include "base/io.h"
#include "model/event.h"

struct decoder;

/* The caller frees *ret with decoder_free(), which accepts NULL. */
int decoder_new(read_fn read, void *userdata, struct decoder **ret);
void decoder_free(struct decoder *decoder);
DEFINE_CLEANUP(struct decoder *, decoder_free)

/*
 * Returns how many events it has put in *ret, where they last until the next call, or 0 at the
 * end. Once all sound events are out, it fails with
 *
 *   -EMEDIUMTYPE      if the input is not FXT,
 *   -ENOMSG           if it is another program's FXT,
 *   -EPROTONOSUPPORT  if it has a newer format version,
 *   -ENODATA          if it is cut off,
 *   -EBADMSG          if it is corrupt,
 *
 * or with the callback's error.
 */
int decoder_read(struct decoder *decoder, const struct event **ret);
/* Where in the input the last record, or the damage, begins. */
uint64_t decoder_offset(const struct decoder *decoder);
