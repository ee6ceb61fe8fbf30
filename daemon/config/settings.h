/* SPDX-License-Identifier: MIT */
#pragma once

/* What can be set. Each setting has a flag, and a key in the configuration files. */

#include "daemon/apps/quota.h"
#include "daemon/config/triggers.h"
#include "daemon/storage/store.h"

struct metrics_options {
	char file[PATH_MAX]; /* empty for none */
	uint64_t every, cgroups;
};

struct settings {
	char socket[PATH_MAX];
	bool continuous;
	char pod_logs[PATH_MAX], container_logs[PATH_MAX];
	uint64_t ring_size, stack_rate;
	int log_level;
	uint64_t incident_max_age;
	struct app_limits apps;
	struct metrics_options metrics;
	struct triggers triggers;
	struct store_options store; /* the settings own its labels */
};

enum setting_kind {
	SETTING_PATH,
	SETTING_BOOL,
	SETTING_COUNT,
	SETTING_SIZE,
	SETTING_DURATION,
	SETTING_CATEGORIES,
	SETTING_STACKS,
	SETTING_COMPRESSION,
	SETTING_LOG_LEVEL,
	SETTING_LABELS, /* each value adds to these two */
	SETTING_PROPERTIES,
};

struct setting {
	const char *flag, *key;
	enum setting_kind kind;
	size_t offset;
	const char *default_text;
	uint64_t least, most;
	const char *label; /* for those two, the name in a file's metadata */
};

#define N_SETTINGS 28
extern const struct setting all_settings[N_SETTINGS];

static inline bool setting_is_list(const struct setting *setting)
{
	return setting->kind == SETTING_LABELS || setting->kind == SETTING_PROPERTIES;
}

/* Gives the defaults. The caller ends with settings_done(). */
void settings_init(struct settings *settings);
void settings_done(struct settings *settings);

static inline void settings_done_at_exit(struct settings *settings)
{
	settings_done(settings);
}

/* Whether what is written means the key, which may be NULL. Case, hyphens and underscores aside. */
bool same_key(const char *written, const char *key);
/* NULL if there is none. */
const struct setting *setting_for_key(const char *key);
/* A failure is described under this name, and changes nothing. */
int settings_set(struct settings *settings, const struct setting *setting, const char *name,
		 const char *text, struct problem *problem);
void settings_reset(struct settings *settings, const struct setting *setting);
/* As a configuration file would have them. */
void settings_print(const struct settings *settings, FILE *out);
/* One such line. With a value, its word is WORD=VALUE. */
void print_assignment(FILE *out, const char *key, const char *word, const char *value);
