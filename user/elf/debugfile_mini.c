// SPDX-License-Identifier: GPL-2.0
/* MiniDebugInfo: an xz-compressed ELF file with the symbols that .dynsym lacks. */
#include "elf/debugfile.h"

#include <lzma.h>

#include "base/vec.h"

#define MAX_IMAGE (64 << 20)
#define MAX_DECODER_MEMORY (128 << 20)
#define STEP 65536

bool debugfile_init_mini(struct debugfile *file, const struct debugfile *own)
{
	struct section *packed = sections_find(own->sections, ".gnu_debugdata");
	struct cursor in = section_view(packed, 0, MAX_IMAGE);
	lzma_stream stream = LZMA_STREAM_INIT;
	VEC(uint8_t) image = {};
	lzma_ret status;

	if (in.failed)
		return false;
	status = lzma_stream_decoder(&stream, MAX_DECODER_MEMORY, 0);
	stream.next_in = in.at;
	stream.avail_in = in.left;
	while (status == LZMA_OK && image.count < MAX_IMAGE) {
		vec_reserve(&image, image.count + STEP);
		stream.next_out = image.items + image.count;
		stream.avail_out = STEP;
		status = lzma_code(&stream, LZMA_FINISH);
		image.count += STEP - stream.avail_out;
	}
	lzma_end(&stream);
	if (status == LZMA_STREAM_END)
		file->sections = sections_from_image(image.items, image.count);
	else
		vec_free(&image);
	return file->sections;
}
