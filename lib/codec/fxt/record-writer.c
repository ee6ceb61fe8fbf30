/* SPDX-License-Identifier: MIT */

#include "codec/fxt/record-writer.h"

#include <assert.h>
#include <errno.h>
#include <string.h>

#include "protobuf/perfetto.h"

#define PROVIDER_ID 1 /* that of a new writer */

/* What the file has been told of the threads that stand for CPUs. */
struct cpu_threads {
	bool named[MAX_CPUS];
	struct fxt_string interrupts[MAX_INTERRUPT_NAMES];
};

struct arguments {
	const struct record_writer *writer;
	size_t count;
	struct fxt_argument list[FXT_MAX_ARGUMENTS];
};

/* Not an initializer, which would clear the whole list for every event. */
static inline void arguments_init(struct arguments *arguments, const struct record_writer *writer)
{
	arguments->writer = writer;
	arguments->count = 0;
}

static inline struct fxt_argument *add_argument(struct arguments *arguments, enum word name,
						enum fxt_argument_type type)
{
	struct fxt_argument *argument = &arguments->list[arguments->count++];

	assert(arguments->count <= ELEMENTS(arguments->list));
	argument->type = type;
	argument->name = arguments->writer->words[name];
	return argument;
}

/* Leaving out the usual priority makes files a sixth smaller, and as much cheaper to compress. */
static inline void add_unusual_weight(struct arguments *arguments, enum word name, int32_t weight)
{
	add_argument(arguments, name, FXT_ARGUMENT_INT32)->integer = weight;
	arguments->count -= weight == DEFAULT_PRIORITY;
}

static inline void add_sleep(struct arguments *arguments, struct sleep sleep)
{
	if (sleep.kind != SLEEP_UNKNOWN)
		add_argument(arguments, WORD_SLEEP, FXT_ARGUMENT_STRING)->string =
			arguments->writer->sleep_kinds[sleep.kind];
	if (sleep.futex)
		add_argument(arguments, WORD_FUTEX, FXT_ARGUMENT_UINT32)->number = sleep.futex;
}

static struct fxt_string inline_string(const char *text)
{
	return (struct fxt_string){.text = text, .size = strnlen(text, FXT_MAX_STRING_SIZE / 2)};
}

static int write_strings(struct fxt_writer *fxt, const char *const *texts, size_t count,
			 struct fxt_string *ret)
{
	int r = 0;

	for (size_t i = 0; i < count && r >= 0; i++)
		if (*texts[i])
			r = fxt_writer_pin(fxt, texts[i], &ret[i]);
	return r;
}

/* Perfetto gives every process a main thread, which stays unnamed unless a record names it. */
static int write_process(struct record_writer *writer, uint32_t koid, const char *name,
			 const char *main_thread_name)
{
	struct fxt_object object = {FXT_OBJECT_PROCESS, koid, inline_string(name)};
	struct arguments arguments;
	int r;

	r = fxt_write_object(writer->fxt, &object, NULL, 0);
	if (r < 0 || !main_thread_name)
		return r;
	object = (struct fxt_object){FXT_OBJECT_THREAD, koid, inline_string(main_thread_name)};
	arguments_init(&arguments, writer);
	add_argument(&arguments, WORD_PROCESS, FXT_ARGUMENT_KOID)->number = koid;
	return fxt_write_object(writer->fxt, &object, arguments.list, arguments.count);
}

int record_writer_open(struct record_writer *writer, write_fn write, void *userdata)
{
	int r;

	*writer = (struct record_writer){};
	r = fxt_writer_new(vocabulary[WORD_TRACERD], write, userdata, &writer->fxt);
	if (r >= 0)
		r = write_strings(writer->fxt, vocabulary, N_WORDS, writer->words);
	if (r >= 0)
		r = write_strings(writer->fxt, thread_state_names, N_THREAD_STATES, writer->states);
	if (r >= 0)
		r = write_strings(writer->fxt, waker_kind_names, N_WAKER_KINDS, writer->wakers);
	if (r >= 0)
		r = write_strings(writer->fxt, sleep_kind_names, N_SLEEP_KINDS,
				  writer->sleep_kinds);
	if (r < 0)
		record_writer_close(writer);
	return r;
}

void record_writer_close(struct record_writer *writer)
{
	fxt_writer_free(TAKE(writer->fxt));
	free(TAKE(writer->cpu_threads));
	stack_coder_done(&writer->stacks);
	perfetto_samples_done(&writer->samples);
}

int write_switch(struct record_writer *writer, const struct event *event, uint32_t prev_koid,
		 uint32_t next_koid)
{
	enum thread_state state = event->change.prev_state;
	const struct fxt_switch change = {
		.time = event->time,
		.cpu = event->cpu,
		.outgoing = prev_koid,
		.incoming = next_koid,
		.outgoing_state = fxt_state_for[state],
	};
	struct arguments arguments;

	arguments_init(&arguments, writer);
	add_argument(&arguments, WORD_INCOMING_WEIGHT, FXT_ARGUMENT_INT32)->integer =
		next_koid ? event->change.next_priority : IDLE_WEIGHT;
	add_unusual_weight(&arguments, WORD_OUTGOING_WEIGHT,
			   prev_koid ? event->change.prev_priority : IDLE_WEIGHT);
	if (thread_state_implied_by(change.outgoing_state) != state)
		add_argument(&arguments, WORD_STATE, FXT_ARGUMENT_STRING)->string =
			writer->states[state];
	add_sleep(&arguments, event->change.sleep);
	if (unlikely(event->synthetic))
		add_argument(&arguments, WORD_SYNTHETIC, FXT_ARGUMENT_BOOL)->number = true;
	writer->switch_time = event->time;
	writer->stacks.tid = event->change.next;
	writer->stacks.cpu = event->cpu;
	return fxt_write_switch(writer->fxt, &change, arguments.list, arguments.count);
}

int write_wakeup(struct record_writer *writer, const struct event *event, uint32_t koid,
		 uint32_t waker_koid)
{
	const struct fxt_wakeup wakeup = {.time = event->time, .cpu = event->cpu, .thread = koid};
	enum waker_kind kind = event->wakeup.waker_kind;
	struct arguments arguments;

	arguments_init(&arguments, writer);
	add_unusual_weight(&arguments, WORD_WEIGHT, event->wakeup.priority);
	if (kind == WAKER_THREAD)
		add_argument(&arguments, WORD_WAKER, FXT_ARGUMENT_KOID)->number = waker_koid;
	else if (kind != WAKER_UNKNOWN)
		add_argument(&arguments, WORD_INTERRUPT, FXT_ARGUMENT_STRING)->string =
			writer->wakers[kind];
	if (event->wakeup.via != SLEEP_UNKNOWN)
		add_argument(&arguments, WORD_VIA, FXT_ARGUMENT_STRING)->string =
			writer->sleep_kinds[event->wakeup.via];
	if (unlikely(event->wakeup.new_thread))
		add_argument(&arguments, WORD_NEW, FXT_ARGUMENT_BOOL)->number = true;
	if (unlikely(event->synthetic))
		add_argument(&arguments, WORD_SYNTHETIC, FXT_ARGUMENT_BOOL)->number = true;
	return fxt_write_wakeup(writer->fxt, &wakeup, arguments.list, arguments.count);
}

static struct fxt_event sched_instant(const struct record_writer *writer, const struct event *event,
				      enum word name, uint32_t koid, uint32_t process_koid)
{
	return (struct fxt_event){
		.time = event->time,
		.process = process_koid,
		.thread = koid,
		.category = writer->words[WORD_SCHED],
		.name = writer->words[name],
	};
}

int write_migration(struct record_writer *writer, const struct event *event, uint32_t koid,
		    uint32_t process_koid)
{
	const struct fxt_event instant =
		sched_instant(writer, event, WORD_MIGRATE, koid, process_koid);
	struct arguments arguments;

	arguments_init(&arguments, writer);
	add_argument(&arguments, WORD_FROM, FXT_ARGUMENT_UINT32)->number = event->migration.from;
	add_argument(&arguments, WORD_TO, FXT_ARGUMENT_UINT32)->number = event->cpu;
	add_unusual_weight(&arguments, WORD_WEIGHT, event->migration.priority);
	return fxt_write_event(writer->fxt, &instant, arguments.list, arguments.count);
}

int write_budget(struct record_writer *writer, const struct event *event, uint32_t koid,
		 uint32_t process_koid)
{
	const struct fxt_event instant =
		sched_instant(writer, event, WORD_OUT_OF_BUDGET, koid, process_koid);
	struct arguments arguments;

	arguments_init(&arguments, writer);
	add_argument(&arguments, WORD_CPU, FXT_ARGUMENT_UINT32)->number = event->cpu;
	if (event->budget.ends_in_us != STILL_THROTTLED)
		add_argument(&arguments, WORD_ENDS_IN_US, FXT_ARGUMENT_UINT32)->number =
			event->budget.ends_in_us;
	if (event->synthetic)
		add_argument(&arguments, WORD_SYNTHETIC, FXT_ARGUMENT_BOOL)->number = true;
	return fxt_write_event(writer->fxt, &instant, arguments.list, arguments.count);
}

int write_thread(struct record_writer *writer, const struct event *event, uint32_t koid,
		 uint32_t process_koid, const char *process_name)
{
	const struct thread_info *info = event->thread;
	const struct fxt_object thread = {FXT_OBJECT_THREAD, koid, inline_string(info->name)};
	const struct cgroup_info *cgroup = info->id.cgroup;
	struct arguments arguments;
	int r;

	r = write_process(writer, process_koid, process_name,
			  koid == process_koid ? NULL : process_name);
	if (r < 0)
		return r;

	arguments_init(&arguments, writer);
	add_argument(&arguments, WORD_PROCESS, FXT_ARGUMENT_KOID)->number = process_koid;
	add_argument(&arguments, WORD_TIME, FXT_ARGUMENT_UINT64)->number = event->time;
	add_argument(&arguments, WORD_START_TIME, FXT_ARGUMENT_UINT64)->number =
		info->id.start_time;
	add_argument(&arguments, WORD_PROCESS_START_TIME, FXT_ARGUMENT_UINT64)->number =
		info->id.process_start_time;
	if (cgroup) {
		add_argument(&arguments, WORD_CGROUP, FXT_ARGUMENT_STRING)->string =
			inline_string(cgroup->path);
		add_argument(&arguments, WORD_CGROUP_ID, FXT_ARGUMENT_UINT64)->number = cgroup->id;
	}
	if (cgroup && cgroup->pod)
		add_argument(&arguments, WORD_POD, FXT_ARGUMENT_STRING)->string =
			inline_string(cgroup->pod);
	if (cgroup && cgroup->container)
		add_argument(&arguments, WORD_CONTAINER, FXT_ARGUMENT_STRING)->string =
			inline_string(cgroup->container);
	if (info->id.kernel)
		add_argument(&arguments, WORD_KERNEL, FXT_ARGUMENT_BOOL)->number = true;
	if (event->exited)
		add_argument(&arguments, WORD_EXITED, FXT_ARGUMENT_BOOL)->number = true;
	if (info->id.parent_pid)
		add_argument(&arguments, WORD_PARENT, FXT_ARGUMENT_UINT32)->number =
			info->id.parent_pid;
	add_sleep(&arguments, event->sleep);
	return fxt_write_object(writer->fxt, &thread, arguments.list, arguments.count);
}

static int name_cpu_thread(struct record_writer *writer, uint16_t cpu)
{
	struct arguments arguments;
	struct fxt_object thread;
	char name[16];
	int r;

	if (!writer->cpu_threads) {
		writer->cpu_threads = calloc(1, sizeof(*writer->cpu_threads));
		r = writer->cpu_threads
			    ? write_process(writer, CPUS_KOID, "Interrupts and quotas", "CPUs")
			    : -ENOMEM;
		if (r < 0)
			return r;
	}
	if (likely(writer->cpu_threads->named[cpu]))
		return 0;
	writer->cpu_threads->named[cpu] = true;
	thread = (struct fxt_object){FXT_OBJECT_THREAD, KOID_FOR_CPU(cpu), {name}};
	thread.name.size = snprintf(name, sizeof(name), "CPU %u", cpu);
	arguments_init(&arguments, writer);
	add_argument(&arguments, WORD_PROCESS, FXT_ARGUMENT_KOID)->number = CPUS_KOID;
	return fxt_write_object(writer->fxt, &thread, arguments.list, arguments.count);
}

int write_interrupt(struct record_writer *writer, const struct event *event)
{
	struct fxt_event edge = {
		.kind = event->interrupt.begins ? FXT_EVENT_BEGIN : FXT_EVENT_END,
		.time = event->time,
		.process = CPUS_KOID,
		.thread = KOID_FOR_CPU(event->cpu),
		.category = writer->words[event->interrupt.soft ? WORD_SOFTIRQ : WORD_HARDIRQ],
	};
	struct arguments arguments;
	struct fxt_string *name;
	int r;

	r = name_cpu_thread(writer, event->cpu);
	if (r < 0)
		return r;
	name = &writer->cpu_threads->interrupts[event->interrupt.name];
	r = name->text ? 0
		       : fxt_writer_pin(writer->fxt, interrupt_name(event->interrupt.name), name);
	if (r < 0)
		return r;
	edge.name = *name;
	arguments_init(&arguments, writer);
	if (unlikely(event->synthetic))
		add_argument(&arguments, WORD_SYNTHETIC, FXT_ARGUMENT_BOOL)->number = true;
	return fxt_write_event(writer->fxt, &edge, arguments.list, arguments.count);
}

int write_throttle(struct record_writer *writer, const struct event *event)
{
	const struct fxt_event instant =
		sched_instant(writer, event, WORD_THROTTLED, KOID_FOR_CPU(event->cpu), CPUS_KOID);
	struct arguments arguments;

	arguments_init(&arguments, writer);
	add_argument(&arguments, WORD_CGROUP, FXT_ARGUMENT_STRING)->string =
		inline_string(event->throttle.cgroup->path);
	add_argument(&arguments, WORD_BEGAN_US_AGO, FXT_ARGUMENT_UINT32)->number =
		event->throttle.began_us_ago;
	if (event->throttle.ended_us_ago != STILL_THROTTLED)
		add_argument(&arguments, WORD_ENDED_US_AGO, FXT_ARGUMENT_UINT32)->number =
			event->throttle.ended_us_ago;
	if (event->synthetic)
		add_argument(&arguments, WORD_SYNTHETIC, FXT_ARGUMENT_BOOL)->number = true;
	return name_cpu_thread(writer, event->cpu)
		       ?: fxt_write_event(writer->fxt, &instant, arguments.list, arguments.count);
}

int write_cpu_reading(struct record_writer *writer, const struct event *event)
{
	bool is_steal = event->kind == EVENT_STEAL;
	struct fxt_event record =
		sched_instant(writer, event, is_steal ? WORD_STOLEN : WORD_FREQUENCY,
			      KOID_FOR_CPU(event->cpu), CPUS_KOID);
	struct arguments arguments;

	record.kind = is_steal ? FXT_EVENT_INSTANT : FXT_EVENT_COUNTER;
	record.trailer = event->cpu;
	arguments_init(&arguments, writer);
	add_argument(&arguments, is_steal ? WORD_NS : WORD_KHZ, FXT_ARGUMENT_UINT64)->number =
		is_steal ? event->stolen : event->khz;
	return name_cpu_thread(writer, event->cpu)
		       ?: fxt_write_event(writer->fxt, &record, arguments.list, arguments.count);
}

static int write_app_loss(struct record_writer *writer, struct fxt_event instant,
			  const struct app_data *data)
{
	struct arguments arguments;

	instant.kind = FXT_EVENT_INSTANT;
	instant.category = writer->words[WORD_TRACERD];
	instant.name = writer->words[WORD_APP_LOSS];
	arguments_init(&arguments, writer);
	add_argument(&arguments, WORD_LOST, FXT_ARGUMENT_UINT64)->number = data->id;
	add_argument(&arguments, WORD_CATEGORIES, FXT_ARGUMENT_STRING)->string = data->name;
	return fxt_write_event(writer->fxt, &instant, arguments.list, arguments.count);
}

int write_app(struct record_writer *writer, const struct event *event, uint32_t koid,
	      uint32_t process_koid)
{
	const struct app_data *data = event->app.data;
	const struct fxt_event record = {(enum fxt_event_kind)event->app.kind,
					 event->time,
					 process_koid,
					 koid,
					 data->category,
					 data->name,
					 data->id};
	struct fxt_argument arguments[FXT_MAX_ARGUMENTS];
	size_t count = app_argument_count(event);

	if (unlikely(event->app.kind == APP_LOSS))
		return write_app_loss(writer, record, data);
	if (likely(!event->synthetic))
		return fxt_write_event(writer->fxt, &record, data->arguments, count);
	count = MIN(count, FXT_MAX_ARGUMENTS - 1);
	memcpy(arguments, data->arguments, count * sizeof(*arguments));
	arguments[count] =
		(struct fxt_argument){FXT_ARGUMENT_UINT32, writer->words[WORD_EDGE],
				      .number = event->closing ? EDGE_FOR_VIEWERS : EDGE_SYNTHETIC};
	return fxt_write_event(writer->fxt, &record, arguments, count + 1);
}

int write_marker(struct record_writer *writer, const struct event *event)
{
	struct fxt_event instant = {
		.time = event->time,
		.process = MARKER_KOID,
		.thread = MARKER_KOID,
		.category = writer->words[WORD_TRACERD],
		.name = writer->words[WORD_GAP],
	};
	struct arguments arguments;
	int r = 0;

	if (!writer->marker_thread_named) {
		r = write_process(writer, MARKER_KOID, "Gaps in the trace", "gaps");
		writer->marker_thread_named = true;
	}
	if (r >= 0 && event->kind != EVENT_GAP_END && event->reason != LOSS_SUSPEND)
		r = fxt_write_provider_event(writer->fxt, PROVIDER_ID, FXT_PROVIDER_BUFFER_FILLED);
	if (r < 0)
		return r;

	arguments_init(&arguments, writer);
	add_argument(&arguments, WORD_REASON, FXT_ARGUMENT_STRING)->string =
		inline_string(loss_reason_names[event->reason]);
	if (event->cpu != ALL_CPUS)
		add_argument(&arguments, WORD_CPU, FXT_ARGUMENT_UINT32)->number = event->cpu;
	if (event->kind == EVENT_GAP_END) {
		instant.name = writer->words[WORD_GAP_END];
		add_argument(&arguments, WORD_LOST, FXT_ARGUMENT_UINT64)->number =
			event->gap_end.lost;
		add_argument(&arguments, WORD_LOST_SWITCHES, FXT_ARGUMENT_UINT64)->number =
			event->gap_end.lost_switches;
	} else if (event->kind == EVENT_LOSS) {
		instant.name = writer->words[WORD_LOSS];
		add_argument(&arguments, WORD_LOST, FXT_ARGUMENT_UINT64)->number = event->loss.lost;
		add_argument(&arguments, WORD_SINCE, FXT_ARGUMENT_UINT64)->number =
			event->loss.since;
	}
	return fxt_write_event(writer->fxt, &instant, arguments.list, arguments.count);
}

static int write_perfetto_blob(void *fxt, const void *data, size_t size)
{
	return fxt_write_blob(
		fxt, &(struct fxt_blob){FXT_BLOB_PERFETTO, inline_string("perfetto"), data, size});
}

/* Perfetto skips the first blob, and only Perfetto reads the second. */
int write_stack(struct record_writer *writer, const struct event *event, uint32_t koid,
		uint32_t process_koid)
{
	CLEANUP(bytes_done) struct bytes own = {};
	struct protobuf out = {};
	int r;

	bytes_put_number(&own, event->time - writer->switch_time);
	stack_coder_put(&writer->stacks, &own, event);
	if (own.failed)
		return -ENOMEM;
	perfetto_put_sample(&writer->samples, &out, 0, event, process_koid, koid);
	r = fxt_write_blob(writer->fxt, &(struct fxt_blob){FXT_BLOB_DATA, writer->words[WORD_STACK],
							   own.data, own.size})
		    ?: protobuf_flush(&out, write_perfetto_blob, writer->fxt);
	protobuf_done(&out);
	return r;
}

int write_clock_snapshot(struct record_writer *writer, const struct event *event)
{
	struct protobuf out = {};
	int r;

	perfetto_put_clocks(&out, 0, event->time, event->wall_time, &writer->snapshot_wall_time);
	r = protobuf_flush(&out, write_perfetto_blob, writer->fxt);
	protobuf_done(&out);
	return r;
}

int write_document(struct record_writer *writer, const struct event *event, const char *key,
		   json_object *value)
{
	CLEANUP(json_object_put) json_object *document = json_object_new_object();
	struct fxt_blob blob = {.kind = FXT_BLOB_DATA, .name = writer->words[WORD_TRACERD]};

	json_set_number(document, "time", event->time);
	json_set(document, key, value);
	blob.data = document ? json_format(document) : NULL;
	if (!blob.data)
		return -ENOMEM;
	blob.size = strlen(blob.data) + 1;
	return fxt_write_blob(writer->fxt, &blob);
}
