/* SPDX-License-Identifier: MIT */
#pragma once

/* One libFuzzer program, whose target FUZZ_TARGET names. */

#include <stddef.h>
#include <stdint.h>

#include "client/options/command.h"

#define MAX_OPTION_WORDS 7 /* with the NULL */

/* A path that holds the data until the next call. */
const char *fuzz_file(const uint8_t *data, size_t size);
/* For what no input may cause. */
void require(int condition, const char *what);

/* Runs one of tracectl's on the file. */
void fuzz_command(const struct command *command, const char *path, const char *const *options);

void fuzz_packed(const uint8_t *data, size_t size);
void fuzz_summary(const uint8_t *data, size_t size);
void fuzz_trace(const uint8_t *data, size_t size);
void fuzz_schedviz(const uint8_t *data, size_t size);
void fuzz_apps(const uint8_t *data, size_t size);
void fuzz_control(const uint8_t *data, size_t size);
void fuzz_values(const uint8_t *data, size_t size);
void fuzz_documents(const uint8_t *data, size_t size);
void fuzz_perf_map(const uint8_t *data, size_t size);
