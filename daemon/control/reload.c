/* SPDX-License-Identifier: MIT */

#include "daemon/control/reload.h"

#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "daemon/config/config.h"
#include "daemon/control/monitor.h"
#include "daemon/control/status.h"
#include "daemon/incidents/incidents.h"
#include "daemon/metrics/metrics.h"
#include "daemon/summaries/summaries.h"

struct reload {
	STAILQ_ENTRY(reload) link;
	struct service *service;
	reload_done_fn done;
	void *userdata;
	struct settings settings;
	struct problem problem;
};

static void begin_next(struct service *service);

static void conclude(struct reload *reload, json_object *warnings)
{
	if (!warnings) {
		problem_add(&reload->problem,
			    "The configuration was not reloaded; the old settings stay.");
		problem_log(&reload->problem);
	}
	if (reload->done)
		reload->done(reload->userdata, warnings ? NULL : reload->problem.text, warnings);
	STAILQ_REMOVE(&reload->service->reloads, reload, reload, link);
	settings_done(&reload->settings);
	free(reload);
}

static void warn(json_object *warnings, const char *text)
{
	log_warning(0, "%s", text);
	json_append(warnings, json_text(text));
}

/* A pause or a resume by hand stays, unless the setting itself has changed. */
static void follow_continuous(struct service *service, bool wanted, json_object *warnings)
{
	if (wanted == service->settings.continuous)
		return;
	if ((wanted ? continuous_resume : continuous_pause)(service->continuous, NULL, NULL) < 0)
		warn(warnings,
		     "Continuous= could not be applied. Try 'tracectl resume' or 'pause'.");
	monitor_announce(service->monitor);
}

static void apply(struct service *service, struct settings *settings, json_object *warnings)
{
	int error = continuous_status(service->continuous).error;
	struct settings old = service->settings;
	char text[PATH_MAX + 256];

	store_explain(settings->store.directory, error, text, sizeof(text));
	if (error)
		warn(warnings, text);

	if (strcmp(settings->socket, old.socket) != 0)
		warn(warnings, "Socket= takes effect at the next restart.");
	if (settings->ring_size != old.ring_size)
		warn(warnings, "RingSize= takes effect at the next restart.");
	if (strcmp(settings->pod_logs, old.pod_logs) != 0)
		warn(warnings, "PodLogs= takes effect at the next restart.");
	if (strcmp(settings->container_logs, old.container_logs) != 0)
		warn(warnings, "ContainerLogs= takes effect at the next restart.");
	memcpy(settings->container_logs, old.container_logs, sizeof(old.container_logs));
	memcpy(settings->socket, old.socket, sizeof(old.socket));
	memcpy(settings->pod_logs, old.pod_logs, sizeof(old.pod_logs));
	settings->ring_size = old.ring_size;

	log_set_level(settings->log_level);
	apps_set_limits(service->apps, &settings->apps);
	feed_set_stack_rate(service->feed, settings->stack_rate);
	if (continuous_set_categories(service->continuous, &settings->store.categories) < 0)
		warn(warnings,
		     "Categories= could not be applied, because a hook could not be attached.");
	follow_continuous(service, settings->continuous, warnings);
	snprintf(text, sizeof(text), NO_STACKS_WARNING "%s.",
		 error_text(feed_stack_error(service->feed)));
	if (feed_stack_error(service->feed) < 0)
		warn(warnings, text);
	service->settings = *settings;
	*settings = old;
	live_analysis_set_categories(&service->live, service->settings.store.categories.kernel);
	summaries_follow(service->summaries);
	incidents_follow(service->incidents);
	metrics_follow(service->metrics);
	log_info("Reloaded the configuration.");
}

static void on_store_done(void *userdata, int result)
{
	CLEANUP(json_object_put) json_object *warnings = NULL;
	struct reload *reload = userdata;
	struct service *service = reload->service;

	if (result < 0) {
		store_explain(reload->settings.store.directory, result, reload->problem.text,
			      sizeof(reload->problem.text) / 2);
	} else if (sd_event_get_state(service->loop) != SD_EVENT_FINISHED) {
		warnings = json_object_new_array();
		apply(service, &reload->settings, warnings);
	}
	conclude(reload, warnings);
	begin_next(service);
}

/* The store goes first, since it alone can still refuse. */
static void begin_next(struct service *service)
{
	struct reload *reload;

	while ((reload = STAILQ_FIRST(&service->reloads))) {
		if (config_load(service->options, NULL, &reload->settings, &reload->problem) >= 0 &&
		    continuous_configure(service->continuous, &reload->settings.store,
					 reload->settings.continuous &&
						 !service->settings.continuous,
					 on_store_done, reload) >= 0)
			return;
		conclude(reload, NULL);
	}
}

int reload_start(struct service *service, reload_done_fn done, void *userdata)
{
	struct reload *reload = calloc(1, sizeof(*reload));
	bool idle = STAILQ_EMPTY(&service->reloads);

	if (!reload)
		return -ENOMEM;
	reload->service = service;
	reload->done = done;
	reload->userdata = userdata;
	STAILQ_INSERT_TAIL(&service->reloads, reload, link);
	if (idle)
		begin_next(service);
	return 0;
}

void reload_cancel_waiting(struct service *service)
{
	struct reload *first = STAILQ_FIRST(&service->reloads), *next;

	for (struct reload *reload = first ? STAILQ_NEXT(first, link) : NULL; reload;
	     reload = next) {
		next = STAILQ_NEXT(reload, link);
		conclude(reload, NULL);
	}
}
