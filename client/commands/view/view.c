/* SPDX-License-Identifier: MIT */

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "base/decompressor.h"
#include "base/log.h"
#include "base/units.h"
#include "client/commands/view/web-server.h"
#include "client/input/query.h"
#include "client/output/formats/conversion.h"
#include "client/output/html/page.h"
#include "export/export.h"
#include "import/import.h"

#define DEFAULT_UI "https://ui.perfetto.dev"

enum {
	OPTION_UI = FIRST_OWN_OPTION,
	OPTION_PORT,
	OPTION_NO_BROWSER
};

struct view {
	struct query query;
	const char *ui;
	int64_t port;
	bool no_browser;
};

static int take_option(struct view *view, int code, const char *text)
{
	switch (code) {
	case OPTION_UI:
		view->ui = text;
		if (strncmp(text, "http://", strlen("http://")) != 0 &&
		    strncmp(text, "https://", strlen("https://")) != 0)
			return log_error(EINVAL,
					 "--ui: '%s' does not begin with http:// or https://.",
					 text);
		return 0;
	case OPTION_PORT:
		if (parse_integer(text, &view->port) < 0 || view->port < 0 ||
		    view->port > UINT16_MAX)
			return log_error(EINVAL, "--port: '%s' is not a port.", text);
		return 0;
	case OPTION_NO_BROWSER:
		view->no_browser = true;
		return 0;
	default:
		return query_take_option(&view->query, code, text);
	}
}

/* Returns 1 if it is a whole FXT file, which Perfetto then gets just as it was written. */
static int unpack_fxt(const char *path, FILE *out)
{
	CLEANUP(decompressor_free) struct decompressor *unpacker = NULL;
	CLEANUP(close) int fd = -1;
	char buffer[64 * 1024];
	struct stat status;
	ssize_t n = 0;
	int r = 0;

	if (strcmp(path, "-") == 0 || stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    (fd = open(path, O_RDONLY | O_CLOEXEC)) < 0 || !is_fxt_file(fd) ||
	    lseek(fd, 0, SEEK_SET) < 0 || decompressor_new(read_from_fd, &fd, &unpacker) < 0)
		return 0;
	while (r >= 0 && (n = decompressor_read(unpacker, buffer, sizeof(buffer))) > 0)
		r = write_temporary_file(out, buffer, n);
	rewind(out);
	return r < 0 ? r : n == 0 ? 1 : ftruncate(fileno(out), 0);
}

static int prepare_trace(const struct invocation *invocation, const struct view *view, FILE *out)
{
	CLEANUP(conversion_free) struct conversion *conversion = NULL;
	bool is_whole_file =
		invocation->argc - optind == 1 && !window_is_given(&view->query.window);
	int r = is_whole_file ? unpack_fxt(invocation->argv[optind], out) : 0;

	if (r != 0)
		return r;
	r = conversion_new(&perfetto_format, NULL, source_has_several_hosts(view->query.source),
			   write_temporary_file, out, &conversion);
	r = r ?: source_read(view->query.source, conversion_write, conversion);
	return r ?: conversion_finish(conversion);
}

/* Returns whether one seems to have opened. */
static bool open_browser(const char *url)
{
	const struct caller caller = caller_identify();
	const char *program = getenv("BROWSER");
	int status = 0;
	pid_t pid;

	if ((!program || !*program) && !getenv("DISPLAY") && !getenv("WAYLAND_DISPLAY"))
		return false;
	program = program && *program ? program : "xdg-open";
	pid = fork();
	if (pid == 0) {
		/* A browser should outlast our Ctrl-C, and keep out of our output. */
		if (setsid() >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0 &&
		    caller_become(&caller) >= 0)
			execlp(program, program, url, NULL);
		_exit(EXIT_FAILURE);
	}
	usleep(300000);
	return pid > 0 && waitpid(pid, &status, WNOHANG) >= 0 && status == 0;
}

static void announce(const struct web_server *server, const struct view *view, bool json)
{
	CLEANUP(json_object_put) json_object *result = json_object_new_object();
	struct utsname system;
	char url[128];

	snprintf(url, sizeof(url), "http://127.0.0.1:%u%s", server->port, server->path);
	json_set_text(result, "url", url);
	puts(json ? json_format(result) : url);
	fflush(stdout);
	uname(&system);
	if (view->no_browser || !open_browser(url))
		log_info("Open that in a browser. From another machine, first run: ssh -L "
			 "%u:127.0.0.1:%u %s",
			 server->port, server->port, system.nodename);
	log_info("Ctrl-C stops serving it.");
}

static int serve(const struct invocation *invocation, const struct view *view)
{
	CLEANUP(json_object_put) json_object *settings = json_object_new_object();
	CLEANUP(fclose) FILE *trace = temporary_file();
	CLEANUP(free) char *page = NULL;
	struct web_server server = {.file = trace};
	int r;

	if (!trace)
		return log_temporary_file_error(errno);
	r = prepare_trace(invocation, view, trace);
	if (r < 0)
		return r;
	json_set_text(settings, "ui", view->ui);
	json_set_text(settings, "title",
		      optind < invocation->argc ? basename(invocation->argv[optind]) : "tracerd");
	server.page = page = viewer_page(settings);
	if (!page)
		return log_no_memory();
	r = web_server_open(&server, view->port);
	if (r < 0)
		return log_error(r, "Cannot listen on loopback: %m");
	announce(&server, view, invocation->json);
	return log_error(web_server_run(&server), "Cannot serve the trace: %m");
}

static int run(struct invocation *invocation)
{
	static const struct option options[] = {
		{"ui", required_argument, NULL, OPTION_UI},
		{"port", required_argument, NULL, OPTION_PORT},
		{"no-browser", no_argument, NULL, OPTION_NO_BROWSER},
		WINDOW_OPTIONS,
		CLOCK_RATE_OPTION,
		COMMON_OPTIONS,
	};
	struct view view = {.ui = DEFAULT_UI};
	int r;

	while ((r = next_option(invocation, ":h", options)) > 0)
		if (take_option(&view, r, optarg) < 0)
			return EXIT_USAGE;
	r = r < 0 ? EXIT_USAGE : query_open(&view.query, invocation, false);
	if (r == EXIT_SUCCESS && serve(invocation, &view) < 0)
		r = EXIT_FAILURE;
	query_done(&view.query);
	return r;
}

const struct command view_command = {
	.name = "view",
	.summary = "Open a trace in the Perfetto UI",
	.arguments = "[OPTION...] [FILE...]",
	.help = FILES_HELP WINDOW_HELP
	"      --ui URL              Where the UI is (" DEFAULT_UI ")\n"
	"      --port N              The port on loopback to serve from (any)\n"
	"      --no-browser          Only print the address\n",
	.run = run,
};
