/* SPDX-License-Identifier: MIT */

#include "daemon/metrics/publisher.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/replacement.h"

/* node_exporter runs as another user. The cgroups' names are no secret. */
#define FILE_MODE 0644

int publisher_take_events(void *context, const struct event *events, size_t count)
{
	struct publisher *publisher = context;
	int r = publisher->report
			? analysis_write(report_analysis(publisher->report), events, count)
			: 0;

	if (r >= 0)
		return 0;
	report_free(TAKE(publisher->report));
	return log_error(r, "The metrics of waits stand still until the next restart: %m");
}

static int gather(struct publisher *publisher, uint64_t time)
{
	struct analysis *analysis = report_analysis(publisher->report);
	const struct overview *overview = analysis_overview(analysis);
	struct host_figures *host = &publisher->host;
	int r;

	analysis_checkpoint(analysis);
	host->cpu_time += overview->load.cpu_time;
	host->busy_time += overview->load.busy_time;
	host->idle_while_overloaded += overview->load.wall;
	host->gap_time += overview->gap_time;
	r = series_set_add(&publisher->series, publisher->report, publisher->request.max_cgroups,
			   time);
	report_restart(publisher->report);
	return r;
}

static int write_file(const struct publisher *publisher)
{
	CLEANUP(free) char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return -ENOMEM;
	exposition_print(publisher->request.status, &publisher->host, &publisher->series, out);
	if (fclose(out) != 0)
		return -ENOMEM;
	return replace_file(publisher->request.path, text, size, FILE_MODE, false);
}

int publisher_withdraw(void *context, uint64_t time)
{
	struct publisher *publisher = context;

	if (*publisher->written)
		unlink(publisher->written);
	*publisher->written = '\0';
	return 0;
}

int publisher_write(void *context, uint64_t time)
{
	struct publisher *publisher = context;
	const struct metrics_request *request = &publisher->request;
	uint64_t lost = json_get_number(request->status, "lost");
	int r;

	if (lost > publisher->lost)
		publisher->host.last_loss = wall_time();
	publisher->lost = lost;
	publisher->host.last_incident = request->last_incident;
	if (strcmp(publisher->written, request->path) != 0)
		publisher_withdraw(publisher, time);

	r = (publisher->report ? gather(publisher, time) : 0) ?: write_file(publisher);
	if (r >= 0)
		memcpy(publisher->written, request->path, sizeof(request->path));
	if (r < 0 && r != publisher->error)
		log_error(r, METRICS_FAILURE, request->path, strerror(-r));
	publisher->error = r;
	return r;
}

void publisher_done(struct publisher *publisher)
{
	report_free(publisher->report);
	series_set_done(&publisher->series);
	json_object_put(publisher->request.status);
	*publisher = (struct publisher){};
}
