/* SPDX-License-Identifier: MIT */

#include "import/schedviz/pages.h"

#include <event-parse.h>
#include <kbuffer.h>

#include "import/kernel/helper.h"

#define MAX_PAGE_SIZE MIB

struct extent {
	uint64_t cpu, start, end;
};

struct page_reader {
	struct helper *helper;
	struct tep_handle *tep;
	struct kbuffer *kbuffer;
	size_t page_size;
	char *page;
};

int pages_keep(struct pages *pages, unsigned cpu, read_fn read, void *userdata)
{
	struct extent extent = {cpu, pages->size};
	int r = append_to_temporary_file(&pages->file, read, userdata);

	if (r < 0 && !error_is_damage(r))
		return r;
	extent.end = pages->size = lseek(fileno(pages->file), 0, SEEK_CUR);
	if (extent.end > extent.start)
		bytes_put(&pages->extents, &extent, sizeof(extent));
	return pages->extents.failed ? -ENOMEM : r;
}

static int send_page(const struct page_reader *reader, uint32_t cpu)
{
	struct kbuffer *kbuffer = reader->kbuffer;
	const char *last = reader->page, *end;
	unsigned long long time;

	if (kbuffer_load_subbuffer(kbuffer, reader->page) < 0 ||
	    (size_t)kbuffer_start_of_data(kbuffer) + kbuffer_subbuffer_size(kbuffer) >
		    reader->page_size)
		return ERROR_CORRUPT;
	end = reader->page + kbuffer_start_of_data(kbuffer) + kbuffer_subbuffer_size(kbuffer);
	for (const char *data = kbuffer_read_event(kbuffer, &time); data;
	     data = kbuffer_next_event(kbuffer, &time)) {
		int size = kbuffer_event_size(kbuffer);

		if (data <= last || size < 0 || size > end - data)
			return ERROR_CORRUPT;
		helper_send_event(
			reader->helper, reader->tep,
			&(struct raw_event){time, kbuffer_missed_events(kbuffer), cpu, size}, data);
		last = data;
	}
	return 0;
}

static int send_cpu(const struct page_reader *reader, int fd, const struct extent *extent)
{
	int r = 0;

	for (uint64_t at = extent->start; at < extent->end && r >= 0; at += reader->page_size)
		r = extent->end - at < reader->page_size ||
				    pread(fd, reader->page, reader->page_size, (off_t)at) !=
					    (ssize_t)reader->page_size
			    ? ERROR_CUT_OFF
			    : send_page(reader, extent->cpu);
	return r;
}

/* The helper's memory goes with its process. */
static int send_pages(struct helper *helper, void *userdata)
{
	const struct pages *pages = userdata;
	const struct extent *extents = (const struct extent *)pages->extents.data;
	struct page_reader reader = {helper, tep_alloc()};
	int damage = 0, long_size;

	if (!reader.tep || tep_parse_header_page(reader.tep, (char *)pages->header_format.data,
						 pages->header_format.size, sizeof(uint64_t)) < 0)
		return ERROR_CORRUPT;
	/* That is the size of the page's commit field. */
	long_size = tep_get_header_page_size(reader.tep);
	reader.page_size = tep_get_sub_buffer_size(reader.tep);
	reader.kbuffer = kbuffer_alloc(long_size == 4 ? KBUFFER_LSIZE_4 : KBUFFER_LSIZE_8,
				       KBUFFER_ENDIAN_LITTLE);
	reader.page = reader.page_size >= 2 * sizeof(uint64_t) && reader.page_size <= MAX_PAGE_SIZE
			      ? calloc(2, reader.page_size)
			      : NULL;
	if (!reader.kbuffer || !reader.page)
		return ERROR_CORRUPT;
	helper_parse_formats(reader.tep, &pages->formats, long_size);
	helper_send_layouts(helper, reader.tep);
	for (size_t i = 0; i < pages->extents.size / sizeof(*extents); i++)
		damage = send_cpu(&reader, fileno(pages->file), &extents[i]) ?: damage;
	free(reader.page);
	return damage;
}

int pages_add_to(struct pages *pages, struct recording *recording)
{
	if (pages->header_format.failed || pages->formats.failed)
		return -ENOMEM;
	if (pages->header_format.size == 0 || pages->formats.size == 0)
		return refuse(recording->outcome,
			      "is a SchedViz archive that lacks the formats of its events",
			      "It needs formats/header_page and formats/sched, as SchedViz's "
			      "trace.sh saves them.");
	return helper_run(&(struct helper_job){send_pages, pages, pages->size}, recording, NULL);
}

void pages_done(struct pages *pages)
{
	bytes_done(&pages->header_format);
	bytes_done(&pages->formats);
	bytes_done(&pages->extents);
	if (pages->file)
		fclose(pages->file);
}
