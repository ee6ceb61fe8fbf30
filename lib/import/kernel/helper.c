/* SPDX-License-Identifier: MIT */

#include "import/kernel/helper.h"

#include <event-parse.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/io.h"

#define MAX_PART_SIZE (64 * KIB)
#define MAX_HEAP GIB
/* How much CPU time the helper may use without sending events. */
#define PATIENCE_SECONDS 5
#define BYTES_PER_SECOND_OF_PATIENCE (16 * MIB)
#define EVENTS_BETWEEN_CHECKS 4096
/* No uptime reaches this, which is in 2001. */
#define LEAST_WALL_TIME (1000000000 * NS_PER_SEC)
#define FORMAT_NAME_KEY "name: "
#define MAX_FORMATS_SIZE MIB

enum __attribute__((packed)) message_kind {
	MESSAGE_LAYOUTS,
	MESSAGE_CLOCK,
	MESSAGE_STATISTIC,
	MESSAGE_UNAME,
	MESSAGE_EVENT,
	MESSAGE_END,
};

/* It is followed by the event's data, and then by a text. */
struct message {
	struct raw_event event;
	int32_t result;
	uint16_t text_size;
	enum message_kind kind;
};

struct helper {
	FILE *out;
	struct itimerval patience;
	uint64_t n_events;
	struct layouts layouts;
	char buffer[MAX_PART_SIZE];
};

struct receiver {
	struct recording *recording;
	struct layouts layouts;
	char clock[32];
	bool counts_ticks;
	char data[MAX_PART_SIZE], text[MAX_PART_SIZE];
};

void formats_add(struct bytes *formats, const char *text, size_t size)
{
	const char *name = text + strlen(FORMAT_NAME_KEY), *end = memchr(text, '\n', size);

	if (end && end > name && formats->size + size < MAX_FORMATS_SIZE &&
	    tracepoint_type((struct fxt_string){name, end - name}) != RECORD_OTHER)
		bytes_put_sized(formats, text, size);
}

void helper_parse_formats(struct tep_handle *tep, const struct bytes *formats, int long_size)
{
	struct cursor cursor = cursor_over(formats);

	tep_set_long_size(tep, long_size);
	while (cursor.at < cursor.end) {
		size_t size;
		const char *text = cursor_sized(&cursor, &size);

		tep_parse_event(tep, text, size, "");
	}
}

static void send_message(struct helper *helper, struct message *message, const void *data,
			 struct fxt_string text)
{
	message->text_size = MIN(text.size, MAX_PART_SIZE - 1);
	fwrite_unlocked(message, sizeof(*message), 1, helper->out);
	if (message->event.size > 0)
		fwrite_unlocked(data, message->event.size, 1, helper->out);
	if (message->text_size > 0)
		fwrite_unlocked(text.text, message->text_size, 1, helper->out);
}

void helper_send_layouts(struct helper *helper, struct tep_handle *tep)
{
	layouts_from_tep(tep, &helper->layouts);
	send_message(helper,
		     &(struct message){{.size = sizeof(helper->layouts)}, .kind = MESSAGE_LAYOUTS},
		     &helper->layouts, fxt_text(""));
}

void helper_send_clock(struct helper *helper, const char *name)
{
	send_message(helper, &(struct message){.kind = MESSAGE_CLOCK}, NULL, fxt_text(name));
}

void helper_send_uname(struct helper *helper, const char *text)
{
	send_message(helper, &(struct message){.kind = MESSAGE_UNAME}, NULL, fxt_text(text));
}

void helper_send_statistics(struct helper *helper, const char *text)
{
	struct message message = {.kind = MESSAGE_STATISTIC};

	for (size_t size; *text; text += size + (text[size] != '\0')) {
		size = strcspn(text, "\n");
		if (strncmp(text, "CPU: ", strlen("CPU: ")) == 0)
			message.event.cpu = strtoul(text + strlen("CPU: "), NULL, 10);
		send_message(helper, &message, NULL, (struct fxt_string){text, size});
	}
}

/* What the event gives only as a number: the function where a thread slept, or a writer's name. */
static const char *name_within(struct helper *helper, struct tep_handle *tep, const void *data,
			       size_t size)
{
	struct fields fields;
	enum record_type type = layouts_read_event(&helper->layouts, data, size, &fields);

	if (type == RECORD_BLOCKED_REASON && fields_have(&fields, FIELD_CALLER))
		return tep_find_function(tep, fields.numbers[FIELD_CALLER]) ?: "";
	if (type != RECORD_SWITCH && fields_have(&fields, FIELD_COMMON_PID) &&
	    tep_is_pid_registered(tep, (int)fields.numbers[FIELD_COMMON_PID]))
		return tep_data_comm_from_pid(tep, (int)fields.numbers[FIELD_COMMON_PID]);
	return "";
}

void helper_send_event(struct helper *helper, struct tep_handle *tep, const struct raw_event *event,
		       const void *data)
{
	struct message message = {*event, .kind = MESSAGE_EVENT};

	message.event.size = MIN(event->size, MAX_PART_SIZE);
	send_message(helper, &message, data,
		     fxt_text(name_within(helper, tep, data, message.event.size)));
	if (++helper->n_events % EVENTS_BETWEEN_CHECKS == 0) {
		fflush(helper->out);
		setitimer(ITIMER_PROF, &helper->patience, NULL);
	}
}

static void limit_heap(void)
{
	char text[128];
	const char *at = text;
	struct rlimit limit;

	/* The sixth number is the pages that it has now. */
	if (read_attribute(text, sizeof(text), "/proc/self/statm") < 0)
		return;
	for (int i = 0; i < 5; i++)
		at += strcspn(at, " ") + (strchr(at, ' ') != NULL);
	limit.rlim_cur = limit.rlim_max = strtoull(at, NULL, 10) * getpagesize() + MAX_HEAP;
	setrlimit(RLIMIT_DATA, &limit);
}

static _Noreturn void be_helper(const struct helper_job *job, int fd)
{
	static const int fatal_signals[] = {SIGABRT, SIGBUS, SIGFPE, SIGPIPE, SIGPROF, SIGSEGV};
	static struct helper helper;
	int null = open("/dev/null", O_WRONLY | O_CLOEXEC), r;
	sigset_t none;

	/* It dies quietly, with no core dump, and the libraries' own messages go nowhere. */
	for (size_t i = 0; i < ELEMENTS(fatal_signals); i++)
		signal(fatal_signals[i], SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	prctl(PR_SET_DUMPABLE, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(null, STDOUT_FILENO);
	dup2(null, STDERR_FILENO);
	limit_heap();
	helper.patience.it_value.tv_sec =
		(time_t)(PATIENCE_SECONDS + job->input_size / BYTES_PER_SECOND_OF_PATIENCE);
	setitimer(ITIMER_PROF, &helper.patience, NULL);

	helper.out = fdopen(fd, "w");
	if (!helper.out)
		_exit(EXIT_FAILURE);
	setvbuf(helper.out, helper.buffer, _IOFBF, sizeof(helper.buffer));
	r = job->run(&helper, job->userdata);
	send_message(&helper, &(struct message){.result = r, .kind = MESSAGE_END}, NULL,
		     fxt_text(""));
	fflush(helper.out);
	_exit(EXIT_SUCCESS);
}

static void take_clock(struct receiver *receiver)
{
	static const char *const in_nanoseconds[] = {"local",    "global", "perf", "mono",
						     "mono_raw", "boot",   "tai",  "tsc2nsec"};

	snprintf(receiver->clock, sizeof(receiver->clock), "%.31s", receiver->text);
	receiver->counts_ticks = true;
	for (size_t i = 0; i < ELEMENTS(in_nanoseconds); i++)
		receiver->counts_ticks &= strcmp(receiver->clock, in_nanoseconds[i]) != 0;
}

static void take_uname(struct receiver *receiver)
{
	char *rest = receiver->text;

	strsep(&rest, " ");
	snprintf(receiver->recording->host, ORIGIN_SIZE, "%s", strsep(&rest, " ") ?: "");
	snprintf(receiver->recording->kernel, ORIGIN_SIZE, "%s", strsep(&rest, " ") ?: "");
}

/* trace-cmd record --date moves all times to the wall clock. */
static void look_for_wall_clock(struct receiver *receiver, uint64_t time)
{
	struct record clock = record_of(RECORD_CLOCK, time, 0);

	clock.number = time;
	if (time > LEAST_WALL_TIME && time < INT64_MAX && strcmp(receiver->clock, "tai") != 0)
		recording_add(receiver->recording, &clock);
}

static void take_event(struct receiver *receiver, const struct raw_event *event)
{
	struct recording *recording = receiver->recording;
	struct fields fields;
	struct record record = record_of(
		layouts_read_event(&receiver->layouts, receiver->data, event->size, &fields),
		event->time, MIN(event->cpu, MAX_CPUS));

	if (receiver->counts_ticks)
		record.time = recording_time_of_ticks(recording, receiver->clock, event->time);
	else if (unlikely(recording->start == UINT64_MAX))
		look_for_wall_clock(receiver, event->time);
	if (unlikely(event->missed))
		recording_add_loss(recording, event->cpu, MAX(event->missed, 0));
	if (unlikely(event->size == 0)) {
		recording->outcome->unreadable++;
		return;
	}
	record.source = event->source;
	record.state = layouts_state(&receiver->layouts, &fields);
	*(record.type == RECORD_BLOCKED_REASON ? &record.text : &record.current.name) =
		fxt_text(receiver->text);
	recording_add_fields(recording, &record, &fields);
}

static bool read_part(FILE *in, void *buffer, size_t size)
{
	return size == 0 || (size <= MAX_PART_SIZE && fread_unlocked(buffer, size, 1, in) == 1);
}

static int receive(struct receiver *receiver, FILE *in)
{
	struct message message;

	while (receiver->recording->error == 0 && read_part(in, &message, sizeof(message)) &&
	       read_part(in, receiver->data, message.event.size) &&
	       read_part(in, receiver->text, message.text_size)) {
		receiver->text[message.text_size] = '\0';
		switch (message.kind) {
		case MESSAGE_LAYOUTS:
			memcpy(&receiver->layouts, receiver->data, sizeof(receiver->layouts));
			break;
		case MESSAGE_CLOCK:
			take_clock(receiver);
			break;
		case MESSAGE_STATISTIC:
			recording_add_statistic(receiver->recording, message.event.cpu,
						receiver->text);
			break;
		case MESSAGE_UNAME:
			take_uname(receiver);
			break;
		case MESSAGE_EVENT:
			take_event(receiver, &message.event);
			break;
		case MESSAGE_END:
			return message.result == 0 || message.result == ERROR_CUT_OFF
				       ? message.result
				       : ERROR_CORRUPT;
		}
	}
	return receiver->recording->error ?: ERROR_CORRUPT;
}

int helper_run(const struct helper_job *job, struct recording *recording,
	       struct layouts *ret_layouts)
{
	CLEANUP(free) struct receiver *receiver = calloc(1, sizeof(*receiver));
	CLEANUP(fclose) FILE *in = NULL;
	int fds[2], r;
	pid_t pid;

	if (!receiver || pipe2(fds, O_CLOEXEC) < 0)
		return -errno;
	in = fdopen(fds[0], "r");
	pid = in ? fork() : -1;
	if (pid == 0)
		be_helper(job, fds[1]);
	r = -errno;
	close(fds[1]);
	if (!in)
		close(fds[0]);
	if (pid < 0)
		return r;

	receiver->recording = recording;
	r = receive(receiver, in);
	kill(pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	if (ret_layouts)
		*ret_layouts = receiver->layouts;
	return r;
}
