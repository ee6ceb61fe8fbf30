/* SPDX-License-Identifier: MIT */

#include "daemon/metrics/publisher.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/replacement.h"

/* node_exporter runs as another user. The cgroups' names are no secret. */
#define FILE_MODE 0644

int publisher_attach(void *userdata, struct analysis *analysis)
{
	struct publisher *publisher = userdata;

	publisher->max_cgroups = publisher->request.max_cgroups;
	return 0;
}

int publisher_take_figures(void *userdata, struct report *report, uint64_t time)
{
	const struct overview *overview = analysis_overview(report_analysis(report));
	struct publisher *publisher = userdata;
	struct host_figures *host = &publisher->host;

	host->cpu_time += overview->load.cpu_time;
	host->busy_time += overview->load.busy_time;
	host->idle_while_overloaded += overview->load.wall;
	host->gap_time += overview->gap_time;
	return series_set_add(&publisher->series, report, publisher->max_cgroups, time);
}

int publisher_format(void *context, uint64_t time)
{
	struct publisher *publisher = context;
	uint64_t lost = json_get_number(publisher->request.status, "lost");
	FILE *out;

	if (lost > publisher->lost)
		publisher->host.last_loss = wall_time();
	publisher->lost = lost;
	publisher->host.last_incident = publisher->request.last_incident;

	free(TAKE(publisher->text));
	publisher->max_cgroups = publisher->request.max_cgroups;
	analyser_give_figures(publisher->analyser, time);
	out = open_memstream(&publisher->text, &publisher->size);
	if (out)
		exposition_print(publisher->request.status, &publisher->host, &publisher->series,
				 out);
	return out && fclose(out) == 0 ? 0 : log_no_memory();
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
	int r;

	if (strcmp(publisher->written, request->path) != 0)
		publisher_withdraw(publisher, time);

	r = replace_file(request->path, publisher->text, publisher->size, FILE_MODE, false);
	if (r >= 0)
		memcpy(publisher->written, request->path, sizeof(request->path));
	if (r < 0 && r != publisher->error)
		log_error(r, METRICS_FAILURE, request->path, error_text(r));
	publisher->error = r;
	return r;
}

void publisher_done(struct publisher *publisher)
{
	free(publisher->text);
	series_set_done(&publisher->series);
	json_object_put(publisher->request.status);
	*publisher = (struct publisher){};
}
