// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for the module, so that a JVM can be profiled at full speed on the host.
 *
 *	sampler TICKS [wtread's options for outputs] -- java ...
 *
 * It starts the program, waits for a line from it, and stops its threads with ptrace at each tick.
 * Half-way through it sends the program a line. Like the module it leaves out threads that have not
 * run and reads no page that is absent, and like wtread it takes the records some ticks late.
 *
 * SAMPLER_DAMAGE=N changes a byte in one read in N. SAMPLER_SAVE=FILE keeps what saved.h describes.
 * SAMPLER_LAG=N takes the records only every N ticks, as a reader does that is short of CPU.
 */
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cli/options.h"
#include "pipeline/pipeline.h"
#include "saved.h"
#include "support/machine.h"
#include "support/process.h"

#define SPACE 1
#define TICKS_IN_A_PASS 25
#define TICKS_IN_A_HURRY 2
#define STACK_LIMIT (256U << 10)
#define RED_ZONE 128
#define TIME_LIMIT_S 300
#define RUNS_IN_A_STOP 2 /* a sleeper runs once to stop, and once to go on */

struct thread {
	pid_t tid;
	uint64_t seen; /* the last tick at which it existed, plus 1 */
	uint64_t runs;
	char place[64]; /* its sp and pc, as /proc has them */
	char name[WTS_COMM_SIZE];
	bool is_running;
	long signal;
};

static pid_t pid;
static int pagemap;
static unsigned int damage, lag, seed = 1;
static FILE *saved;
static uint64_t ticks_taken;
static struct map threads, code_ends, saved_pages;
static VEC(struct region) regions;
static VEC(uint8_t) ring;

static void *add_record(unsigned int type, size_t size)
{
	struct wts_record *head = (void *)vec_extend(&ring, roundup(size, 8));

	*head = (struct wts_record){ .size = roundup(size, 8), .type = type };
	return head;
}

static bool copy(uint64_t address, void *buffer, size_t size)
{
	return process_vm_readv(pid, &(struct iovec){ buffer, size }, 1,
				&(struct iovec){ (void *)address, size }, 1, 0) == (ssize_t)size;
}

static bool is_present(uint64_t address)
{
	uint64_t entry = 0;

	return address >> 47 == 0 &&
	       pread(pagemap, &entry, 8, (off_t)(address / WTS_PAGE_SIZE * 8)) == 8 && entry >> 63;
}

static void save_page(uint64_t address)
{
	struct saved_page page = { .head = { sizeof(page), SAVED_PAGE, 0 },
				   .address = address - address % WTS_PAGE_SIZE };

	if (saved && !map_insert(&saved_pages, page.address)->value++ &&
	    copy(page.address, page.bytes, WTS_PAGE_SIZE))
		fwrite(&page, sizeof(page), 1, saved);
}

static bool read_piece(uint64_t address, uint8_t *bytes, size_t size)
{
	if (!is_present(address) || !copy(address, bytes, size))
		return false;
	save_page(address);
	if (damage && rand_r(&seed) % damage == 0)
		bytes[rand_r(&seed) % size] ^= 1 << rand_r(&seed) % 8;
	return true;
}

static int request(void *context __attribute__((unused)), unsigned long command, void *argument)
{
	return command == WTS_IOC_READ ? serve_read(argument, read_piece) : -1;
}

static uint64_t ticks_begun(void *context __attribute__((unused)))
{
	return ticks_taken;
}

static void add_map(struct region region, uint64_t offset, const char *path)
{
	struct wts_map *map = add_record(WTS_RECORD_MAP, sizeof(*map) + strlen(path) + 1);
	int fd = *path == '/' ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	struct stat status;

	map->head.flags = strcmp(path, "[vdso]") ? 0 : WTS_MAP_VDSO;
	map->space = SPACE;
	map->start = region.start;
	map->end = region.end;
	if (fd < 0 || fstat(fd, &status))
		return;
	map->offset = offset;
	map->file = fd;
	map->inode = status.st_ino;
	map->device = status.st_dev;
	map->file_size = status.st_size;
	map->mtime_ns = status.st_mtim.tv_sec * 1000000000ULL + status.st_mtim.tv_nsec;
	stpcpy(map->path, path);
}

static void read_maps(void)
{
	AUTO_FREE char *name = xasprintf("/proc/%d/maps", pid), *line = NULL;
	FILE *maps = fopen(name, "re");
	size_t capacity = 0;

	regions.count = 0;
	while (maps && getline(&line, &capacity, maps) > 0) {
		struct region region;
		char permissions[5];
		uint64_t offset;
		int path = 0;

		line[strcspn(line, "\n")] = '\0';
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n",
			   &region.start, &region.end, permissions, &offset, &path) != 4)
			errx(1, "%s: cannot read \"%s\"", name, line);
		vec_push(&regions, region);
		if (permissions[2] != 'x' || region.start >> 63 ||
		    map_insert(&code_ends, region.start)->value == region.end)
			continue;
		map_insert(&code_ends, region.start)->value = region.end;
		add_map(region, offset, line + path);
	}
	if (!regions.count)
		errx(1, "the program has ended");
	fclose(maps);
}

static void read_text(pid_t tid, const char *file, char *text, size_t size)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/%s", pid, tid, file);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? 0 : read(fd, text, size - 1);

	text[MAX(got, 0)] = '\0';
	text[strcspn(text, "\n")] = '\0';
	if (fd >= 0)
		close(fd);
}

static bool has_moved(struct thread *thread)
{
	char text[256], *place;
	uint64_t runs;
	bool moved;

	read_text(thread->tid, "schedstat", text, sizeof(text));
	runs = strrchr(text, ' ') ? strtoull(strrchr(text, ' '), NULL, 10) : 0;
	read_text(thread->tid, "syscall", text, sizeof(text));
	place = text + MAX(strlen(text), 29) - 29;
	thread->is_running = !strcmp(text, "running");
	moved = thread->is_running || runs != thread->runs || strcmp(place, thread->place) != 0;
	thread->runs = runs + (moved ? RUNS_IN_A_STOP : 0);
	snprintf(thread->place, sizeof(thread->place), "%.32s", place);
	return moved;
}

static void add_sample(struct thread *thread, uint64_t tick, const struct machine_thread *now)
{
	size_t above = vec_first_above(&regions, 0, regions.count, end, now->regs[DWARF_SP]);
	uint64_t base = now->regs[DWARF_SP] - RED_ZONE,
		 top = regions.items[MIN(above, regions.count - 1)].end;
	size_t size = MIN(top - base, STACK_LIMIT);
	char name[WTS_COMM_SIZE + 1] = "";
	struct wts_sample *sample;
	struct wts_thread *record;

	read_text(thread->tid, "comm", name, sizeof(name));
	if (strncmp(name, thread->name, WTS_COMM_SIZE) != 0) {
		record = add_record(WTS_RECORD_THREAD, sizeof(*record));
		*record = (struct wts_thread){
			record->head, thread->tid, tick, pid, thread->tid, ""
		};
		memcpy(record->comm, memcpy(thread->name, name, WTS_COMM_SIZE), WTS_COMM_SIZE);
	}
	sample = add_record(WTS_RECORD_SAMPLE, sizeof(*sample) + size);
	sample->head.flags = WTS_SAMPLE_USER | (size == top - base ? WTS_SAMPLE_TOP : 0);
	*sample = (struct wts_sample){
		.head = sample->head,
		.thread = thread->tid,
		.tick = tick,
		.space = SPACE,
		.switches = thread->runs,
		.stack_base = base,
		.stack_size = size,
		.syscall = (int32_t)MAX(now->syscall, -1),
		.state = thread->is_running ? WTS_RUNNING : WTS_SLEEPING,
	};
	memcpy(sample->registers, now->regs, sizeof(sample->registers));
	copy(base, sample + 1, size);
}

static void add_exits(uint64_t tick)
{
	map_for_each(entry, &threads) {
		const struct thread *thread = entry->pointer;
		struct wts_mark *mark;

		if (thread->seen != tick || !thread->name[0])
			continue;
		mark = add_record(WTS_RECORD_EXIT, sizeof(*mark));
		*mark = (struct wts_mark){ mark->head, thread->tid, tick };
	}
}

/* All the threads that move are stopped together, so that their samples are of one moment. */
static void take_tick(uint64_t tick)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);
	VEC(struct thread *) stopped = {};
	DIR *tasks = opendir(path);
	struct dirent *task;
	int status;

	while (tasks && (task = readdir(tasks))) {
		pid_t tid = (pid_t)strtol(task->d_name, NULL, 10);
		struct map_entry *entry = tid ? map_insert(&threads, tid) : NULL;
		struct thread *thread;

		if (!entry)
			continue;
		thread = entry->pointer = entry->pointer ?: xcalloc(1, sizeof(*thread));
		thread->tid = tid;
		thread->seen = tick + 1;
		if (has_moved(thread) && !ptrace(PTRACE_SEIZE, tid, NULL, NULL))
			vec_push(&stopped, thread);
	}
	vec_for_each(thread, &stopped)
		ptrace(PTRACE_INTERRUPT, (*thread)->tid, NULL, NULL);
	vec_for_each(thread, &stopped) {
		bool is_signal = waitpid((*thread)->tid, &status, __WALL) > 0 &&
				 WIFSTOPPED(status) && !(status >> 16);

		(*thread)->signal = is_signal ? WSTOPSIG(status) : 0;
	}
	read_maps();
	vec_for_each(thread, &stopped) {
		struct machine_thread regs;

		if (machine_read_thread((*thread)->tid, &regs))
			add_sample(*thread, tick, &regs);
	}
	vec_for_each(thread, &stopped)
		ptrace(PTRACE_DETACH, (*thread)->tid, NULL, (*thread)->signal);
	add_exits(tick);
	vec_free(&stopped);
	if (tasks)
		closedir(tasks);
}

/* True if the next pass should come soon. */
static bool take_records(struct pipeline *pipeline)
{
	struct record record;
	bool in_a_hurry;

	for (size_t at = 0; at < ring.count; at += record.head->size) {
		if (record_decode(ring.items + at, ring.count - at, &record) != RECORD_VALID)
			errx(1, "a record of type %u is malformed", record.head->type);
		pipeline_record(pipeline, RECORD_VALID, &record);
	}
	in_a_hurry = pipeline_end_pass(pipeline);
	pipeline_flush(pipeline);
	if (saved)
		fwrite(ring.items, ring.count, 1, saved);
	ring.count = 0;
	return in_a_hurry;
}

/* Returns the program's input, once it has written a line. */
static int launch(char **command)
{
	AUTO_FREE char *path = NULL;
	int in[2], out[2];
	char byte = 0;

	if (pipe2(in, O_CLOEXEC) || pipe2(out, O_CLOEXEC))
		err(1, "pipe");
	pid = fork();
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		dup2(in[0], STDIN_FILENO);
		dup2(out[1], STDOUT_FILENO);
		execvp(command[0], command);
		err(127, "%s", command[0]);
	}
	close(out[1]);
	while (byte != '\n') {
		if (read(out[0], &byte, 1) != 1)
			errx(1, "the program ended before it was ready");
	}
	path = xasprintf("/proc/%d/pagemap", pid);
	pagemap = open(path, O_RDONLY | O_CLOEXEC);
	return in[1];
}

static void sample_all(struct pipeline *pipeline, uint64_t ticks, uint32_t frequency, int input)
{
	struct wts_space *space = add_record(WTS_RECORD_SPACE, sizeof(*space));

	*space = (struct wts_space){ space->head, SPACE, 1, pid, pid, getuid(), 0 };
	read_maps();
	take_records(pipeline);
	pipeline_end_head_start(pipeline);
	for (uint64_t tick = 0, next_pass = 0; tick < ticks; tick++) {
		struct wts_tick *record;

		usleep(500000 / frequency + rand_r(&seed) % (1000000 / frequency));
		take_tick(tick);
		ticks_taken++;
		record = add_record(WTS_RECORD_TICK, sizeof(*record));
		record->ticks = tick + 1;
		record->settled = tick;
		if (tick == next_pass) {
			bool in_a_hurry = take_records(pipeline);

			next_pass += lag ?: (in_a_hurry ? TICKS_IN_A_HURRY : TICKS_IN_A_PASS);
		}
		if (tick == ticks / 2 && write(input, "\n", 1) != 1)
			err(1, "write");
	}
	((struct wts_end *)add_record(WTS_RECORD_END, sizeof(struct wts_end)))->ticks = ticks;
	take_records(pipeline);
}

int main(int argc, char **argv)
{
	struct pipeline_options stages = { .open_file = open_by_descriptor,
					   .request = request,
					   .ticks_begun = ticks_begun,
					   .features = WTS_FEATURE_READ };
	static struct options options;
	static struct session session = { .host = "host", .command = "java" };
	struct outputs_totals totals;
	struct pipeline *pipeline;
	struct outputs *outputs;
	struct error error;
	int input, end = 2;

	while (end < argc && strcmp(argv[end], "--") != 0)
		end++;
	if (end + 1 >= argc)
		errx(2, "usage: sampler TICKS [OPTION]... -- COMMAND...");
	argv[end] = "--pid=1"; /* they need some target */
	if (options_parse(&options, end, argv + 1, &error))
		errx(2, "%s", error.text);
	alarm(TIME_LIMIT_S);
	damage = strtoul(getenv("SAMPLER_DAMAGE") ?: "0", NULL, 10);
	lag = strtoul(getenv("SAMPLER_LAG") ?: "0", NULL, 10);
	saved = getenv("SAMPLER_SAVE") ? fopen(getenv("SAMPLER_SAVE"), "we") : NULL;
	input = launch(argv + end + 1);
	outputs = outputs_open(&options.outputs, &error);
	if (!outputs)
		errx(1, "%s", error.text);
	session.frequency = options.frequency;
	session.start_monotonic_ns = clock_ns(CLOCK_MONOTONIC);
	session.once = options.outputs.once;
	feed_begin(outputs_feed(outputs), &session);
	stages.wants_holders = outputs_needs(outputs).holders;
	pipeline = pipeline_create(&stages, outputs, &error);
	if (!pipeline)
		errx(1, "%s", error.text);
	sample_all(pipeline, strtoull(argv[1], NULL, 10), options.frequency, input);
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	pipeline_finish(pipeline);
	if (outputs_finish(outputs, &totals, &error))
		errx(1, "%s", error.text);
	vec_for_each(note, &pipeline_drain(pipeline)->runtimes.notes)
		warnx("%s: %s (%" PRIu64 ")", note->runtime, note->why, note->count);
	pipeline_destroy(pipeline);
	outputs_destroy(outputs);
	return saved && fclose(saved);
}
