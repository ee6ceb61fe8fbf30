/* SPDX-License-Identifier: MIT */

#include "client/output/html/timeline-data.h"

#include "analysis/label.h"

enum tag {
	TAG_SWITCH,
	TAG_WAKEUP,
	TAG_MIGRATION,
	TAG_INTERRUPT,
	TAG_THREAD,
	TAG_APP,
	TAG_COUNTER,
	TAG_GAP,
	TAG_UNKNOWN,
};

#define PUT(tag, ...) \
	put_numbers(out, time, event, tag, (uint64_t[]){__VA_ARGS__}, \
		    ELEMENTS(((uint64_t[]){__VA_ARGS__})))

static void put_numbers(struct protobuf *out, uint64_t *time, const struct event *event,
			enum tag tag, const uint64_t *numbers, size_t count)
{
	protobuf_varint(out, tag);
	protobuf_varint(out, event->time - *time);
	*time = event->time;
	while (count-- > 0)
		protobuf_varint(out, *numbers++);
}

static void put_text(struct protobuf *out, const char *text)
{
	protobuf_varint(out, strlen(text));
	protobuf_append(out, text, strlen(text));
}

static void put_app(struct protobuf *out, uint64_t *time, const struct event *event)
{
	const struct app_data *data = event->app.data;
	CLEANUP(json_object_put) json_object *arguments = NULL;
	char text[COUNTER_NAME_SIZE] = "";

	if (event->app.kind == APP_COUNTER) {
		for (size_t i = 0; i < data->n_arguments; i++)
			if (app_counter_series(data, i, text)) {
				PUT(TAG_COUNTER, event->app.tid);
				put_text(out, text);
				protobuf_append(out,
						&(double){app_counter_value(&data->arguments[i])},
						sizeof(double));
			}
		return;
	}
	arguments = app_arguments_to_json(data, app_argument_count(event));
	if (app_kind_is_async(event->app.kind) || app_kind_is_flow(event->app.kind) ||
	    event->app.kind == APP_LOSS)
		snprintf(text, sizeof(text), "%ju", (uintmax_t)data->id);
	PUT(TAG_APP, event->app.tid, event->app.kind, event->synthetic);
	put_text(out, event->app.kind == APP_END ? "" : data->category.text);
	put_text(out, event->app.kind == APP_END ? "" : data->name.text);
	put_text(out, text);
	put_text(out, arguments ? json_format(arguments) ?: "" : "");
}

static void put_thread(struct protobuf *out, uint64_t *time, const struct event *event,
		       const struct sched_state *state)
{
	const struct thread_info *info = event->thread;
	const struct thread_slot *known = sched_state_thread(state, info->id.tid);

	PUT(TAG_THREAD, info->id.tid, info->id.pid,
	    known && !thread_info_continues(known->info, info));
	put_text(out, info->name);
	put_text(out, thread_info_process_name(info));
	put_text(out, cgroup_label(info->id.cgroup).text);
}

void timeline_put(struct protobuf *out, uint64_t *time, const struct event *event,
		  const struct sched_state *state)
{
	switch (event->kind) {
	case EVENT_SWITCH:
		PUT(TAG_SWITCH, event->cpu, event->change.prev, event->change.next,
		    event->change.prev_state);
		break;
	case EVENT_WAKEUP:
		PUT(TAG_WAKEUP, event->cpu, event->wakeup.tid, event->wakeup.waker,
		    event->wakeup.waker_kind);
		break;
	case EVENT_MIGRATION:
		PUT(TAG_MIGRATION, event->cpu, event->migration.tid);
		break;
	case EVENT_INTERRUPT:
		PUT(TAG_INTERRUPT, event->cpu, event->interrupt.soft, event->interrupt.begins);
		put_text(out, interrupt_name(event->interrupt.name));
		break;
	case EVENT_THREAD:
		put_thread(out, time, event, state);
		break;
	case EVENT_APP:
		put_app(out, time, event);
		break;
	case EVENT_GAP:
	case EVENT_GAP_END:
	case EVENT_LOSS:
		PUT(TAG_GAP, event->cpu, event->kind == EVENT_GAP, event_lost(event));
		put_text(out, loss_reason_names[event->reason]);
		break;
	case EVENT_THROTTLE:
	case EVENT_BUDGET:
	case EVENT_STACK:
	case EVENT_STEAL:
	case EVENT_FREQUENCY:
	case EVENT_THREAD_GONE:
	case EVENT_CATEGORIES:
	case EVENT_CLOCK:
	case EVENT_TOPOLOGY:
	case EVENT_FILE_BEGIN:
	case EVENT_FILE_END:
		break;
	}
}

void timeline_put_unknown(struct protobuf *out, uint64_t *time, uint32_t tid, uint64_t now,
			  uint64_t since)
{
	const struct event *event = &(struct event){now};

	PUT(TAG_UNKNOWN, tid, now - since);
}
