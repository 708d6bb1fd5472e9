// SPDX-License-Identifier: GPL-2.0
/*
 * A listed object's count of references moves to or from zero only under the lock, so a look-up
 * on one thread cannot meet a last put on another. At zero the object is idle: it holds no
 * file, and keeps what was parsed until newer idle objects push it out.
 */
#include "elf/object_table.h"

#include <elf.h>
#include <pthread.h>
#include <search.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/vec.h"
#include "elf/headers.h"
#include "elf/sections.h"

#define MAX_IDLE_OBJECTS 128
#define MAX_REMEMBERED 16384
#define PAGE 4096
/* The bytes of one file that are read in search of images. The ring waits meanwhile. */
#define SEARCH_BUDGET (256 << 20)

struct object_table {
	pthread_mutex_t lock;
	void *tree; /* of objects, by key */
	TAILQ_HEAD(, object) idle; /* oldest first */
	size_t idle_count;
	bool destroyed;

	/* For the thread that opens. */
	struct map fingerprints; /* by handle */
	struct map bases; /* plus 1, by the id of the whole file's object and the offset mapped */
	struct map searched; /* bytes, by that id */
};

static int compare_keys(const void *left, const void *right)
{
	const struct object *a = left, *b = right;

	return memcmp(&a->key, &b->key, sizeof(a->key));
}

static struct object *look_up(const struct object_table *table, const struct object_key *key)
{
	struct object wanted = { .key = *key };
	struct object **node = tfind(&wanted, &table->tree, compare_keys);

	return node ? *node : NULL;
}

static void leave_idle_list(struct object_table *table, struct object *object)
{
	TAILQ_REMOVE(&table->idle, object, idle);
	table->idle_count--;
}

/* Unlocks, then frees the idle objects over the limit, and a destroyed table once it is empty. */
static void trim_and_unlock(struct object_table *table)
{
	VEC(struct object *) evicted = {};
	size_t limit = table->destroyed ? 0 : MAX_IDLE_OBJECTS;
	bool finished;

	while (table->idle_count > limit) {
		struct object *oldest = TAILQ_FIRST(&table->idle);

		leave_idle_list(table, oldest);
		tdelete(oldest, &table->tree, compare_keys);
		vec_push(&evicted, oldest);
	}
	finished = table->destroyed && !table->tree;
	pthread_mutex_unlock(&table->lock);

	vec_for_each(object, &evicted)
		object_free(*object);
	vec_free(&evicted);
	if (finished) {
		pthread_mutex_destroy(&table->lock);
		free(table);
	}
}

struct object_table *object_table_create(void)
{
	struct object_table *table = xcalloc(1, sizeof(*table));

	pthread_mutex_init(&table->lock, NULL);
	TAILQ_INIT(&table->idle);
	return table;
}

static void forget(struct object_table *table)
{
	map_free(&table->fingerprints);
	map_free(&table->bases);
	map_free(&table->searched);
}

void object_table_destroy(struct object_table *table)
{
	forget(table);
	pthread_mutex_lock(&table->lock);
	table->destroyed = true;
	trim_and_unlock(table);
}

static struct object *find_in_use(struct object_table *table, const struct object_key *key)
{
	struct object *object;
	struct object *found = NULL;

	pthread_mutex_lock(&table->lock);
	object = look_up(table, key);
	if (object && atomic_load(&object->references))
		found = object_get(object);
	pthread_mutex_unlock(&table->lock);
	return found;
}

static struct object *revive(struct object_table *table, const struct object_key *key,
			     struct file *file, struct file *root)
{
	struct object *object;

	pthread_mutex_lock(&table->lock);
	object = look_up(table, key);
	if (object) {
		leave_idle_list(table, object);
		atomic_store(&object->references, 1);
	}
	pthread_mutex_unlock(&table->lock);
	if (!object)
		return NULL;
	if (object->kind == OBJECT_ELF) {
		object->file = file;
		object->root = file_get(root);
	} else {
		file_put(file);
	}
	return object;
}

static void put_listed(struct object *object)
{
	struct object_table *table = object->table;
	size_t references = atomic_load(&object->references);
	struct file *file = NULL, *root = NULL;

	while (references > 1)
		if (atomic_compare_exchange_weak(&object->references, &references, references - 1))
			return;

	pthread_mutex_lock(&table->lock);
	if (atomic_fetch_sub(&object->references, 1) == 1) {
		file = object->file;
		root = object->root;
		object->file = NULL;
		object->root = NULL;
		TAILQ_INSERT_TAIL(&table->idle, object, idle);
		table->idle_count++;
	}
	trim_and_unlock(table);

	/* Not under the lock: closing a deleted file can take as long as deleting it. */
	file_put(file);
	file_put(root);
}

static struct object *add(struct object_table *table, const struct file_source *source,
			  const struct object_key *key, struct file *file)
{
	struct object *object = object_create_file(file, key->base, source->path, source->root);

	object->table = table;
	object->key = *key;
	pthread_mutex_lock(&table->lock);
	/* Without memory for the node, the object works all the same, but is not shared. */
	if (tsearch(object, &table->tree, compare_keys))
		object->put = put_listed;
	pthread_mutex_unlock(&table->lock);
	return object;
}

static uLong add_page(uLong sum, struct file *file, uint64_t offset)
{
	uint8_t page[PAGE] = {};

	file_read(file, page, sizeof(page), offset);
	return crc32(sum, page, sizeof(page));
}

/* A build id covers what is loaded, but not the symbol table. */
static struct build_id id_if_stripped(struct file *file)
{
	struct object *object = object_create_file(file_get(file), 0, "", NULL);
	struct sections *sections = object_open_sections(object);
	struct build_id id = {};

	if (sections && !sections_find_type(sections, SHT_SYMTAB))
		id = object->build_id;
	sections_destroy(sections);
	object_put(object);
	return id;
}

/*
 * Different files can have one identity: on btrfs subvolumes, under overlayfs, or in images that
 * are mounted in turn. The path and stat()'s device are left out where a build id can stand for
 * them, which lets containers share their libraries.
 */
static uint64_t fingerprint_of(struct file *file, const char *path)
{
	struct build_id id = id_if_stripped(file);
	struct stat status = {};
	uLong contents, place;

	file_stat(file, &status);
	contents = add_page(add_page(0, file, 0), file, MAX(status.st_size, PAGE) - PAGE);
	contents = crc32(contents, id.bytes, id.size);
	place = crc32(0, (const void *)&status.st_ctim, sizeof(status.st_ctim));
	if (!id.size) {
		place = crc32(place, (const void *)path, strlen(path));
		place = crc32(place, (const void *)&status.st_dev, sizeof(status.st_dev));
	}
	return contents << 32 | place;
}

static struct object *open_image(struct object_table *table, const struct file_source *source,
				 uint64_t base)
{
	const struct map_entry *known = map_find(&table->fingerprints, source->handle);
	struct object_key key = { source->identity, known ? known->value : 0, base };
	struct object *object = known ? find_in_use(table, &key) : NULL;
	struct file *file;

	if (object)
		return object;
	file = file_open_mapped(source);
	/* A failure is not listed, so that the next process to map the file tries again. */
	if (!file)
		return object_create_opaque(source->path);
	key.fingerprint = fingerprint_of(file, source->path);
	map_insert(&table->fingerprints, source->handle)->value = key.fingerprint;
	object = find_in_use(table, &key);
	if (!object)
		return revive(table, &key, file, source->root) ?: add(table, source, &key, file);
	file_put(file);
	return object;
}

static uint64_t find_base(struct object_table *table, const struct file_source *source,
			  const struct object *whole, uint64_t offset, uint64_t size)
{
	struct map_entry *base =
		map_insert(&table->bases, whole->id * 0x9e3779b97f4a7c15ULL + offset);
	struct map_entry *searched = map_insert(&table->searched, whole->id);
	uint64_t budget = SEARCH_BUDGET - searched->value;
	struct file *file;

	if (base->value)
		return base->value - 1;
	file = file_open_mapped(source);
	if (!file)
		return 0;
	base->value = object_find_image(file, offset, size, &budget) + 1;
	searched->value = SEARCH_BUDGET - budget;
	file_put(file);
	return base->value - 1;
}

struct object *object_table_open(struct object_table *table, const struct file_source *source,
				 uint64_t offset, uint64_t size)
{
	struct object *whole;
	uint64_t base;

	if (table->fingerprints.count + table->bases.count > MAX_REMEMBERED)
		forget(table);
	whole = open_image(table, source, 0);
	if (!offset || !whole->table || object_has_code_at(whole, offset, size))
		return whole;
	base = find_base(table, source, whole, offset, size);
	if (!base)
		return whole;
	object_put(whole);
	return open_image(table, source, base);
}
