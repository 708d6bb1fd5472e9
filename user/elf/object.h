/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An object is one body of code: an executable file shared by every process that maps it, the
 * vDSO, or one process's anonymous code. Its contents are untrusted.
 *
 * Everything here may be used from any thread by the holder of a reference, and goes on working
 * after the processes that mapped the object are gone.
 */
#ifndef ELF_OBJECT_H
#define ELF_OBJECT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "elf/cache.h"
#include "elf/file.h"

struct sections;

enum object_kind {
	OBJECT_ELF, /* addresses are the file's own virtual addresses */
	OBJECT_VDSO, /* the same, with the image in memory */
	OBJECT_JIT, /* the anonymous code of one address space; addresses are absolute */
	OBJECT_OPAQUE, /* unreadable, corrupt or not ELF; addresses are file offsets */
};

struct build_id {
	uint8_t bytes[64];
	size_t size; /* 0 if there is none */
};

/* A PT_LOAD entry. */
struct object_segment {
	uint64_t address;
	uint64_t offset;
	uint64_t size; /* in the file */
	bool executable;
};

/* What tells one image in a file from every other. Compared as bytes. */
struct object_key {
	struct file_identity identity;
	uint64_t fingerprint;
	uint64_t base;
};

/* The fields before the cache entries do not change while a reference is held. */
struct object {
	uint64_t id; /* from 1, never reused */
	enum object_kind kind;
	bool is_32bit;
	const char *path; /* as the target saw it, less " (deleted)"; or "[vdso]", "[jit]" */
	const char *name; /* the last component of @path */
	uint64_t file_base; /* where the image starts, if it lies inside a larger file */
	uint64_t file_size; /* from there on, as are all file offsets here */

	/* OBJECT_ELF and OBJECT_VDSO */
	struct build_id build_id;
	const struct object_segment *segments;
	size_t segment_count;
	uint64_t entry;
	uint64_t eh_frame_hdr; /* address of PT_GNU_EH_FRAME */
	uint64_t eh_frame_hdr_size; /* 0 if there is none */

	/* OBJECT_JIT */
	uint32_t pid; /* in the process's own pid namespace */
	uint32_t uid; /* of its owner */
	const char *_Atomic map_advice; /* see space/generator.h; may be set later */

	struct file *root; /* the root directory of a process that maps the object, or NULL */
	struct cache_entry unwind, symbols; /* what each stage has parsed, for its own thread */

	/* The rest is only for the files of this folder. */
	atomic_size_t references;
	struct file *file;
	struct timespec modified; /* when it was first opened */
	uint64_t inode; /* as stat() gives it */
	const uint8_t *image; /* the vDSO's, in place of a file */

	/* Set for files that other processes can find. The link is under the table's lock. */
	struct object_table *table;
	void (*put)(struct object *object); /* does the work of object_put() */
	struct object_key key;
	TAILQ_ENTRY(object) idle;
};

/* These return one reference. */
struct object *object_create_opaque(const char *path);
struct object *object_create_jit(uint32_t pid, uint32_t uid, struct file *root);
struct object *object_get(struct object *object);

/* A mapping's reference, which also tells the object's file that @handle is valid meanwhile. */
struct object *object_map(struct object *object, uint64_t handle);
void object_unmap(struct object *object, uint64_t handle);

/*
 * The last put closes the file, since an open file blocks umount. The cache entries of the most
 * recently used files are kept for the next process that maps them. Accepts NULL.
 */
void object_put(struct object *object);

/* Whether the caller's is the only reference: no process maps it, and no stack refers to it. */
bool object_is_abandoned(const struct object *object);

/* The object's sections, read from the file as it is; NULL if it is not ELF. They borrow it. */
struct sections *object_open_sections(const struct object *object);

/* Whether it is glibc's C library or its loader, by its name. */
bool object_is_glibc(const struct object *object);

/* Whether the file has been written to, or touched, since it was opened. */
bool object_has_changed(const struct object *object);

/* A reference to the object's file; NULL if there is none, or it has changed. */
struct file *object_get_file(const struct object *object);

/* The segment whose file contents hold @address, or NULL. */
const struct object_segment *object_segment_at(const struct object *object, uint64_t address);

/*
 * The segment that a mapping of @size bytes from @offset shows, or NULL. Segments can share a page
 * of the file while lying apart in memory, as lld lays them out; the executable one is then meant.
 */
const struct object_segment *object_mapped_segment(const struct object *object, uint64_t offset,
						   uint64_t size);

/* Copies up to @size bytes at @address, stopping at the segment's end. Returns how many. */
size_t object_read(const struct object *object, uint64_t address, void *buffer, size_t size);

/* ---- The rest is only for the files of this folder ---- */

/* Returns one reference, to an object without contents. */
struct object *object_create(enum object_kind kind, const char *path);
void object_free(struct object *object);

/* Copies up to @size bytes from a file offset. Returns how many. */
size_t object_pread(const struct object *object, uint64_t offset, void *buffer, size_t size);

#endif
