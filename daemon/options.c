/* SPDX-License-Identifier: MIT */

#include "daemon/options.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "base/arguments.h"
#include "base/clock.h"
#include "base/log.h"
#include "control/protocol.h"
#include "events/header.h"

#define MIN_RING_SIZE (4 * KIB)
#define MAX_RING_SIZE GIB

static const char help[] =
	"Usage: tracerd [OPTION...]\n"
	"\n"
	"Records the Linux scheduler into rotating trace files, and serves tracectl.\n"
	"\n"
	"      --socket PATH         Control socket (" DEFAULT_SOCKET ")\n"
	"      --dir DIR             Where the rotating files go (" DEFAULT_DIRECTORY ")\n"
	"      --continuous yes|no   Write rotating files from the start (yes)\n"
	"      --categories LIST     What to record (sched)\n"
	"      --ring-size SIZE      Kernel buffer for each CPU (2M)\n"
	"      --compress zstd|none  Compression of the rotating files (zstd)\n"
	"      --rotate-size SIZE    Start a new file at this size on disk (16M)\n"
	"      --rotate-every TIME   Start a new file after this long (1min)\n"
	"      --max-disk SIZE       Keep the files within this (a tenth of the disk, up to 8G)\n"
	"      --max-age TIME        Delete files older than this (24h)\n"
	"      --log-level LEVEL     error, warning, info or debug (info)\n"
	"  -h, --help                Show this help\n"
	"      --version             Show the version\n"
	"\n"
	"See tracerd(8) and tracectl(1).\n";

enum {
	OPTION_SOCKET = 0x100,
	OPTION_DIR,
	OPTION_CONTINUOUS,
	OPTION_CATEGORIES,
	OPTION_RING_SIZE,
	OPTION_COMPRESS,
	OPTION_ROTATE_SIZE,
	OPTION_ROTATE_EVERY,
	OPTION_MAX_DISK,
	OPTION_MAX_AGE,
	OPTION_LOG_LEVEL,
	OPTION_VERSION,
};

static const struct option long_options[] = {
	{"socket", required_argument, NULL, OPTION_SOCKET},
	{"dir", required_argument, NULL, OPTION_DIR},
	{"continuous", required_argument, NULL, OPTION_CONTINUOUS},
	{"categories", required_argument, NULL, OPTION_CATEGORIES},
	{"ring-size", required_argument, NULL, OPTION_RING_SIZE},
	{"compress", required_argument, NULL, OPTION_COMPRESS},
	{"rotate-size", required_argument, NULL, OPTION_ROTATE_SIZE},
	{"rotate-every", required_argument, NULL, OPTION_ROTATE_EVERY},
	{"max-disk", required_argument, NULL, OPTION_MAX_DISK},
	{"max-age", required_argument, NULL, OPTION_MAX_AGE},
	{"log-level", required_argument, NULL, OPTION_LOG_LEVEL},
	{"help", no_argument, NULL, 'h'},
	{"version", no_argument, NULL, OPTION_VERSION},
	{},
};

static int set_continuous(struct options *options, const char *text)
{
	static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};

	for (size_t i = 0; i < ELEMENTS(words); i++)
		if (strcasecmp(text, words[i]) == 0) {
			options->continuous = i % 2;
			return 0;
		}
	return log_error(EINVAL, "--continuous: '%s' is neither yes nor no.", text);
}

static int set_compression(struct options *options, const char *text)
{
	if (strcasecmp(text, compression_name(COMPRESSION_ZSTD)) == 0)
		options->store.compression = COMPRESSION_ZSTD;
	else if (strcasecmp(text, compression_name(COMPRESSION_NONE)) == 0)
		options->store.compression = COMPRESSION_NONE;
	else
		return log_error(EINVAL, "--compress: '%s' is neither zstd nor none.", text);
	return 0;
}

static int set_ring_size(struct options *options, const char *text)
{
	uint64_t size;
	int r;

	r = size_option("--ring-size", text, MIN_RING_SIZE, MAX_RING_SIZE, &size);
	if (r < 0)
		return r;
	for (options->ring_size = MIN_RING_SIZE; options->ring_size < size;)
		options->ring_size *= 2;
	return 0;
}

static int set_directory(struct options *options, const char *text)
{
	CLEANUP(free) char *here = NULL;
	int length;

	if (!*text)
		return log_error(EINVAL, "--dir needs a path.");
	if (text[0] != '/' && !(here = get_current_dir_name()))
		return log_error(errno, "--dir: cannot find the current directory: %m");
	length = snprintf(options->directory, sizeof(options->directory), "%s%s%s", here ?: "",
			  here ? "/" : "", text);
	if (length >= (int)sizeof(options->directory))
		return log_error(EINVAL, "--dir: the path is too long.");
	while (length > 1 && options->directory[length - 1] == '/')
		options->directory[--length] = '\0';
	options->store.directory = options->directory;
	return 0;
}

static int check_categories(const char *text)
{
	CLEANUP(json_object_put) json_object *list = NULL;

	if (categories_parse(text, &list) < 0)
		return log_error(EINVAL, "--categories: '%s' is not among these: %s.", text,
				 KNOWN_CATEGORIES);
	return 0;
}

static int set_option(struct options *options, int code, const char *text)
{
	struct store_options *store = &options->store;

	switch (code) {
	case OPTION_SOCKET:
		options->socket = text;
		return 0;
	case OPTION_DIR:
		return set_directory(options, text);
	case OPTION_CONTINUOUS:
		return set_continuous(options, text);
	case OPTION_CATEGORIES:
		return check_categories(text);
	case OPTION_RING_SIZE:
		return set_ring_size(options, text);
	case OPTION_COMPRESS:
		return set_compression(options, text);
	case OPTION_ROTATE_SIZE:
		return size_option("--rotate-size", text, 16 * KIB, INT64_MAX, &store->rotate_size);
	case OPTION_ROTATE_EVERY:
		return duration_option("--rotate-every", text, 100 * NS_PER_MS,
				       &store->rotate_every);
	case OPTION_MAX_DISK:
		return size_option("--max-disk", text, 64 * KIB, INT64_MAX, &store->max_disk);
	case OPTION_MAX_AGE:
		return duration_option("--max-age", text, NS_PER_SEC, &store->max_age);
	default:
		if (log_set_level(text) < 0)
			return log_error(EINVAL,
					 "--log-level: '%s' is not error, warning, info or debug.",
					 text);
		return 0;
	}
}

int options_parse(int argc, char *argv[], struct options *options)
{
	int code, r;

	*options = (struct options){
		.socket = DEFAULT_SOCKET,
		.continuous = true,
		.ring_size = 2 * MIB,
		.store = {.directory = DEFAULT_DIRECTORY,
			  .compression = COMPRESSION_ZSTD,
			  .rotate_size = 16 * MIB,
			  .rotate_every = NS_PER_MINUTE,
			  .max_age = NS_PER_DAY},
	};

	while ((code = getopt_long(argc, argv, ":h", long_options, NULL)) >= 0) {
		if (code == 'h' || code == OPTION_VERSION) {
			fputs(code == 'h' ? help : PACKAGE_STRING "\n", stdout);
			return 0;
		}
		r = code < OPTION_SOCKET ? bad_option(code, argv, "tracerd --help")
					 : set_option(options, code, optarg);
		if (r < 0)
			return r;
	}
	if (optind < argc)
		return log_error(EINVAL, "Unexpected argument '%s'. Commands go to tracectl.",
				 argv[optind]);
	return 1;
}
