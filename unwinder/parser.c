/* SPDX-License-Identifier: MIT */

#include "unwinder/parser.h"

#include <poll.h>

#include "base/descriptors.h"
#include "control/unwinding.h"
#include "model/stack.h"
#include "symbols/symbolizer.h"

/* The programs wake it sooner for a new process, and when the ring fills. */
#define POLL_MS 100
#define MAX_ANSWER_DELAY (20 * NS_PER_MS)
#define TIDY_INTERVAL NS_PER_SEC
#define HANG_SECONDS 20
/* Before the next answer, there is always room for it and its ticket. */
#define FULL_MESSAGE (MAX_ANSWERS_SIZE - MAX_STACK_SIZE - 32)

DEFINE_CLEANUP(struct symbolizer *, symbolizer_free)

static int ask_opener(void *userdata, const struct file_request *request)
{
	const struct parser *parser = userdata;
	int result, fd, r;

	r = send_with_fd(parser->opener_fd, request,
			 offsetof(struct file_request, text) + strlen(request->text) + 1, -1)
		    ?: receive_with_fd(parser->opener_fd, &result, sizeof(result), &fd);
	return r ?: fd >= 0 ? fd : result < 0 ? result : -EMFILE;
}

static void add_answer(struct bytes *answers, uint32_t ticket, const struct bytes *text)
{
	bytes_put_number(answers, ticket);
	bytes_put_sized(answers, text->data, text->size);
	answers->failed |= text->failed;
}

static int send_answers(const struct parser *parser, struct bytes *answers)
{
	int r = answers->failed ? -ENOMEM
		: answers->size > 0
			? send_with_fd(parser->daemon_fd, answers->data, answers->size, -1)
			: 0;

	answers->size = 0;
	return r;
}

/* Answers what has come, or as much as is due to be sent. ahead is how far it has prepared. */
static void answer_copies(const struct parser *parser, struct symbolizer *symbolizer,
			  unsigned long *ahead, struct bytes *answers)
{
	uint64_t due = boot_time() + MAX_ANSWER_DELAY;
	unsigned long position = *parser->ring.consumed;
	CLEANUP(bytes_done) struct bytes text = {};
	const struct stack_copy *copy;

	while (answers->size < FULL_MESSAGE && boot_time() < due) {
		/* Reading symbols takes time, in which other processes may exit. */
		while ((copy = ring_read(&parser->ring, ahead)))
			symbolizer_prepare(symbolizer, copy);
		copy = position < *ahead ? ring_read(&parser->ring, &position) : NULL;
		if (!copy)
			break;
		text.size = 0;
		symbolizer_name(symbolizer, copy, &text);
		add_answer(answers, copy->ticket, &text);
		ring_release(&parser->ring, position);
	}
}

int parser_run(const struct parser *parser)
{
	const struct file_source source = {ask_opener, (void *)parser, parser->parsing};
	CLEANUP(symbolizer_free) struct symbolizer *symbolizer = symbolizer_new(&source);
	struct pollfd watched[] = {{parser->daemon_fd, POLLIN}, {parser->ring_fd, POLLIN}};
	CLEANUP(bytes_done) struct bytes answers = {};
	unsigned long ahead = *parser->ring.consumed;
	int r = symbolizer ? 0 : -ENOMEM;
	uint64_t next_tidy = 0;

	while (r >= 0) {
		alarm(HANG_SECONDS);
		if (poll(watched, ELEMENTS(watched), POLL_MS) < 0 && errno != EINTR)
			return -errno;
		if (watched[0].revents)
			return 0;
		answer_copies(parser, symbolizer, &ahead, &answers);
		if (boot_time() >= next_tidy) {
			next_tidy = boot_time() + TIDY_INTERVAL;
			symbolizer_tidy(symbolizer);
			add_answer(&answers, 0, &(struct bytes){});
		}
		r = send_answers(parser, &answers);
	}
	return r == -EPIPE || r == -ECONNRESET ? 0 : r;
}
