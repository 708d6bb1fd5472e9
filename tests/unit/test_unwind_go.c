// SPDX-License-Identifier: GPL-2.0
/* A place in Go's runtime where no tracer can stop a thread, but the module finds them. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "elf/sections.h"
#include "support/lone_object.h"
#include "support/unit.h"
#include "unwind/unwind.h"

#define PROGRAM "build/workloads/lang_go-bare"
/* mov $15,%rax; syscall */
#define SIGRETURN "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"
#define SAVED_PC 21 /* in words of a ucontext; sp is before it */

/* Takes @fd. */
static void assert_sigreturn_leads_on(int fd, bool touch)
{
	uint64_t stack[128] = {};
	struct snapshot snapshot = { .stack = (const uint8_t *)stack, .stack_size = sizeof(stack) };
	struct unwinder *unwinder = unwinder_create(UNWIND_LIBDW);
	struct spaces *spaces;
	struct object *object = lone_object(&spaces, MAP_KIND_FILE, fd, PROGRAM, -1, 0);
	const struct object_segment *text = object_segment_at(object, object->entry);
	struct space *space = spaces_find(spaces, 1);
	AUTO_FREE char *code = NULL;
	const char *found;
	struct walk walk;

	if (touch)
		assert_int_equal(futimens(fd, (struct timespec[2]){}), 0);
	assert_non_null(text);
	code = xmalloc(text->size);
	found = memmem(code, object_read(object, text->address, code, text->size), SIGRETURN,
		       sizeof(SIGRETURN) - 1);
	assert_non_null(found);
	snapshot.regs[DWARF_PC] = space_find(space, 1ULL << 40)->bias + text->address +
				  (found - code) + sizeof(SIGRETURN) - 1;
	/*
	 * The signal has interrupted the program's entry point, which only Go's table knows as one.
	 */
	stack[SAVED_PC] = space_find(space, 1ULL << 40)->bias + object->entry;
	stack[SAVED_PC - 1] = sizeof(stack) / 2;
	unwinder_walk(unwinder, space, &snapshot, &walk);
	assert_int_equal(walk.end, WALK_END_OUTERMOST);
	assert_int_equal(walk.count, 2);
	unwinder_destroy(unwinder);
	spaces_destroy(spaces);
	close(fd);
}

TEST(inside_sigreturn_leads_to_what_was_interrupted)
{
	assert_sigreturn_leads_on(openat(unit_top, PROGRAM, O_RDONLY), false);
}

static int copy_of_program(void)
{
	int original = openat(unit_top, PROGRAM, O_RDONLY), copy = memfd_create("copy", 0);

	assert_true(sendfile(copy, original, NULL, 1 << 30) > 0);
	close(original);
	return copy;
}

TEST(a_touched_file_keeps_its_frames)
{
	assert_sigreturn_leads_on(copy_of_program(), true);
}

/* As from Go 1.26 on. */
TEST(a_table_without_the_address_of_the_text)
{
	int copy = copy_of_program();
	struct spaces *spaces;
	struct sections *file =
		object_open_sections(lone_object(&spaces, MAP_KIND_FILE, copy, PROGRAM, -1, 0));
	off_t field = (off_t)sections_find(file, ".gopclntab")->file_offset + 24;

	assert_int_equal(pwrite(copy, &(uint64_t){ 0 }, 8, field), 8);
	sections_destroy(file);
	spaces_destroy(spaces);
	assert_sigreturn_leads_on(copy, false);
}
