/* SPDX-License-Identifier: MIT */
#pragma once

/* Taking over the terminal, to draw on it and read single keys. */

#include <stdbool.h>
#include <stddef.h>

/* Makes Ctrl-C and the like end the wait for a key. With draw, takes over the terminal too. */
void screen_begin(bool draw);
void screen_end(void);

/* Replaces what is shown, cutting what does not fit. */
void screen_draw(const char *text);
size_t screen_rows(void);

#define KEY_QUIT 'q'
/* Returns a key, KEY_QUIT after a signal, or 0 once the descriptor is readable. */
int screen_wait(int fd);
