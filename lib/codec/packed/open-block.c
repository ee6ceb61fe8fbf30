/* SPDX-License-Identifier: MIT */

#include "codec/packed/open-block.h"

void open_block_restart(struct open_block *out)
{
	out->block.flags &= BLOCK_RESTATES;
	out->block.n_events = out->last_class = out->n_bits = 0;
	out->details.size = out->bits = 0;
	out->bits_end = out->bits_column;
	for (size_t i = 0; i < COLUMN_DETAILS; i++)
		out->ends[i] = out->columns[i];
}

int open_block_write(struct open_block *out, write_fn write, void *userdata)
{
	struct cursor *columns = out->block.columns;

	if (out->details.failed)
		return -ENOMEM;
	if (out->block.n_events == 0)
		return 0;
	for (size_t i = 0; i < COLUMN_DETAILS; i++)
		columns[i] = (struct cursor){out->columns[i], out->ends[i]};
	columns[COLUMN_DETAILS] =
		(struct cursor){out->details.data, out->details.data + out->details.size};
	columns[COLUMN_BITS] = (struct cursor){out->bits_column, out->bits_end + (out->n_bits > 0)};
	return block_write(&out->block, &out->buffers, write, userdata);
}

void open_block_done(struct open_block *out)
{
	bytes_done(&out->details);
	id_table_clear(&out->shapes);
	block_buffers_done(&out->buffers);
}

void put_new_shape(struct open_block *out, uint32_t key, struct shape shape)
{
	struct shape_entry *entry = id_table_ensure(&out->shapes, key);

	out->details.failed |= !entry;
	if (!entry)
		return;
	entry->number = out->shapes.count - 1;
	put_byte(out, COLUMN_SHAPE, entry->number);
	details_put_shape(&out->details, &shape);
}
