/* SPDX-License-Identifier: MIT */

#include <bpf/libbpf.h>
#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/process.h"
#include "base/units.h"
#include "daemon/config/config.h"
#include "daemon/config/file.h"
#include "daemon/control/listener.h"
#include "daemon/control/methods.h"
#include "daemon/control/monitor.h"
#include "daemon/control/reload.h"
#include "daemon/control/status.h"
#include "daemon/incidents/incidents.h"
#include "daemon/metrics/metrics.h"
#include "daemon/summaries/summaries.h"

struct daemon {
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
	umask(0027);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_IGN); /* as a container's first process, it inherits the orphans */
	raise_priority();
	raise_file_limit(); /* setting up takes one for each CPU */
	libbpf_set_print(log_libbpf);
	/* Fixed, or loading BTF would teach malloc to hold on to many megabytes. */
	mallopt(M_MMAP_THRESHOLD, (int)(256 * KIB));
	mallopt(M_TRIM_THRESHOLD, (int)MIB);
}

static int on_hangup(sd_event_source *source, const struct signalfd_siginfo *info, void *userdata)
{
	if (reload_start(userdata, NULL, NULL) < 0)
		log_no_memory();
	return 0;
}

static void block_signals(void)
{
	sigset_t mask;

	sigemptyset(&mask);
	sigaddset(&mask, SIGTERM);
	sigaddset(&mask, SIGINT);
	sigaddset(&mask, SIGHUP);
	sigprocmask(SIG_BLOCK, &mask, NULL);
}

static int open_loop(struct service *service)
{
	int r = sd_event_new(&service->loop);

	if (r >= 0)
		r = sd_event_add_signal(service->loop, NULL, SIGTERM, NULL, NULL);
	if (r >= 0)
		r = sd_event_add_signal(service->loop, NULL, SIGINT, NULL, NULL);
	if (r >= 0)
		r = sd_event_add_signal(service->loop, NULL, SIGHUP, on_hangup, service);
	return r;
}

/* Unlike a mistake in the settings, these may pass, and a host may well boot with them. */
static bool is_transient(int storage_error)
{
	return storage_error == -ENOSPC || storage_error == -EDQUOT ||
	       storage_error == ERROR_OVER_MAX_DISK || storage_error == -EROFS ||
	       storage_error == -EIO;
}

/* A store that cannot start has said why. */
static void announce_ready(void *userdata, int result)
{
	struct service *service = userdata;
	int r = is_transient(result) ? 0 : result;

	if (sd_event_get_state(service->loop) == SD_EVENT_FINISHED)
		return;
	/* Only now: the first ping starts the watchdog, and loading can be slow. */
	if (r >= 0 && (r = sd_event_set_watchdog(service->loop, true)) < 0)
		log_error(r, "Cannot set up the watchdog: %m");
	if (r < 0) {
		sd_event_exit(service->loop, r);
		return;
	}
	if (result < 0)
		log_info("Ready. The files begin as soon as they can be written.");
	else if (service->settings.continuous)
		log_info("Recording to %s.", service->settings.store.directory);
	else
		log_info("Ready, with continuous recording paused.");
	summaries_follow(service->summaries);
	monitor_announce(service->monitor);
	sd_notify(false, "READY=1");
}

static json_object *describe(void *userdata, uint64_t *ret_last_incident)
{
	const struct service *service = userdata;

	*ret_last_incident = incidents_latest(service->incidents);
	return status_to_json(service);
}

static int start(struct daemon *daemon)
{
	struct service *service = &daemon->service;
	const struct settings *settings = &service->settings;
	int r;

	service->start_time = boot_time();
	STAILQ_INIT(&service->reloads);
	r = open_loop(service);
	if (r < 0)
		return log_error(r, "Cannot set up the event loop: %m");
	r = listener_open(settings->socket, &daemon->listener);
	if (r < 0)
		return r;
	if (pod_names_new(settings->pod_logs, settings->container_logs, &service->pods) < 0)
		return log_no_memory();
	r = feed_new(service->loop, settings->ring_size, service->pods, settings->socket,
		     &service->feed);
	if (r < 0)
		return log_error(r, "Cannot load the BPF programs: %m.%s",
				 error_is_errno(r) ? " Try 'tracectl doctor'." : "");

	feed_set_stack_rate(service->feed, settings->stack_rate);
	service->recordings = (struct recordings){.loop = service->loop, .feed = service->feed};
	service->live = (struct live_analysis){service->loop, service->feed};
	live_analysis_set_categories(&service->live, settings->store.categories.kernel);
	r = apps_new(service->loop, daemon->listener.apps_fd, service->feed, &settings->apps,
		     &service->apps);
	if (r >= 0)
		r = continuous_new(service->loop, service->feed, &settings->store,
				   &service->continuous);
	if (r >= 0)
		r = summaries_new(&service->live, service->continuous, settings,
				  &service->summaries);
	if (r >= 0)
		r = monitor_new(service, &service->monitor);
	if (r >= 0)
		r = incidents_new(&service->live, service->continuous, settings,
				  &service->incidents);
	if (r >= 0)
		r = metrics_new(&service->live, settings, describe, service, &service->metrics);
	if (r >= 0)
		r = varlink_server_new(service->loop, daemon->listener.fd, &tracerd_interface,
				       service, &daemon->server);
	if (r < 0)
		return log_error(r, "Cannot start: %m");

	if (settings->continuous)
		r = continuous_resume(service->continuous, announce_ready, service);
	else
		announce_ready(service, 0);
	if (r < 0)
		return log_error(r, "Cannot start tracing: %m");
	if (feed_stack_error(service->feed) < 0)
		log_warning(feed_stack_error(service->feed), NO_STACKS_WARNING "%m.");
	incidents_follow(service->incidents);
	metrics_follow(service->metrics);
	return 0;
}

static void stop(struct daemon *daemon)
{
	struct service *service = &daemon->service;

	sd_notify(false, "STOPPING=1");
	reload_cancel_waiting(service);
	metrics_free(service->metrics);
	incidents_free(service->incidents);
	summaries_free(service->summaries);
	continuous_free(service->continuous);
	recordings_done(&service->recordings);
	varlink_server_free(daemon->server);
	monitor_free(service->monitor);
	apps_free(service->apps);
	feed_free(service->feed);
	pod_names_free(service->pods);
	listener_close(&daemon->listener);
	sd_event_unref(service->loop);
}

static int run(struct daemon *daemon)
{
	int r;

	log_set_level(daemon->service.settings.log_level);
	r = check_prerequisites();
	if (r < 0)
		return r;
	block_signals();
	prepare_process();
	r = start(daemon);
	if (r >= 0)
		r = sd_event_loop(daemon->service.loop);
	stop(daemon);
	return r;
}

static int print_settings(const struct settings *settings)
{
	puts("[" CONFIG_SECTION "]");
	settings_print(settings, stdout);
	triggers_print(&settings->triggers, stdout);
	return fflush(stdout) == 0 ? 0 : log_error(errno, "Cannot write to standard output: %m");
}

int main(int argc, char *argv[])
{
	CLEANUP(options_done) struct options options;
	struct daemon daemon = {.listener = {.fd = -1, .apps_fd = -1}, .service.options = &options};
	struct settings *settings = &daemon.service.settings;
	struct problem problem = {};
	int r;

	log_prefer_journal();
	r = options_parse(argc, argv, &options);
	if (r <= 0)
		return r < 0 ? EXIT_USAGE : EXIT_SUCCESS;
	if (config_load(&options, options.check_config ? stdout : NULL, settings, &problem) < 0) {
		problem_log(&problem);
		return EXIT_FAILURE;
	}
	r = options.check_config ? print_settings(settings) : run(&daemon);
	settings_done(settings);
	return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
