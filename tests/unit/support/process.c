// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/memory.h"
#include "process.h"
#include "support/machine.h"

#define RED_ZONE (HAS_LINK_REGISTER ? 0 : 128)

int open_by_descriptor(void *context, uint64_t handle, const char *path)
{
	(void)context;
	return !path ? open("/", O_PATH | O_CLOEXEC) : fcntl((int)handle, F_DUPFD_CLOEXEC, 0);
}

void map_descriptor(struct space *space, int fd, const char *path, uint64_t start, uint64_t end,
		    uint64_t offset)
{
	struct map_info info = { MAP_KIND_FILE, start, end, offset, .path = path, .handle = fd };
	struct stat status;

	if (!fstat(fd, &status))
		info.identity =
			(struct file_identity){ status.st_dev, status.st_ino, status.st_size,
						status.st_mtim.tv_sec * 1000000000ULL +
							status.st_mtim.tv_nsec };
	space_map(space, &info);
}

static void map_code(struct space *space, struct region region, uint64_t offset, const char *path)
{
	struct map_info info = { .start = region.start, .end = region.end };

	if (*path == '/') {
		int fd = open(path, O_RDONLY | O_CLOEXEC);

		map_descriptor(space, fd, path, region.start, region.end, offset);
		if (fd >= 0)
			close(fd);
	} else if (strcmp(path, "[vsyscall]") != 0) {
		info.kind = strcmp(path, "[vdso]") != 0 ? MAP_KIND_ANONYMOUS : MAP_KIND_VDSO;
		space_map(space, &info);
	}
}

void process_refresh(struct process *process)
{
	AUTO_FREE char *name = xasprintf("/proc/%d/maps", process->pid);
	AUTO_FREE char *line = NULL;
	FILE *maps = fopen(name, "re");
	size_t capacity = 0;

	if (!maps)
		err(1, "%s", name);
	process->space = spaces_add(process->spaces, 1,
				    &(struct space_info){ .pid = process->pid, .uid = getuid() });
	process->regions.count = 0;
	while (getline(&line, &capacity, maps) > 0) {
		struct region region;
		char permissions[5];
		uint64_t offset;
		int path = 0;

		line[strcspn(line, "\n")] = '\0';
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n",
			   &region.start, &region.end, permissions, &offset, &path) != 4)
			errx(1, "%s: cannot read \"%s\"", name, line);
		vec_push(&process->regions, region);
		if (permissions[2] == 'x')
			map_code(process->space, region, offset, line + path);
	}
	fclose(maps);
}

void process_init(struct process *process, pid_t pid)
{
	*process = (struct process){ .pid = pid };
	process->spaces = spaces_create(open_by_descriptor, NULL);
	process_refresh(process);
}

void process_deinit(struct process *process)
{
	spaces_destroy(process->spaces);
	vec_free(&process->regions);
}

void process_copy_stack(const struct process *process, struct snapshot *snapshot, size_t limit)
{
	uint64_t sp = snapshot->regs[DWARF_SP], base = sp - RED_ZONE, top = sp;
	struct iovec here, there;
	long copied;

	vec_for_each(region, &process->regions) {
		if (sp < region->start || sp >= region->end)
			continue;
		top = region->end;
		if (base < region->start)
			base = region->start;
	}
	snapshot->reached_top = top - base <= limit;
	here.iov_len = there.iov_len = snapshot->reached_top ? top - base : limit;
	here.iov_base = xmalloc(here.iov_len);
	there.iov_base = (void *)base;
	/* Not memcpy(), which a sanitizer would stop at the first red zone of our own stack. */
	copied = syscall(SYS_process_vm_readv, process->pid, &here, 1, &there, 1, 0);
	snapshot->stack_base = base;
	snapshot->stack = here.iov_base;
	snapshot->stack_size = copied < 0 ? 0 : copied;
}

void process_snapshot_context(const struct process *process, const ucontext_t *context,
			      size_t limit, struct snapshot *snapshot)
{
	*snapshot = (struct snapshot){};
	machine_read_context(context, snapshot->regs);
	process_copy_stack(process, snapshot, limit);
}

void snapshot_free(struct snapshot *snapshot)
{
	free((void *)snapshot->stack);
	snapshot->stack = NULL;
}
