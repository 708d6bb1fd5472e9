// SPDX-License-Identifier: GPL-2.0
/*
 * A listed object's count of references moves to or from zero only under the lock, so a look-up
 * on one thread cannot meet a last put on another. At zero the object is idle: it holds no
 * file, and keeps what was parsed until newer idle objects push it out.
 */
#include "elf/object_table.h"

#include <pthread.h>
#include <search.h>
#include <string.h>

#include "base/memory.h"
#include "base/vec.h"
#include "elf/headers.h"

#define MAX_IDLE_OBJECTS 128

struct object_table {
	pthread_mutex_t lock;
	void *tree; /* of objects, by identity */
	TAILQ_HEAD(, object) idle; /* oldest first */
	size_t idle_count;
	bool destroyed;
};

static int compare_identities(const void *left, const void *right)
{
	const struct object *a = left, *b = right;

	return memcmp(&a->identity, &b->identity, sizeof(a->identity));
}

static struct object *look_up(const struct object_table *table,
			      const struct file_identity *identity)
{
	struct object key = { .identity = *identity };
	struct object **node = tfind(&key, &table->tree, compare_identities);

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
		tdelete(oldest, &table->tree, compare_identities);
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

void object_table_destroy(struct object_table *table)
{
	pthread_mutex_lock(&table->lock);
	table->destroyed = true;
	trim_and_unlock(table);
}

static struct object *find_in_use(struct object_table *table, const struct file_identity *identity)
{
	struct object *object;
	struct object *found = NULL;

	pthread_mutex_lock(&table->lock);
	object = look_up(table, identity);
	if (object && atomic_load(&object->references))
		found = object_get(object);
	pthread_mutex_unlock(&table->lock);
	return found;
}

static struct object *revive(struct object_table *table, const struct file_identity *identity,
			     struct file *file, struct file *root)
{
	struct object *object;

	pthread_mutex_lock(&table->lock);
	object = look_up(table, identity);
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
			  struct file *file)
{
	struct object *object = object_create_file(file, source->path, source->root);

	object->table = table;
	object->identity = source->identity;
	pthread_mutex_lock(&table->lock);
	/* Without memory for the node, the object works all the same, but is not shared. */
	if (tsearch(object, &table->tree, compare_identities))
		object->put = put_listed;
	pthread_mutex_unlock(&table->lock);
	return object;
}

struct object *object_table_open(struct object_table *table, const struct file_source *source)
{
	struct object *object = find_in_use(table, &source->identity);
	struct file *file;

	if (object)
		return object;
	file = file_open_mapped(source);
	/* A failure is not listed, so that the next process to map the file tries again. */
	if (!file)
		return object_create_opaque(source->path);
	return revive(table, &source->identity, file, source->root) ?: add(table, source, file);
}
