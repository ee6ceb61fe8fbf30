/* SPDX-License-Identifier: MIT */
#pragma once

/* The rules that make a schedule of a recording, which are the same for every format. */

#include "import/kernel/recording.h"

/*
 * An importer, for a format whose reader adds to a recording. The reader returns as an importer
 * does. After damage, what it has added is still used.
 */
int import_recording(struct importer *importer,
		     int (*read)(struct importer *importer, struct recording *recording));
