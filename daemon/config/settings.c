/* SPDX-License-Identifier: MIT */

#include "daemon/config/settings.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/arguments.h"
#include "base/log.h"
#include "control/protocol.h"
#include "daemon/capture/pod-names.h"
#include "model/categories.h"
#include "model/labels.h"

#define AT(field) offsetof(struct settings, field)
#define AUTOMATIC_TEXT "auto"

// clang-format off
const struct setting all_settings[N_SETTINGS] = {
	{"socket", "Socket", SETTING_PATH, AT(socket), DEFAULT_SOCKET},
	{"dir", "Dir", SETTING_PATH, AT(store.directory), DEFAULT_DIRECTORY},
	{"continuous", "Continuous", SETTING_BOOL, AT(continuous), "yes"},
	{"categories", "Categories", SETTING_CATEGORIES, AT(store.categories), "sched"},
	{"stacks", "Stacks", SETTING_STACKS, AT(store.categories.stacks), ""},
	{"stack-rate", "StackRate", SETTING_COUNT, AT(stack_rate), "100", 1, 1000},
	{"ring-size", "RingSize", SETTING_SIZE, AT(ring_size), "2M", 4 * KIB, GIB},
	{"compress", "Compress", SETTING_COMPRESSION, AT(store.format), "zstd"},
	{"rotate-size", "RotateSize", SETTING_SIZE, AT(store.rotate_size), "16M",
	 16 * KIB, INT64_MAX},
	{"rotate-every", "RotateEvery", SETTING_DURATION, AT(store.rotate_every), "1min",
	 100 * NS_PER_MS},
	{"max-disk", "MaxDisk", SETTING_SIZE, AT(store.limits.max_disk), AUTOMATIC_TEXT,
	 MIN_CAPACITY, INT64_MAX},
	{"max-age", "MaxAge", SETTING_DURATION, AT(store.limits.max_age), "24h", NS_PER_SEC},
	{"keep-free", "KeepFree", SETTING_SIZE, AT(store.limits.keep_free), AUTOMATIC_TEXT,
	 0, INT64_MAX},
	{"incident-disk", "IncidentDisk", SETTING_SIZE, AT(store.limits.incident_disk),
	 AUTOMATIC_TEXT, MIN_CAPACITY, INT64_MAX},
	{"incident-max-age", "IncidentMaxAge", SETTING_DURATION, AT(incident_max_age), "7d",
	 NS_PER_SEC},
	{"summary-disk", "SummaryDisk", SETTING_SIZE, AT(store.limits.summary_disk),
	 AUTOMATIC_TEXT, MIN_CAPACITY, INT64_MAX},
	{"summary-max-age", "SummaryMaxAge", SETTING_DURATION, AT(store.limits.summary_max_age),
	 "30d", 0},
	{"app-memory", "AppMemory", SETTING_SIZE, AT(apps.memory), "128M", MIB, 64 * GIB},
	{"app-rate", "AppRate", SETTING_SIZE, AT(apps.rate), "32M", 64 * KIB, 64 * GIB},
	{"metrics-file", "MetricsFile", SETTING_PATH, AT(metrics.file), ""},
	{"metrics-every", "MetricsEvery", SETTING_DURATION, AT(metrics.every), "15s",
	 100 * NS_PER_MS},
	{"metrics-cgroups", "MetricsCgroups", SETTING_COUNT, AT(metrics.cgroups), "50", 0, 5000},
	{"pod-logs", "PodLogs", SETTING_PATH, AT(pod_logs), DEFAULT_POD_LOGS},
	{"container-logs", "ContainerLogs", SETTING_PATH, AT(container_logs),
	 DEFAULT_CONTAINER_LOGS},
	{"log-level", "LogLevel", SETTING_LOG_LEVEL, AT(log_level), "info"},
	{"owner", "Owner", SETTING_LABELS, .label = "owners"},
	{"tag", "Tag", SETTING_LABELS, .label = "tags"},
	{"property", "Property", SETTING_PROPERTIES, .label = "properties"},
};
// clang-format on

bool same_key(const char *written, const char *key)
{
	for (; key; written++, key++) {
		written += strspn(written, "-_ ");
		if (tolower((unsigned char)*written) != tolower((unsigned char)*key))
			return false;
		if (!*written)
			return true;
	}
	return false;
}

const struct setting *setting_for_key(const char *key)
{
	for (const struct setting *setting = all_settings; setting < all_settings + N_SETTINGS;
	     setting++)
		if (same_key(key, setting->key))
			return setting;
	return NULL;
}

static int set_path(char path[static PATH_MAX], bool make_absolute, const char *name,
		    const char *text, struct problem *problem)
{
	CLEANUP(free) char *here = NULL;
	size_t length = strlen(text);

	if (length == 0)
		return problem_add(problem, "%s needs a path.", name);
	if (make_absolute && text[0] != '/' && !(here = get_current_dir_name()))
		return problem_add(problem, "%s: cannot find the current directory: %m", name);
	while (length > 1 && text[length - 1] == '/')
		length--;
	if (strlen(here ?: "") + 1 + length >= PATH_MAX)
		return problem_add(problem, "%s: the path is too long.", name);
	snprintf(path, PATH_MAX, "%s%s%.*s", here ?: "", here ? "/" : "", (int)length, text);
	return 0;
}

static int set_bool(bool *value, const char *name, const char *text, struct problem *problem)
{
	static const char *const words[] = {"no", "yes", "false", "true", "off", "on",
					    "0",  "1",   "n",     "y",    "f",   "t"};

	for (size_t i = 0; i < ELEMENTS(words); i++)
		if (strcasecmp(text, words[i]) == 0) {
			*value = i % 2;
			return 0;
		}
	return problem_add(problem, "%s: '%s' is neither yes nor no.", name, text);
}

static int set_count(uint64_t *value, const struct setting *setting, const char *name,
		     const char *text, struct problem *problem)
{
	int64_t count;

	if (parse_integer(text, &count) < 0 || count < (int64_t)setting->least ||
	    count > (int64_t)setting->most)
		return problem_add(problem,
				   "%s: '%s' is not a number from %" PRIu64 " to %" PRIu64 ".",
				   name, text, setting->least, setting->most);
	*value = count;
	return 0;
}

static int set_size(uint64_t *value, const struct setting *setting, const char *name,
		    const char *text, struct problem *problem)
{
	if (strcasecmp(text, AUTOMATIC_TEXT) == 0 &&
	    strcmp(setting->default_text, AUTOMATIC_TEXT) == 0) {
		*value = AUTOMATIC;
		return 0;
	}
	return size_value(name, strcmp(text, "0") == 0 ? "0B" : text, setting->least, setting->most,
			  value, problem);
}

static int set_categories(struct categories *value, const char *name, const char *text,
			  struct problem *problem)
{
	struct categories categories = {};
	int r = categories_value(name, text, &categories, problem);

	memcpy(categories.stacks, value->stacks, sizeof(value->stacks));
	if (r >= 0)
		*value = categories;
	return r;
}

static int set_stacks(char value[static MAX_CATEGORIES_TEXT], const char *name, const char *text,
		      struct problem *problem)
{
	CLEANUP(selector_done) struct selector selector = {};

	if (strcasecmp(text, "none") == 0 || strcasecmp(text, "no") == 0)
		text = "";
	if (strlen(text) >= MAX_CATEGORIES_TEXT)
		return problem_add(problem, "%s: the list is too long.", name);
	if (*text && selector_add_list(&selector, text) < 0)
		return problem_add(
			problem,
			"%s: '%s' is not all, none or a list such as Unit=nginx,Unit=redis. "
			"Its keys are Unit, Cgroup, Pod, Container, Namespace and Comm.",
			name, text);
	stpcpy(value, text);
	return 0;
}

static int set_compression(enum stored_format *value, const char *name, const char *text,
			   struct problem *problem)
{
	for (enum stored_format format = 0; format < N_STORED_FORMATS; format++)
		if (stored_formats[format].name &&
		    strcasecmp(text, stored_formats[format].name) == 0) {
			*value = format;
			return 0;
		}
	return problem_add(problem, "%s: '%s' is neither zstd nor none nor packed.", name, text);
}

static int set_log_level(int *value, const char *name, const char *text, struct problem *problem)
{
	int level = log_level_for_name(text);

	if (level < 0)
		return problem_add(problem, "%s: '%s' is not error, warning, info or debug.", name,
				   text);
	*value = level;
	return 0;
}

int settings_set(struct settings *settings, const struct setting *setting, const char *name,
		 const char *text, struct problem *problem)
{
	void *value = (char *)settings + setting->offset;

	switch (setting->kind) {
	case SETTING_PATH:
		if (!*text && !*setting->default_text) {
			*(char *)value = '\0';
			return 0;
		}
		if (value == settings->socket &&
		    socket_address(text, &(struct sockaddr_un){}) == -ENAMETOOLONG)
			return problem_add(problem, "%s: the path is too long for a socket.", name);
		/* Clients are told of the directory, while a socket's path has to be short. */
		return set_path(value, value == settings->store.directory, name, text, problem);
	case SETTING_BOOL:
		return set_bool(value, name, text, problem);
	case SETTING_COUNT:
		return set_count(value, setting, name, text, problem);
	case SETTING_SIZE:
		return set_size(value, setting, name, text, problem);
	case SETTING_DURATION:
		return duration_value(name, text, setting->least, value, problem);
	case SETTING_CATEGORIES:
		return set_categories(value, name, text, problem);
	case SETTING_STACKS:
		return set_stacks(value, name, text, problem);
	case SETTING_COMPRESSION:
		return set_compression(value, name, text, problem);
	case SETTING_LOG_LEVEL:
		return set_log_level(value, name, text, problem);
	case SETTING_LABELS:
		labels_add_to_list(settings->store.labels, setting->label, text);
		return 0;
	default:
		if (labels_add_property(settings->store.labels, text) < 0)
			return problem_add(problem, "%s: '%s' is not KEY=VALUE.", name, text);
		return 0;
	}
}

void settings_reset(struct settings *settings, const struct setting *setting)
{
	struct problem none = {};

	if (!setting_is_list(setting))
		settings_set(settings, setting, setting->key, setting->default_text, &none);
	else if (settings->store.labels)
		json_object_object_del(settings->store.labels, setting->label);
}

void settings_init(struct settings *settings)
{
	*settings = (struct settings){.store.labels = json_object_new_object()};
	for (size_t i = 0; i < N_SETTINGS; i++)
		settings_reset(settings, &all_settings[i]);
}

void settings_done(struct settings *settings)
{
	json_object_put(TAKE(settings->store.labels));
	triggers_done(&settings->triggers);
}

void print_assignment(FILE *out, const char *key, const char *word, const char *value)
{
	static const char special[] = " \t,#;\"'\\";
	const char *quote = strpbrk(word, special) || strpbrk(value ?: "", special) ? "\"" : "";
	const char *const parts[] = {word, value ? "=" : "", value ?: ""};

	fprintf(out, "%s=%s", key, quote);
	for (size_t i = 0; i < ELEMENTS(parts); i++)
		for (const char *at = parts[i]; *at; at++)
			fprintf(out, strchr("\"\\", *at) ? "\\%c" : "%c", *at);
	fprintf(out, "%s\n", quote);
}

static void print_labels(const struct setting *setting, json_object *labels, FILE *out)
{
	json_object *list = json_get(labels, setting->label, json_type_array);
	json_object *properties = json_get(labels, setting->label, json_type_object);

	for (size_t i = 0; i < json_length(list); i++)
		print_assignment(out, setting->key, json_text_at(list, i), NULL);
	if (properties) {
		json_object_object_foreach(properties, key, value)
			print_assignment(out, setting->key, key, json_object_get_string(value));
	}
}

static void print_setting(const struct settings *settings, const struct setting *setting, FILE *out)
{
	const void *value = (const char *)settings + setting->offset;
	const char *text = value;
	const struct categories *categories = value;
	char list[sizeof("sched,irq,") + MAX_CATEGORIES_TEXT];
	struct short_text number;

	switch (setting->kind) {
	case SETTING_BOOL:
		text = *(const bool *)value ? "yes" : "no";
		break;
	case SETTING_COUNT:
		snprintf(number.text, sizeof(number.text), "%" PRIu64, *(const uint64_t *)value);
		text = number.text;
		break;
	case SETTING_SIZE:
		number = format_exact_size(*(const uint64_t *)value);
		text = *(const uint64_t *)value == AUTOMATIC ? AUTOMATIC_TEXT : number.text;
		break;
	case SETTING_DURATION:
		number = format_exact_duration(*(const uint64_t *)value);
		text = number.text;
		break;
	case SETTING_CATEGORIES:
		snprintf(list, sizeof(list), "sched%s%s%s",
			 categories->kernel & CATEGORY_IRQ ? ",irq" : "",
			 *categories->programs ? "," : "", categories->programs);
		text = list;
		break;
	case SETTING_COMPRESSION:
		text = stored_formats[*(const enum stored_format *)value].name;
		break;
	case SETTING_LOG_LEVEL:
		text = log_level_name(*(const int *)value);
		break;
	default:
		break;
	}
	print_assignment(out, setting->key, text, NULL);
}

void settings_print(const struct settings *settings, FILE *out)
{
	for (size_t i = 0; i < N_SETTINGS; i++)
		if (setting_is_list(&all_settings[i]))
			print_labels(&all_settings[i], settings->store.labels, out);
		else
			print_setting(settings, &all_settings[i], out);
}
