/* SPDX-License-Identifier: MIT */

#include <bpf/libbpf.h>
#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/process.h"
#include "base/units.h"
#include "daemon/control/listener.h"
#include "daemon/control/methods.h"

struct daemon {
	sd_event *loop;
	struct listener listener;
	struct service service;
	struct varlink_server *server;
};

static int log_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
	CLEANUP(free) char *text = NULL;
	char *rest, *line;

	if (level == LIBBPF_DEBUG || vasprintf(&text, format, arguments) < 0)
		return 0;
	for (rest = text; (line = strsep(&rest, "\n"));)
		if (*line)
			log_message(level == LIBBPF_WARN ? LOG_WARNING : LOG_DEBUG, 0, "%s", line);
	return 0;
}

static int check_prerequisites(void)
{
	if (access(KERNEL_BTF_PATH, R_OK) < 0)
		return log_error(errno,
				 "Cannot read %s: %m. tracerd needs a kernel built with "
				 "CONFIG_DEBUG_INFO_BTF=y.",
				 KERNEL_BTF_PATH);
	if (!may_trace())
		return log_error(EPERM,
				 "Tracing needs CAP_BPF and CAP_PERFMON. Run tracerd as root, "
				 "or with 'sudo systemctl start tracerd'.");
	if (boot_clock_is_shifted())
		return log_error(EINVAL, "tracerd cannot run in a time namespace that shifts the "
					 "boot clock.");
	return 0;
}

static void prepare_process(void)
{
	struct rlimit files;

	umask(0027);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	raise_priority();
	libbpf_set_print(log_libbpf);

	/* Setting up takes one for each CPU. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	/* Fixed, or loading BTF would teach malloc to hold on to many megabytes. */
	mallopt(M_MMAP_THRESHOLD, (int)(256 * KIB));
	mallopt(M_TRIM_THRESHOLD, (int)MIB);
}

static int open_loop(sd_event **ret)
{
	static const int stop_signals[] = {SIGTERM, SIGINT, SIGHUP};
	struct sigaction hangup;
	size_t count = ELEMENTS(stop_signals);
	sigset_t mask;
	int r;

	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN) /* nohup */
		count--;
	sigemptyset(&mask);
	for (size_t i = 0; i < count; i++)
		sigaddset(&mask, stop_signals[i]);
	sigprocmask(SIG_BLOCK, &mask, NULL);

	r = sd_event_new(ret);
	for (size_t i = 0; i < count && r >= 0; i++)
		r = sd_event_add_signal(*ret, NULL, stop_signals[i], NULL, NULL);
	return r;
}

/* A store that cannot start has said why. */
static void announce_ready(void *userdata, int result)
{
	struct daemon *daemon = userdata;
	const struct options *options = daemon->service.options;

	/* Only now: the first ping starts the watchdog, and loading can be slow. */
	if (result >= 0 && (result = sd_event_set_watchdog(daemon->loop, true)) < 0)
		log_error(result, "Cannot set up the watchdog: %m");
	if (result < 0) {
		sd_event_exit(daemon->loop, result);
		return;
	}
	if (options->continuous)
		log_info("Recording to %s.", options->store.directory);
	else
		log_info("Ready, with continuous recording paused.");
	sd_notifyf(false, "READY=1\nSTATUS=%s", options->continuous ? "Recording" : "Paused");
}

static int start(struct daemon *daemon, const struct options *options)
{
	struct service *service = &daemon->service;
	int r;

	*service = (struct service){.options = options, .start_time = boot_time()};
	r = open_loop(&daemon->loop);
	if (r < 0)
		return log_error(r, "Cannot set up the event loop: %m");
	r = listener_open(options->socket, &daemon->listener);
	if (r < 0)
		return r;
	r = feed_new(daemon->loop, options->ring_size, &service->feed);
	if (r < 0)
		return log_error(r, "Cannot load the BPF programs: %m. Try 'tracectl doctor'.");

	service->recordings = (struct recordings){.loop = daemon->loop, .feed = service->feed};
	r = continuous_new(daemon->loop, service->feed, &options->store, &service->continuous);
	if (r >= 0)
		r = varlink_server_new(daemon->loop, daemon->listener.fd, &tracerd_interface,
				       service, &daemon->server);
	if (r < 0)
		return log_error(r, "Cannot start: %m");

	if (options->continuous)
		r = continuous_resume(service->continuous, announce_ready, daemon);
	else
		announce_ready(daemon, 0);
	return r < 0 ? log_error(r, "Cannot start tracing: %m") : 0;
}

static void stop(struct daemon *daemon)
{
	sd_notify(false, "STOPPING=1");
	continuous_free(daemon->service.continuous);
	recordings_done(&daemon->service.recordings);
	varlink_server_free(daemon->server);
	feed_free(daemon->service.feed);
	listener_close(&daemon->listener);
	sd_event_unref(daemon->loop);
}

int main(int argc, char *argv[])
{
	struct daemon daemon = {.listener.fd = -1};
	struct options options;
	int r;

	log_prefer_journal();
	r = options_parse(argc, argv, &options);
	if (r <= 0)
		return r < 0 ? EXIT_USAGE : EXIT_SUCCESS;
	if (check_prerequisites() < 0)
		return EXIT_FAILURE;
	prepare_process();

	r = start(&daemon, &options);
	if (r >= 0)
		r = sd_event_loop(daemon.loop);
	stop(&daemon);
	return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
