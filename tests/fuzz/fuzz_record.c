// SPDX-License-Identifier: GPL-2.0
/*
 * Any records, through the decoder and the first stage. The input is cut into records by a short
 * header, a type and a length in words, so that most of it gets past the framing.
 */
#include <fcntl.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "pipeline/drain.h"

/* Only a stack that ends in a real file is taught, so the seed maps the program that wrote it. */
static int open_seed(void *context __attribute__((unused)), uint64_t handle,
		     const char *path __attribute__((unused)))
{
	return handle == 3 ? open("build/fuzz/record_seed", O_RDONLY | O_CLOEXEC) : -1;
}

/* Refuses some, as a module that is short of memory does. */
static int teach(void *context __attribute__((unused)), struct wts_teach *request)
{
	return request->first_ip % 16 == 15 ? -1 : 0;
}

/* Each record has an allocation to itself, so a read past its end is caught. */
static void take(struct drain *drain, const void *data, size_t size)
{
	struct record record;
	enum record_verdict verdict = record_decode(data, size, &record);

	if (verdict != RECORD_UNFRAMED)
		drain_record(drain, verdict, &record);
}

static void take_framed(struct drain *drain, struct cursor *input)
{
	struct wts_record head = {};
	AUTO_FREE uint8_t *record = NULL;
	size_t body;

	head.type = cursor_u8(input) % 16;
	head.flags = cursor_u16(input);
	body = cursor_u8(input) * sizeof(uint64_t);
	head.size = sizeof(head) + body;
	record = xcalloc(1, head.size);
	memcpy(record, &head, sizeof(head));
	if (body > input->left)
		body = input->left;
	if (body)
		memcpy(record + sizeof(head), cursor_take(input, body), body);
	take(drain, record, head.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE void *aligned = xmemdup(data, size);
	struct cursor input = cursor_over(data, size);
	struct drain drain;

	drain_init(&drain, UNWIND_LIBDW, open_seed, NULL);
	drain.patterns.teach = teach;
	drain.takes_wakes = true;
	take(&drain, aligned, size);
	while (input.left)
		take_framed(&drain, &input);
	drain_deinit(&drain);
	return 0;
}
