/* SPDX-License-Identifier: MIT */

#include "client/output/html/timeline-data.h"

#include "analysis/label.h"
#include "base/clock.h"

#define CULPRITS_SHOWN 3
/* A clock that has moved by less is not told again. */
#define CLOCK_SLACK (10 * NS_PER_US)
#define BEGAN_BY_PREEMPTION N_WAKER_KINDS

enum tag {
	TAG_SWITCH,
	TAG_WAIT,
	TAG_SLEEP,
	TAG_INTERRUPT,
	TAG_THREAD,
	TAG_APP,
	TAG_COUNTER,
	TAG_GAP,
	TAG_CLOCK,
	TAG_UNKNOWN,
};

struct thread_end {
	uint32_t tid;
	uint64_t time;
};

#define NUMBERS(...) (uint64_t[]){__VA_ARGS__}, ELEMENTS(((uint64_t[]){__VA_ARGS__}))
#define PUT(tag, ...) put_record(data, event->time, tag, NUMBERS(__VA_ARGS__))

static void put_numbers(struct protobuf *out, const uint64_t *numbers, size_t count)
{
	while (count-- > 0)
		protobuf_varint(out, *numbers++);
}

static void put_record(struct timeline_data *data, uint64_t time, enum tag tag,
		       const uint64_t *numbers, size_t count)
{
	put_numbers(&data->out, NUMBERS(tag, time - data->time));
	put_numbers(&data->out, numbers, count);
	data->time = time;
}

static void put_text(struct protobuf *out, const char *text)
{
	protobuf_varint(out, strlen(text));
	protobuf_append(out, text, strlen(text));
}

static void put_app(struct timeline_data *data, const struct event *event)
{
	const struct app_data *app = event->app.data;
	CLEANUP(json_object_put) json_object *arguments = NULL;
	char text[COUNTER_NAME_SIZE] = "";

	if (event->app.kind == APP_COUNTER) {
		for (size_t i = 0; i < app->n_arguments; i++)
			if (app_counter_series(app, i, text)) {
				PUT(TAG_COUNTER, event->app.tid);
				put_text(&data->out, text);
				protobuf_append(&data->out,
						&(double){app_counter_value(&app->arguments[i])},
						sizeof(double));
			}
		return;
	}
	arguments = app_arguments_to_json(app, app_argument_count(event));
	if (app_kind_is_async(event->app.kind) || app_kind_is_flow(event->app.kind) ||
	    event->app.kind == APP_LOSS)
		snprintf(text, sizeof(text), "%ju", (uintmax_t)app->id);
	PUT(TAG_APP, event->app.tid, event->app.kind, event->synthetic, event_is_mark(event));
	put_text(&data->out, event->app.kind == APP_END ? "" : app->category.text);
	put_text(&data->out, event->app.kind == APP_END ? "" : app->name.text);
	put_text(&data->out, text);
	put_text(&data->out, arguments ? json_format(arguments) ?: "" : "");
}

static void put_thread(struct timeline_data *data, const struct event *event,
		       const struct sched_state *state, const struct selector *selector)
{
	const struct thread_info *info = event->thread;
	const struct thread_slot *known = sched_state_thread(state, info->id.tid);

	PUT(TAG_THREAD, info->id.tid, info->id.pid,
	    known && !thread_info_continues(known->info, info), selector_matches(selector, info));
	put_text(&data->out, info->name);
	put_text(&data->out, thread_info_process_name(info));
	put_text(&data->out, cgroup_label(info->id.cgroup).text);
}

/* Returns when the thread's last run, wait or sleep ended. */
static uint64_t replace_end(struct timeline_data *data, uint32_t tid, uint64_t time)
{
	struct thread_end *end = tid ? id_table_ensure(&data->ends, tid) : NULL;
	uint64_t last = end ? end->time : 0;

	data->is_out_of_memory |= tid && !end;
	if (end)
		end->time = time;
	return last;
}

/* In the zone that the terminal would show. Seconds are apart, to fit JavaScript's numbers. */
static void put_clock(struct timeline_data *data, const struct event *event)
{
	struct tm parts;
	uint64_t local, offset;

	localtime_r(&(time_t){(time_t)(event->wall_time / NS_PER_SEC)}, &parts);
	local = event->wall_time + parts.tm_gmtoff * NS_PER_SEC;
	offset = local - event->time;
	if (MAX(offset, data->wall_offset) - MIN(offset, data->wall_offset) < CLOCK_SLACK)
		return;
	data->wall_offset = offset;
	PUT(TAG_CLOCK, local / NS_PER_SEC, local % NS_PER_SEC);
}

void timeline_put_event(struct timeline_data *data, const struct event *event,
			const struct sched_state *state, const struct selector *selector)
{
	switch (event->kind) {
	case EVENT_SWITCH:
		PUT(TAG_SWITCH, event->cpu, event->change.prev, event->change.next,
		    event->change.prev_state);
		replace_end(data, event->change.prev, event->time);
		break;
	case EVENT_INTERRUPT:
		PUT(TAG_INTERRUPT, event->cpu, event->interrupt.soft, event->interrupt.begins);
		put_text(&data->out, interrupt_name(event->interrupt.name));
		break;
	case EVENT_THREAD:
		put_thread(data, event, state, selector);
		break;
	case EVENT_APP:
		put_app(data, event);
		break;
	case EVENT_GAP:
	case EVENT_GAP_END:
	case EVENT_LOSS:
		PUT(TAG_GAP, event->cpu, event->kind == EVENT_GAP, event_lost(event));
		put_text(&data->out, loss_reason_names[event->reason]);
		break;
	case EVENT_CLOCK:
		put_clock(data, event);
		break;
	case EVENT_FILE_BEGIN:
		data->time = event->time;
		break;
	case EVENT_WAKEUP:
	case EVENT_MIGRATION:
	case EVENT_THROTTLE:
	case EVENT_BUDGET:
	case EVENT_STACK:
	case EVENT_STEAL:
	case EVENT_FREQUENCY:
	case EVENT_THREAD_GONE:
	case EVENT_CATEGORIES:
	case EVENT_TOPOLOGY:
	case EVENT_FILE_END:
		break;
	}
}

/* Most follow at once on the thread's last, and then have 0 for their length, which packs better.
 */
static void put_stretch(struct timeline_data *data, uint64_t now, enum tag tag,
			const struct actor *actor, uint64_t start, uint64_t length)
{
	uint32_t tid = actor->info->id.tid;
	bool follows = replace_end(data, tid, start + length) == start;

	put_record(data, now, tag, NUMBERS(tid, now - start - length, follows ? 0 : length + 1));
}

static uint64_t percent(uint64_t part, uint64_t whole)
{
	return (uint64_t)(100 * (double)part / (double)MAX(whole, 1) + 0.5);
}

void timeline_put_wait(struct timeline_data *data, uint64_t now, const struct wait *wait)
{
	struct culprit culprits[MAX_CULPRITS];
	size_t count = wait_culprits(wait, culprits);
	enum cause cause = main_cause(wait->causes);

	count = MIN(count, CULPRITS_SHOWN);
	put_stretch(data, now, TAG_WAIT, wait->actor, wait->start, wait->length);
	put_numbers(&data->out, NUMBERS(wait->cpu, wait->partial, cause,
					percent(wait->causes[cause], wait->length),
					wait->preempted ? BEGAN_BY_PREEMPTION : wait->waker_kind,
					wait->waker ? wait->waker->info->id.tid : 0, count));
	for (size_t i = 0; i < count; i++) {
		const struct actor *actor = culprits[i].actor;

		put_numbers(&data->out, NUMBERS(percent(culprits[i].ns, wait->length),
						actor->info ? actor->info->id.tid : 0));
		if (!actor->info)
			put_text(&data->out,
				 holder_label(&(struct holder){NULL, actor->interrupt, actor->soft})
					 .text);
	}
}

void timeline_put_sleep(struct timeline_data *data, uint64_t now, const struct interval *sleep)
{
	put_stretch(data, now, TAG_SLEEP, sleep->actor, sleep->start, sleep->length);
	put_numbers(&data->out,
		    NUMBERS(sleep->kind == TIME_UNINTERRUPTIBLE, interval_reason(sleep)));
}

void timeline_put_unknown(struct timeline_data *data, uint64_t now, const struct interval *unknown)
{
	put_record(data, now, TAG_UNKNOWN,
		   NUMBERS(unknown->actor->info->id.tid, now - unknown->start));
}

void timeline_data_init(struct timeline_data *data)
{
	*data = (struct timeline_data){.ends = ID_TABLE(struct thread_end)};
}

void timeline_data_done(struct timeline_data *data)
{
	protobuf_done(&data->out);
	id_table_clear(&data->ends);
}
