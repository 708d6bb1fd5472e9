// SPDX-License-Identifier: GPL-2.0
/*
 * Seeded chains of calls in this process, each of which notes its own return address. Both engines
 * must find exactly those, and whatever is taken from a snapshot or a file may only shorten a walk.
 */
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "support/process.h"
#include "support/unit.h"
#include "unwind/witness.h"

#define CHAINS 100
#define MAX_DEPTH 24
#define MAX_FRAMES 512
#define LINK static __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")
#define GO_ON() go_on((uint64_t)__builtin_return_address(0))

struct trace {
	size_t count;
	enum walk_end end;
	struct walk_frame frames[MAX_FRAMES];
};

static struct process process;
static struct unwinder *engines[2];
static unsigned int seed;
static bool plain_rules_only; /* no link whose rule is an expression */

/* The chain that was last made. */
static uint64_t returns[MAX_DEPTH];
static size_t depth, wanted_depth;
static struct snapshot snapshot;
static struct trace whole;

static size_t below(size_t limit)
{
	return rand_r(&seed) % limit;
}

static void go_on(uint64_t return_address);

LINK void plain(void)
{
	GO_ON();
	NO_TAIL_CALL();
}

LINK void large(void)
{
	volatile char room[5000];

	room[below(sizeof(room))] = 0;
	GO_ON();
	NO_TAIL_CALL();
}

LINK void variable(void)
{
	volatile char *room = alloca(1 + below(3000));

	*room = 0;
	GO_ON();
	NO_TAIL_CALL();
}

LINK void realigned(void)
{
	volatile char aligned[64] __attribute__((aligned(256))), *room = alloca(1 + below(100));

	aligned[0] = *room = 0;
	GO_ON();
	*room = aligned[0];
}

LINK int compare(const void *left, const void *right)
{
	GO_ON();
	return left != right;
}

LINK void through_libc(void)
{
	void *(*search)(const void *, const void *, size_t *, size_t, typeof(compare) *) =
		dlsym(RTLD_DEFAULT, "lfind");

	search("", "", &(size_t){ 1 }, 1, compare);
	NO_TAIL_CALL();
}

LINK void handler(int number)
{
	(void)number;
	plain();
	NO_TAIL_CALL();
}

LINK void through_signal(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_NODEFER },
		  NULL);
	assert_int_equal(raise(SIGUSR1), 0);
}

static void go_on(uint64_t return_address)
{
	static void (*const links[])(void) = { plain,	  large,	variable,
					       realigned, through_libc, through_signal };
	static ucontext_t context;

	returns[depth++] = return_address;
	if (depth < wanted_depth) {
		void (*link)(void) = links[below(ARRAY_SIZE(links))];

		if (plain_rules_only && (link == realigned || link == through_signal))
			link = variable;
		link();
		return;
	}
	getcontext(&context);
	process_snapshot_context(&process, &context, 8 << 20, &snapshot);
}

/* The engines must agree wherever both finish. */
static void unwind(const struct snapshot *from, struct trace *trace)
{
	struct walk walk, other;

	unwinder_walk(engines[UNWIND_LIBDW], process.space, from, &walk);
	unwinder_walk(engines[UNWIND_LIBUNWIND], process.space, from, &other);
	assert_in_range(walk.count, 0, MAX_FRAMES);
	assert_in_range(walk.stack_used, 0, from->stack_size);
	if (walk.end == WALK_END_OUTERMOST && other.end == WALK_END_OUTERMOST) {
		assert_int_equal(walk.count, other.count);
		assert_memory_equal(walk.frames, other.frames, walk.count * sizeof(*walk.frames));
	}
	if (from == &snapshot && trace == &whole)
		assert_int_equal(other.end, WALK_END_OUTERMOST);
	trace->count = walk.count;
	trace->end = walk.end;
	memcpy(trace->frames, walk.frames, walk.count * sizeof(*walk.frames));
}

static void make_chain(unsigned int number)
{
	seed = number;
	depth = 0;
	wanted_depth = 1 + below(MAX_DEPTH);
	snapshot_free(&snapshot);
	plain();
	unwind(&snapshot, &whole);
	assert_int_equal(whole.end, WALK_END_OUTERMOST);
}

/* All of the stack or, marked, its inner part. */
static void assert_inner_part(const struct trace *part)
{
	assert_in_range(part->count, 1, whole.count);
	for (size_t i = 0; i < part->count; i++)
		assert_int_equal(part->frames[i].address, whole.frames[i].address);
	if (walk_end_mark(part->end) == WALK_COMPLETE)
		assert_int_equal(part->count, whole.count);
}

TEST(every_planted_call_is_found_in_order)
{
	for (unsigned int chain = 0; chain < CHAINS; chain++) {
		make_chain(chain);
		for (size_t i = 0; i < whole.count && depth; i++) {
			const struct mapping *next = space_find(process.space, returns[depth - 1]);

			depth -= whole.frames[i].object == next->object &&
				 whole.frames[i].address + next->bias == returns[depth - 1] - 1;
		}
		assert_int_equal(depth, 0);
	}
}

/* The snapshot moved by @shift, with noise in all that the witness does not name. */
static struct snapshot forge(const struct witness *witness, uint64_t shift)
{
	uint64_t sp = snapshot.regs[DWARF_SP] + shift;
	uint64_t *stack = xmalloc(snapshot.stack_size);
	struct snapshot forged = snapshot;

	/* Addresses of code and of the stack are what could lead a walk astray unnoticed. */
	for (size_t i = 0; i < snapshot.stack_size / sizeof(*stack); i++)
		stack[i] = below(2) ? returns[below(depth)] : sp + below(1000) * sizeof(*stack);
	for (size_t i = 0; i < DWARF_REG_COUNT; i++)
		forged.regs[i] = below(2) * stack[i];
	forged.regs[DWARF_SP] = sp;
	forged.regs[DWARF_PC] = witness->first_pc + below(witness->last_pc - witness->first_pc + 1);
	forged.stack_base += shift;
	forged.stack = (const uint8_t *)stack;
	vec_for_each(word, &witness->words) {
		uint64_t value = word->value + (word->relative ? sp : 0);

		if (word->offset < WTS_WORD_REGISTER(DWARF_REG_COUNT))
			forged.regs[word->offset - WTS_WORD_REGISTER(0)] = value;
		else
			stack[(sp + word->offset - forged.stack_base) / sizeof(*stack)] = value;
	}
	return forged;
}

static void assert_witness_suffices(const struct witness *witness, uint64_t shift)
{
	struct snapshot forged = forge(witness, shift);
	struct trace again;

	unwind(&forged, &again);
	snapshot_free(&forged);
	assert_int_equal(again.end, whole.end);
	assert_int_equal(again.count, whole.count);
	again.frames[0].address -= forged.regs[DWARF_PC] - snapshot.regs[DWARF_PC];
	assert_memory_equal(again.frames, whole.frames, whole.count * sizeof(*whole.frames));
}

TEST(a_witness_names_all_that_a_walk_depends_on)
{
	size_t refused = 0, relative = 0, registers = 0, widened = 0;
	struct unwinder *engine = engines[UNWIND_LIBDW];
	struct witness witness = {};
	struct walk walk;

	for (unsigned int chain = 0; chain < CHAINS; chain++) {
		plain_rules_only = chain % 2;
		make_chain(chain);
		unwinder_walk(engine, process.space, &snapshot, &walk);
		if (!witness_take(&witness, engine, process.space, &snapshot, &walk, below(2))) {
			assert_false(plain_rules_only);
			refused++;
			continue;
		}
		assert_witness_suffices(&witness, 0);
		assert_witness_suffices(&witness, (below(1 << 20) - (1 << 19)) * 16);
		widened += witness.first_pc < witness.last_pc;
		vec_for_each(word, &witness.words) {
			relative += word->relative && word->offset >= 0;
			registers += word->offset < WTS_WORD_REGISTER(DWARF_REG_COUNT);
		}
	}
	plain_rules_only = false;
	vec_free(&witness.words);
	assert_true(refused && relative && registers && widened);
}

TEST(a_short_copy_is_truncated)
{
	size_t truncated = 0;

	for (unsigned int chain = 0; chain < CHAINS; chain++) {
		struct snapshot cut;
		struct trace part;

		make_chain(chain);
		cut = snapshot;
		cut.stack_size = 1 + below(snapshot.stack_size);
		cut.stack = xmemdup(snapshot.stack, cut.stack_size);
		cut.reached_top = false;
		unwind(&cut, &part);
		snapshot_free(&cut);
		assert_inner_part(&part);
		if (part.count < whole.count) {
			assert_int_equal(part.end, WALK_END_SNAPSHOT);
			truncated++;
		}
	}
	assert_true(truncated > CHAINS / 4);
}

TEST(an_absent_page_is_never_read)
{
	size_t marked = 0;

	for (unsigned int chain = 0; chain < CHAINS; chain++) {
		uint8_t absent[256] = {};
		struct snapshot holed;
		struct trace part;
		size_t page;

		make_chain(chain);
		page = below(snapshot.stack_size / SNAPSHOT_PAGE_SIZE + 1);
		absent[page / 8] = 1 << page % 8;
		holed = snapshot;
		holed.absent = absent;
		unwind(&holed, &part);
		assert_inner_part(&part);
		if (part.count < whole.count) {
			assert_int_equal(part.end, WALK_END_ABSENT_PAGE);
			marked++;
		}
	}
	assert_true(marked > CHAINS / 4);
}

/* Words are swapped, so that the garbage is return addresses and frame pointers. */
TEST(a_scrambled_stack_ends)
{
	size_t marked = 0;

	for (unsigned int chain = 0; chain < CHAINS; chain++) {
		uint64_t *words;
		struct trace part;
		size_t count;

		make_chain(chain);
		words = (uint64_t *)snapshot.stack;
		count = snapshot.stack_size / sizeof(*words);
		for (size_t i = 0; i < count / 4; i++)
			words[below(count)] = words[below(count)];
		snapshot.regs[below(DWARF_REG_COUNT)] = words[below(count)];
		unwind(&snapshot, &part);
		marked += walk_end_mark(part.end) != WALK_COMPLETE;
	}
	assert_true(marked > CHAINS / 2);
}

/* It calls itself, and its rule for rbx counts down from 40. */
extern const char looping_return[];
__asm__(".pushsection .text\n"
	"0: .cfi_startproc\n"
	".cfi_escape 0x16, 3, 8, 0x08, 40, 0x31, 0x1c, 0x12, 0x28, 0xfa, 0xff\n"
	"call 0b\n"
	"looping_return: ret\n"
	".cfi_endproc\n"
	".popsection");

TEST(looping_expressions_end_a_walk_early)
{
	static uint64_t words[16384];
	struct snapshot deep = { .stack = (uint8_t *)words, .stack_size = sizeof(words) };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = (uint64_t)looping_return;
	deep.regs[DWARF_PC] = words[0];
	deep.regs[DWARF_SP] = deep.stack_base = 1 << 20;
	for (size_t i = 0; i < ARRAY_SIZE(engines); i++) {
		struct walk walk;

		unwinder_walk(engines[i], process.space, &deep, &walk);
		assert_int_equal(walk.end, WALK_END_BAD_FRAME);
		assert_in_range(walk.count, 100, 2000);
	}
}

/* It calls itself, and its frames count from rbp. */
extern const char framed_return[];
__asm__(".pushsection .text\n"
	"0: .cfi_startproc\n"
	".cfi_def_cfa rbp, 16\n"
	".cfi_offset rbp, -16\n"
	"call 0b\n"
	"framed_return: ret\n"
	".cfi_endproc\n"
	".popsection");

TEST(a_register_saved_in_an_absent_page_is_blamed_on_that)
{
	static uint64_t pages[2][SNAPSHOT_PAGE_SIZE / sizeof(uint64_t)];
	struct snapshot holed = { .stack = (uint8_t *)pages,
				  .stack_size = sizeof(pages),
				  .absent = &(uint8_t){ 1 } };

	holed.regs[DWARF_PC] = pages[1][0] = (uint64_t)framed_return;
	holed.regs[DWARF_SP] = holed.stack_base = 1 << 20;
	holed.regs[DWARF_FP] = holed.stack_base + SNAPSHOT_PAGE_SIZE - sizeof(uint64_t);
	for (size_t i = 0; i < ARRAY_SIZE(engines); i++) {
		struct walk walk;

		unwinder_walk(engines[i], process.space, &holed, &walk);
		assert_int_equal(walk.end, WALK_END_ABSENT_PAGE);
		assert_int_equal(walk.count, 2);
	}
}

/* ---- The C library's file goes bad ---- */

static struct mapping find_libc(void)
{
	return *space_find(process.space, (uint64_t)dlsym(RTLD_DEFAULT, "lfind"));
}

static int copy_of(const struct object *object)
{
	int fd = memfd_create("copy", 0), original = open(object->path, O_RDONLY);

	assert_int_equal(sendfile(fd, original, &(off_t){ 0 }, object->file_size),
			 object->file_size);
	close(original);
	return fd;
}

static uint64_t object_file_offset(const struct object *object, uint64_t address)
{
	const struct object_segment *segment = object_segment_at(object, address);

	return segment ? address - segment->address + segment->offset : address;
}

static void map_in_place_of(struct mapping libc, int fd)
{
	map_descriptor(process.space, fd, "/lib/libc.so.6", libc.start, libc.end,
		       object_file_offset(libc.object, libc.start - libc.bias));
}

/* The frames up to the first in the library owe nothing to it. */
static void assert_own_frames_survive(const struct trace *part, const struct object *libc)
{
	for (size_t i = 0; whole.frames[i].object != libc; i++) {
		assert_true(i < part->count);
		assert_int_equal(part->frames[i].address, whole.frames[i].address);
	}
}

/* Returns how many stacks were marked. */
static size_t with_damaged_libc(unsigned int chains, void (*damage)(struct mapping libc, int fd),
				bool may_mislead)
{
	struct mapping libc = find_libc();
	size_t marked = 0;

	object_get(libc.object);
	for (unsigned int chain = 0; chain < chains; chain++) {
		int fd = copy_of(libc.object);
		struct trace part;

		make_chain(chain);
		damage(libc, fd);
		close(fd);
		unwind(&snapshot, &part);
		assert_own_frames_survive(&part, libc.object);
		if (!may_mislead)
			assert_inner_part(&part);
		marked += walk_end_mark(part.end) != WALK_COMPLETE;
		fd = open(libc.object->path, O_RDONLY);
		map_in_place_of(libc, fd);
		close(fd);
	}
	object_put(libc.object);
	return marked;
}

static void shrink(struct mapping libc, int fd)
{
	map_in_place_of(libc, fd);
	assert_int_equal(ftruncate(fd, (off_t)below(libc.object->file_size)), 0);
}

TEST(a_library_that_shrinks)
{
	assert_true(with_damaged_libc(30, shrink, false) > 0);
}

static void corrupt(struct mapping libc, int fd)
{
	size_t size = libc.object->file_size;
	uint8_t *bytes = mmap(NULL, size, PROT_WRITE, MAP_SHARED, fd, 0);

	for (size_t left = size >> (4 + below(6)); left; left--)
		bytes[below(size)] = below(256);
	munmap(bytes, size);
	map_in_place_of(libc, fd);
}

TEST(a_corrupt_library)
{
	assert_true(with_damaged_libc(30, corrupt, true) > 0);
}

/* A terabyte, mostly a hole, whose header claims four billion functions. */
static void inflate(struct mapping libc, int fd)
{
	off_t count_at = (off_t)object_file_offset(libc.object, libc.object->eh_frame_hdr) + 8;
	size_t size = libc.object->file_size;
	Elf64_Ehdr *header = mmap(NULL, size, PROT_WRITE, MAP_SHARED, fd, 0);
	Elf64_Phdr *segments = (Elf64_Phdr *)((char *)header + header->e_phoff);

	for (size_t i = 0; i < header->e_phnum; i++)
		if (segments[i].p_type == PT_GNU_EH_FRAME || segments[i].p_type == PT_LOAD)
			segments[i].p_filesz = 1ULL << 39;
	munmap(header, size);
	assert_int_equal(pwrite(fd, &(uint32_t){ UINT32_MAX }, 4, count_at), 4);
	assert_int_equal(ftruncate(fd, 1LL << 40), 0);
	map_in_place_of(libc, fd);
}

TEST(a_huge_library)
{
	with_damaged_libc(5, inflate, false);
}

static void become_fifo(struct mapping libc, int fd)
{
	int ends[2];

	(void)fd;
	assert_int_equal(pipe(ends), 0);
	map_in_place_of(libc, ends[0]);
	close(ends[0]);
	close(ends[1]);
}

TEST(a_fifo_in_a_librarys_place)
{
	assert_int_equal(with_damaged_libc(3, become_fifo, true), 3);
}

/* The extent of its mapping is read only once. */
LINK void grow_stack(void)
{
	volatile char room[1 << 20];

	room[0] = 0;
	(void)room[0];
}

void set_up(void)
{
	grow_stack();
	process_init(&process, getpid());
	engines[UNWIND_LIBDW] = unwinder_create(UNWIND_LIBDW);
	engines[UNWIND_LIBUNWIND] = unwinder_create(UNWIND_LIBUNWIND);
}

void tear_down(void)
{
	unwinder_destroy(engines[UNWIND_LIBDW]);
	unwinder_destroy(engines[UNWIND_LIBUNWIND]);
	snapshot_free(&snapshot);
	process_deinit(&process);
}
