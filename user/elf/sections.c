// SPDX-License-Identifier: GPL-2.0
#include "elf/sections.h"

#include <sys/param.h>

#include "base/memory.h"
#include "elf/cache.h"
#include "elf/inflater.h"
#include "elf/library.h"

#define CHUNK 16384ULL
#define INPUT_SIZE 32768
/* The unwinder may parse the table again for each new address. */
#define MAX_COUNT 8192
#define MAX_NOTE_SECTIONS 16
#define MAX_NAMES (1U << 20)
#define MAX_NAME 256
#define MAX_STRING 65536
#define MAX_SECTION (16ULL << 30)
/* Real debug information shrinks to no less than a thirtieth; a bomb to a thousandth. */
#define MAX_RATIO 128
#define RATIO_FREE_SIZE (1 << 20)

struct section_cache {
	uint8_t *data; /* room for all of it; only the pages that were filled take memory */
	uint64_t size;
	bool *has_chunk; /* plain sections */

	struct inflater *inflater; /* compressed sections, until the end or an error */
	uint64_t inflated;
	uint64_t consumed;
	uint8_t *input_buffer;
	struct cursor input;
};

static bool read_file(struct sections *file, uint64_t offset, void *buffer, size_t size)
{
	return offset <= file->size && size <= file->size - offset &&
	       file->read(file->context, offset, buffer, size) == size;
}

bool sections_charge(struct sections *file, uint64_t bytes)
{
	if (file->charged + bytes > SECTIONS_FILE_LIMIT ||
	    !cache_charge(&file->charged, file->charged + bytes)) {
		file->hit_limit = true;
		return false;
	}
	return true;
}

static void refund(struct sections *file, uint64_t bytes)
{
	cache_charge(&file->charged, file->charged - bytes);
}

static void start_inflating(struct section *section, struct section_cache *cache)
{
	size_t word = section->file->is_64_bit ? 8 : 4;
	uint8_t bytes[sizeof(Elf64_Chdr)];
	struct cursor header = cursor_over(bytes, 3 * word);
	uint32_t format;
	uint64_t size;

	cache->consumed = header.left;
	if (section->file_size < header.left ||
	    !read_file(section->file, section->file_offset, bytes, header.left))
		return;
	format = cursor_unsigned(&header, word);
	size = cursor_unsigned(&header, word);
	if (size > MAX_SECTION || size > RATIO_FREE_SIZE + section->file_size * MAX_RATIO) {
		section->file->hit_limit = true;
		return;
	}
	cache->inflater = inflater_create(format);
	cache->input_buffer = xmalloc(INPUT_SIZE);
	cache->size = cache->inflater ? size : 0;
}

static struct section_cache *cache_of(struct section *section)
{
	if (!section->cache) {
		section->cache = xcalloc(1, sizeof(*section->cache));
		if (section->flags & SHF_COMPRESSED)
			start_inflating(section, section->cache);
		else
			section->cache->size = section->file_size;
	}
	return section->cache;
}

static void stop_inflating(struct section_cache *cache)
{
	inflater_destroy(cache->inflater);
	free(cache->input_buffer);
	cache->inflater = NULL;
	cache->input_buffer = NULL;
}

static bool inflate_step(struct section *section, struct section_cache *cache, uint64_t end)
{
	long made;

	if (!cache->input.left) {
		size_t size = MIN(INPUT_SIZE, section->file_size - cache->consumed);

		/* Input is charged too: there is no end of ways to encode nothing. */
		if (!sections_charge(section->file, size) ||
		    !read_file(section->file, section->file_offset + cache->consumed,
			       cache->input_buffer, size))
			return false;
		cache->consumed += size;
		cache->input = cursor_over(cache->input_buffer, size);
	}
	made = inflater_run(cache->inflater, &cache->input, cache->data + cache->inflated,
			    end - cache->inflated);
	if (made < 0)
		return false;
	cache->inflated += made;
	return true;
}

static bool load_compressed(struct section *section, struct section_cache *cache, uint64_t end)
{
	uint64_t goal = MIN(roundup(end, CHUNK), cache->size);

	if (end <= cache->inflated)
		return true;
	if (!cache->inflater || !sections_charge(section->file, goal - cache->inflated))
		return false;
	while (cache->inflated < goal && inflate_step(section, cache, goal))
		;
	refund(section->file, goal - cache->inflated);
	if (cache->inflated < goal || goal == cache->size)
		stop_inflating(cache);
	return end <= cache->inflated;
}

static bool load_plain(struct section *section, struct section_cache *cache, uint64_t start,
		       uint64_t end)
{
	if (!cache->has_chunk)
		cache->has_chunk = xcalloc(cache->size / CHUNK + 1, sizeof(bool));
	for (uint64_t first = start / CHUNK; first * CHUNK < end; first++) {
		uint64_t from = first * CHUNK, past = first, size;

		while (past * CHUNK < end && !cache->has_chunk[past])
			past++;
		if (past == first)
			continue;
		size = MIN(past * CHUNK, cache->size) - from;
		if (!sections_charge(section->file, size))
			return false;
		if (!read_file(section->file, section->file_offset + from, cache->data + from,
			       size)) {
			refund(section->file, size);
			return false;
		}
		memset(cache->has_chunk + first, true, past - first);
	}
	return true;
}

uint64_t section_size(struct section *section)
{
	return section ? cache_of(section)->size : 0;
}

struct cursor section_view(struct section *section, uint64_t offset, uint64_t size)
{
	const struct cursor failed = { .failed = true };
	struct section_cache *cache;

	if (!section || offset >= section_size(section))
		return failed;
	cache = section->cache;
	size = MIN(size, cache->size - offset);
	if (!cache->data)
		cache->data = malloc(cache->size);
	if (!cache->data)
		return failed;
	if (section->flags & SHF_COMPRESSED ? !load_compressed(section, cache, offset + size) :
					      !load_plain(section, cache, offset, offset + size))
		return failed;
	return cursor_over(cache->data + offset, size);
}

const char *section_string(struct section *section, uint64_t offset)
{
	for (size_t size = 256; size <= MAX_STRING; size *= 16) {
		struct cursor view = section_view(section, offset, size);
		const char *text = cursor_string(&view);

		if (text)
			return text;
	}
	return NULL;
}

struct cursor section_peek(struct section *section, uint64_t offset, void *buffer, size_t size)
{
	if (!section || (section->flags & SHF_COMPRESSED) || offset >= section->file_size)
		return section_view(section, offset, size);
	size = MIN(size, section->file_size - offset);
	if (!read_file(section->file, section->file_offset + offset, buffer, size))
		return (struct cursor){ .failed = true };
	return cursor_over(buffer, size);
}

static void drop_cache(struct section *section)
{
	struct section_cache *cache = section->cache;

	if (!cache)
		return;
	stop_inflating(cache);
	free(cache->has_chunk);
	free(cache->data);
	free(cache);
}

static struct section section_of(struct sections *file, const GElf_Shdr *header)
{
	bool has_contents = header->sh_type != SHT_NOBITS && header->sh_offset <= file->size &&
			    header->sh_size <= MIN(file->size - header->sh_offset, MAX_SECTION);

	return (struct section){ .type = header->sh_type,
				 .link = header->sh_link,
				 .flags = header->sh_flags,
				 .address = header->sh_addr,
				 .entry_size = header->sh_entsize,
				 .file_offset = header->sh_offset,
				 .file_size = has_contents ? header->sh_size : 0,
				 .memory_size = header->sh_size,
				 .file = file };
}

static void read_table(struct sections *file, const struct library *library, size_t count,
		       size_t names_index)
{
	Elf *elf = library->elf;
	GElf_Shdr header;
	int notes = 0;

	file->table = xcalloc(count, sizeof(*file->table));
	while (file->count < count && gelf_getshdr(elf_getscn(elf, file->count), &header))
		file->table[file->count++] = section_of(file, &header);
	for (size_t i = 0; i < file->count && gelf_getshdr(elf_getscn(elf, i), &header); i++) {
		/* elf_strptr() would load a table of names of any size. */
		struct cursor view = section_view(
			header.sh_name < MAX_NAMES ? sections_at(file, names_index) : NULL,
			header.sh_name, MAX_NAME);
		const char *name = cursor_string(&view);

		file->table[i].name = name ? name : "";
		if (header.sh_type == SHT_NOTE && !file->build_id.size &&
		    notes++ < MAX_NOTE_SECTIONS)
			file->build_id = library_build_id(library, header.sh_offset, header.sh_size,
							  header.sh_addralign);
	}
}

static size_t read_for_library(const void *file, uint64_t offset, void *buffer, size_t size)
{
	return read_file((struct sections *)file, offset, buffer, size) ? size : 0;
}

static struct sections *parse_file(struct sections *file)
{
	struct library library = { .read = read_for_library, .context = file };
	Elf *elf = library_open(&library, LIBRARY_SECTIONS);
	GElf_Ehdr header;

	if (gelf_getehdr(elf, &header)) {
		file->is_64_bit = gelf_getclass(elf) == ELFCLASS64;
		file->machine = header.e_machine;
		file->hit_limit = header.e_shnum > MAX_COUNT;
		if (!file->hit_limit &&
		    sections_charge(file, header.e_shnum * sizeof(struct section)))
			read_table(file, &library, header.e_shnum, header.e_shstrndx);
	} else {
		sections_destroy(file);
		file = NULL;
	}
	library_close(&library);
	return file;
}

struct sections *sections_create(sections_read_fn *read, const void *context, uint64_t size)
{
	struct sections file = { .read = read, .context = context, .size = size };

	return parse_file(xmemdup(&file, sizeof(file)));
}

static size_t read_image(const void *image, uint64_t offset, void *buffer, size_t size)
{
	memcpy(buffer, (const char *)image + offset, size);
	return size;
}

struct sections *sections_from_image(void *image, size_t size)
{
	struct sections file = { .read = read_image, .context = image, .image = image };

	file.size = sections_charge(&file, size) ? size : 0;
	return parse_file(xmemdup(&file, sizeof(file)));
}

void sections_destroy(struct sections *file)
{
	if (!file)
		return;
	for (size_t i = 0; i < file->count; i++)
		drop_cache(&file->table[i]);
	refund(file, file->charged);
	free(file->table);
	free(file->image);
	free(file);
}

struct section *sections_at(struct sections *file, size_t index)
{
	return file && index < file->count ? &file->table[index] : NULL;
}

struct section *sections_find(struct sections *file, const char *name)
{
	struct section *section;

	for (size_t i = 0; (section = sections_at(file, i)); i++)
		if (section->file_size && !strcmp(section->name, name))
			return section;
	return NULL;
}

struct section *sections_find_type(struct sections *file, uint32_t type)
{
	struct section *section;

	for (size_t i = 0; (section = sections_at(file, i)); i++)
		if (section->file_size && section->type == type)
			return section;
	return NULL;
}

struct section *sections_find_code(struct sections *file, uint64_t address)
{
	struct section *section;

	for (size_t i = 0; (section = sections_at(file, i)); i++)
		if ((section->flags & SHF_EXECINSTR) &&
		    address - section->address < section->memory_size)
			return section;
	return NULL;
}
