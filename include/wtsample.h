/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The ABI of /dev/wtsample. This header is its specification.
 *
 * One open file owns one capture:
 *
 *	open, WTS_IOC_INFO, WTS_IOC_START, mmap,
 *	poll and read records ..., WTS_IOC_STOP, read up to WTS_RECORD_END, close
 *
 * Closing the file stops everything, at any point.
 *
 * Growth. WTS_ABI changes only for a break. Additions get a feature bit. Each ioctl argument starts
 * with the caller's size of it: the module takes a longer one if the excess is zero, and writes
 * back no more than the caller's size. Readers skip record types and flags that they do not know.
 */
#ifndef WTSAMPLE_ABI_H
#define WTSAMPLE_ABI_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define WTS_DEVICE "/dev/wtsample"
#define WTS_ABI 1

#define WTS_MAX_FREQUENCY 10000
#define WTS_MAX_PIDS 1024
#define WTS_MAX_STACK_SIZE (8U << 20)
#define WTS_MIN_RING_SIZE (64U << 10)
#define WTS_MAX_KERNEL_FRAMES 96
#define WTS_COMM_SIZE 16
#define WTS_PAGE_SIZE 4096 /* what "page" means here, whatever the machine's, but for mmap */

/* ---- Requests ---- */

/* New threads are announced by the kernel; without this, the module scans for them. */
#define WTS_FEATURE_EVENTS (1ULL << 0)
/* WTS_IOC_TEACH, WTS_START_CHECK and WTS_START_MERGE. */
#define WTS_FEATURE_PATTERNS (1ULL << 1)
/* WTS_START_GAPS and WTS_IOC_CHARGE. */
#define WTS_FEATURE_GAPS (1ULL << 2)
/* WTS_START_STATES, WTS_START_CHAINS and WTS_START_OUTSIDE; with EVENTS, WTS_START_WAKERS. */
#define WTS_FEATURE_CHAINS (1ULL << 3)
/* WTS_IOC_READ. */
#define WTS_FEATURE_READ (1ULL << 6)
/* WTS_IOC_RECIPE, WTS_START_HOLD and WTS_IOC_BEGIN. */
#define WTS_FEATURE_RECIPES (1ULL << 7)
/* WTS_START_SEQUEL. */
#define WTS_FEATURE_SEQUEL (1ULL << 8)
/* WTS_START_MOVED_CODE. */
#define WTS_FEATURE_MOVED_CODE (1ULL << 9)

/* Needs no capability. */
struct wts_info {
	__u32 size;
	__u32 abi;
	__u64 features;
	__u64 max_ring_size; /* bytes, over all captures: parameter max_ring_mb */
	__u32 max_captures;
	__u32 max_threads; /* in one capture */
	__u32 cpu_percent;
	__u32 reserved;
	char version[32];
};

#define WTS_START_FOLLOW (1U << 0) /* also the descendants of pids, present and future */
#define WTS_START_ALL (1U << 1) /* every user process that the caller's pid namespace shows */
#define WTS_START_CGROUP (1U << 2) /* the cgroup v2 subtree at cgroup_fd */
#define WTS_START_KERNEL_THREADS (1U << 3)
#define WTS_START_ON_EXEC (1U << 4) /* ignore each of pids until it has called exec */
#define WTS_START_NO_KERNEL (1U << 5) /* no kernel frames */
#define WTS_START_OBJECTS (1U << 6) /* say what each wait is for */
#define WTS_START_LOCKS (1U << 7) /* name the holders of glibc mutexes */
#define WTS_START_ONCE (1U << 8) /* tick 0 alone, at once, waiting for every capture */
#define WTS_START_GAPS (1U << 9) /* past the CPU cap, look less often: see struct wts_gap */
#define WTS_START_CHECK (1U << 10) /* also copy and walk the stacks that are recognised */
#define WTS_START_MERGE \
	(1U << 11) /* a SAMPLE may be left out if its stacks, call and state are as before */
#define WTS_START_STATES (1U << 12) /* LINK records for throttled and frozen threads */
#define WTS_START_CHAINS (1U << 13) /* needs STATES: the LINKs that take no search of the host */
#define WTS_START_OUTSIDE (1U << 14) /* needs CHAINS: search, and sample any process found */
#define WTS_START_WAKERS (1U << 15) /* needs CHAINS: WAKE records; every wake-up pays a little */
#define WTS_START_HOLD (1U << 16) /* send spaces and mappings, then wait: see struct wts_begin */
#define WTS_START_SEQUEL (1U << 18) /* follow a stack that goes on elsewhere: struct wts_sequel */
#define WTS_START_MOVED_CODE (1U << 19) /* MAP records may have WTS_MAP_BEFORE_FILE */

/* With WTS_START_OUTSIDE. Such a process is sampled until about 9 s after the last wait for it. */
#define WTS_MAX_OUTSIDE 256 /* processes at once */
#define WTS_MAX_OUTSIDE_THREADS 4096 /* in each */
#define WTS_MAX_OUTSIDE_HOPS 16 /* from the target, at least */

/* Why WTS_IOC_START failed, with the errno that goes with it. */
enum wts_refusal {
	WTS_REFUSED_OTHER,
	WTS_REFUSED_CAPABILITY, /* EPERM */
	WTS_REFUSED_LOCKDOWN, /* EPERM */
	WTS_REFUSED_NO_PROCESS, /* ESRCH; culprit is the pid */
	WTS_REFUSED_KERNEL_THREAD, /* EINVAL; culprit is the pid */
	WTS_REFUSED_CGROUP, /* EBADF: not a cgroup v2 directory */
	WTS_REFUSED_CAPTURES, /* EBUSY: max_captures */
	WTS_REFUSED_RING_MEMORY, /* ENOSPC: max_ring_mb */
};

/*
 * Needs CAP_SYS_ADMIN, or CAP_PERFMON with CAP_SYS_PTRACE, in the initial user namespace, as do
 * mmap and every later request. Succeeds once for each open file (then EALREADY). The target is
 * the union of pids and what the flags select. Also written back on failure, for the refusal.
 */
struct wts_start {
	__u32 size;
	__u32 flags;
	__u32 frequency;
	__u32 stack_size; /* most user stack bytes in a sample; out: lowered to fit the ring */
	__u64 ring_size; /* at least WTS_MIN_RING_SIZE; out: rounded up to a power of two */
	__u64 max_ticks; /* end after this many; 0 for no limit */
	__u64 pids; /* address of nr_pids __s32, numbered as in the caller's pid namespace */
	__u32 nr_pids;
	__s32 cgroup_fd;
	__u64 start_ns; /* out: CLOCK_MONOTONIC. Tick n falls at random in the nth period from it */
	__u32 refusal; /* out */
	__s32 culprit; /* out */
};

/*
 * Returns a new close-on-exec descriptor for a handle: read-only for a mapped file, O_PATH for a
 * root directory. A handle is good until the consumer's position reaches the record that ends its
 * last use (UNMAP, SPACE_EXIT), or for a few seconds after that was written. Then: ESTALE.
 * A file that the caller may not read gives EACCES. The call waits for the file's file system.
 */
struct wts_open {
	__u32 size;
	__u32 reserved;
	__u64 handle;
};

/* Replaces the cgroup of a capture that was started with WTS_START_CGROUP. */
struct wts_cgroup {
	__u32 size;
	__s32 cgroup_fd;
};

/* The CPU time that the reader has spent on this capture so far, which then counts for the cap. */
struct wts_charge {
	__u32 size;
	__u32 reserved;
	__u64 cpu_ns;
};

#define WTS_MAX_PATTERN_WORDS 4096
#define WTS_MAX_PATTERN_BYTES (16U << 20) /* in one capture, at about 100 + 16 a word */
#define WTS_PATTERN_BLOCK 256

/* As an offset: not a word of the stack, but registers[n] of struct wts_sample. */
#define WTS_WORD_REGISTER(n) (-0x7fffffff - 1 + (n))

struct wts_word {
	__s32 offset; /* from the stack pointer; a multiple of 8, within WTS_MAX_STACK_SIZE */
	__s32 relative; /* -1 if the stack pointer is to be added to value, else 0 */
	/* If relative, not negative. Else not the offset, and compared without any signature. */
	__u64 value;
};

/*
 * A pattern is all that the unwinding of a user stack depended on, in the order in which it was
 * read. From a tick or two later on, a sample that agrees with it carries its id and no stack, and
 * may have zeros for the registers but the instruction pointer and the second argument. The
 * module may ignore a pattern, and does so once space has had another UNMAP. An id of 0 makes it
 * forget all earlier patterns. ENOSPC past WTS_MAX_PATTERN_BYTES.
 */
struct wts_teach {
	__u32 size;
	__u32 nr_words;
	__u64 words; /* address of that many struct wts_word */
	__u64 id;
	__u64 space;
	__u64 unmaps; /* the UNMAP records that space had had */
	__u64 first_ip, last_ip; /* within one aligned WTS_PATTERN_BLOCK */
};

#define WTS_MAX_RANGES 1024
#define WTS_MAX_RANGE_SIZE (64U << 10)
#define WTS_MAX_READ_SIZE (256U << 10) /* of all the ranges of a request */

struct wts_range {
	__u64 address;
	__u32 size;
	__u32 holes; /* out: bit n is set if the nth page that it touches was absent */
};

#define WTS_READ_ARGUMENTS (1U << 0) /* addresses count from the process's first argument */

/*
 * Copies ranges of a space as they are now, while its threads run on. It faults nothing in and
 * waits for none of the target's locks: as in a stack, what is not an ordinary page in memory is
 * absent, and reads as zeros. That includes pages of files which the process has not touched. A
 * space can be read from its SPACE record on, after END too. ESRCH once its process has ended or
 * called exec, or its SPACE_EXIT has been written. The time counts for the cap as the reader's.
 */
struct wts_read {
	__u32 size;
	__u32 nr_ranges;
	__u64 space;
	__u64 ranges; /* address of that many struct wts_range */
	__u64 buffer; /* gets their bytes, one range after another */
	__u32 flags;
	__u32 reserved;
	/*
	 * Out, with WTS_READ_ARGUMENTS. Both count from the first argument, and are 0 in an exec.
	 */
	__u32 arguments_size;
	__u32 environment_end;
};

#define WTS_MAX_STEPS 24
#define WTS_MAX_COPIED_WORDS 8192 /* in a sample; and at most a quarter of the ring */
#define WTS_MAX_COPIED_PAGES 512 /* that they lie in: any more count as absent */
#define WTS_ABSENT (~0ULL)

#define WTS_BASE_NONE 0 /* the offset is an address */
#define WTS_BASE_THREAD 1 /* the thread pointer; on arm64, the thread's robust futex list */
#define WTS_BASE_NODE 2 /* the present node of a list */
#define WTS_BASE_STEP(n) (3 + (n)) /* the latest word of an earlier step */

/*
 * Copies the word at base + offset. The lowest three bits of the base are taken for tags, and left
 * out. A base of 0 gives 0. WTS_ABSENT stands for a word that is absent, or whose base was.
 */
struct wts_step {
	__s64 offset; /* a multiple of 8 */
	__u32 base;
	__u32 head; /* 0; or it starts a list, and this WTS_BASE_STEP is the first node */
};

/*
 * Words to copy with each sample in a space, for frames that lie in the heap. The steps before the
 * first list are taken once. Those of a list are taken for each of its nodes, and the word of its
 * first step is the next node, up to 0 or WTS_ABSENT. The copy ends early if a node's words would
 * pass the limit. All is read as a stack is, while the thread stands still.
 *
 * It replaces the space's earlier recipe, within a tick. No steps means no recipe. Sleepers are
 * sampled again, and no SAMPLE with a recipe is merged. ESRCH as for WTS_IOC_READ.
 */
struct wts_recipe {
	__u32 size;
	__u32 nr_steps;
	__u64 space;
	struct wts_step steps[WTS_MAX_STEPS];
};

#define WTS_MAX_HOLD_SECONDS 3

/*
 * With WTS_START_HOLD, START returns once the ring has the spaces and mappings that fit, so that
 * recipes can be set before tick 0. Its start_ns is 0. The ticks begin with this request, or by
 * themselves after WTS_MAX_HOLD_SECONDS. It may be repeated.
 */
struct wts_begin {
	__u32 size;
	__u32 reserved;
	__u64 start_ns; /* out: as in struct wts_start */
};

#define WTS_STATS_FIRST_SIZE 112 /* up to births_missed: the least that a caller may give */

struct wts_stats {
	__u32 size;
	__u32 threads; /* now */
	__u64 ticks; /* that have passed */
	__u64 ticks_skipped; /* of those, not taken: the CPU cap, a gap, or a late timer */
	__u64 samples;
	__u64 stack_bytes;
	__u64 lost_ring; /* thread-ticks lost to a full ring */
	__u64 lost_torn; /* ... to a thread that ran while it was captured */
	__u64 lost_budget; /* ... to the CPU cap */
	__u64 threads_refused; /* times that a thread was left out: max_threads, or no memory */
	__u64 cpu_ns; /* the worker and the interrupts */
	__u64 max_irq_ns; /* the longest of our interrupt handlers */
	__u64 map_scans;
	__u64 idle_checks; /* visits to threads that had not changed */
	__u64 births_missed; /* ticks at which WTS_START_FOLLOW may have overlooked a new orphan */
	__u64 ticks_in_gaps; /* of ticks_skipped, those that a GAP announced */
	__u64 ticks_late; /* ... and those that the timer or the worker was too late for */
	__u64 threads_unseen; /* that were born and died between two looks */
	__u64 samples_merged; /* WTS_START_MERGE: left out, and not among samples */
	__u64 kernel_checked; /* WTS_START_CHECK: kernel stacks that were recognised */
	__u64 kernel_differed; /* ... and were not what a full walk found */
};

#define WTS_IOC_TYPE 0xB9
#define WTS_IOC_INFO _IO(WTS_IOC_TYPE, 0x60) /* struct wts_info */
#define WTS_IOC_START _IO(WTS_IOC_TYPE, 0x61) /* struct wts_start */
#define WTS_IOC_STOP _IO(WTS_IOC_TYPE, 0x62) /* 0. Returns at once; END follows in the ring */
#define WTS_IOC_OPEN _IO(WTS_IOC_TYPE, 0x63) /* struct wts_open */
#define WTS_IOC_CGROUP _IO(WTS_IOC_TYPE, 0x64) /* struct wts_cgroup */
#define WTS_IOC_STATS _IO(WTS_IOC_TYPE, 0x65) /* struct wts_stats */
#define WTS_IOC_TEACH _IO(WTS_IOC_TYPE, 0x66) /* struct wts_teach */
#define WTS_IOC_CHARGE _IO(WTS_IOC_TYPE, 0x67) /* struct wts_charge */
#define WTS_IOC_READ _IO(WTS_IOC_TYPE, 0x68) /* struct wts_read */
#define WTS_IOC_RECIPE _IO(WTS_IOC_TYPE, 0x69) /* struct wts_recipe */
#define WTS_IOC_BEGIN _IO(WTS_IOC_TYPE, 0x6a) /* struct wts_begin */

/* ---- The ring ---- */

/*
 * Two shared mappings, each made whole. Here a page is the machine's own, _SC_PAGESIZE.
 *
 *	offset 0       one page, read-write: struct wts_consumer
 *	offset 1 page  read-only: a page with struct wts_producer, then the data twice over, so
 *	               that no record wraps (a page + 2 * ring_size bytes)
 *
 * Positions count bytes and only grow; a record is at (position & (ring_size - 1)). Load the
 * producer's with acquire, store the consumer's with release. A consumer's position that makes no
 * sense counts as a full ring.
 *
 * poll reports POLLIN once a quarter of the ring is unread, or while an UNMAP, SPACE_EXIT or END
 * is, so a reader that wants data sooner polls with a time-out.
 */
struct wts_consumer {
	__u64 position;
};

struct wts_producer {
	__u64 position;
};

/* ---- Records ---- */

/*
 * The stream tells changes. A SAMPLE, STATE or LOST holds for its thread from its tick up to the
 * tick of that thread's next SAMPLE, STATE, LOST or EXIT, or of END. A thread lives from the tick
 * of its first SAMPLE or LOST. Ticks never decrease within one thread, and of two records at one
 * tick the later wins. Across threads a record can be dated back, but not to before the last
 * TICK's settled. SPACE, MAP, UNMAP and KSYM apply to the samples that follow them in the ring.
 */
enum wts_record_type {
	WTS_RECORD_TICK = 1,
	WTS_RECORD_THREAD,
	WTS_RECORD_SAMPLE,
	WTS_RECORD_STATE,
	WTS_RECORD_LOST,
	WTS_RECORD_EXIT,
	WTS_RECORD_SPACE,
	WTS_RECORD_SPACE_EXIT,
	WTS_RECORD_MAP,
	WTS_RECORD_UNMAP,
	WTS_RECORD_KSYM,
	WTS_RECORD_END,
	WTS_RECORD_GAP,
	WTS_RECORD_LINK,
	WTS_RECORD_WAKE,
};

struct wts_record {
	__u32 size; /* with this header and padding: a multiple of 8 */
	__u16 type;
	__u16 flags; /* by type */
};

/* Written some tens of times a second, not for each tick. */
struct wts_tick {
	struct wts_record head;
	__u64 ticks; /* that have passed */
	__u64 settled; /* no later record has a tick below this */
};

/*
 * No thread is looked at after tick and before next, and nothing is LOST for that: each look stands
 * until the next. The length of a gap is random, and does not depend on what that look found. It
 * comes before any record with a later tick. END can come before next.
 */
struct wts_gap {
	struct wts_record head;
	__u64 tick;
	__u64 next;
};

#define WTS_THREAD_KERNEL (1U << 0)
#define WTS_THREAD_OUTSIDE (1U << 1) /* not in the target: sampled since it is waited for */

/* Before a thread's first SAMPLE or LOST, and again when its name or ids change. */
struct wts_thread {
	struct wts_record head;
	__u64 thread; /* not 0, and never reused in a capture */
	__u64 tick;
	__u32 pid; /* as the caller of WTS_IOC_START numbers them */
	__u32 tid;
	char comm[WTS_COMM_SIZE]; /* any bytes, NUL-padded */
};

enum wts_thread_state {
	WTS_RUNNING,
	WTS_RUNNABLE,
	WTS_SLEEPING,
	WTS_UNINTERRUPTIBLE,
	WTS_IOWAIT,
	WTS_STOPPED,
};

enum wts_object_kind {
	WTS_OBJECT_FILE = 1, /* text is the path, in the target's root */
	WTS_OBJECT_PIPE, /* id is the inode; text is the path of a FIFO, else empty */
	WTS_OBJECT_SOCKET, /* id is the inode; text is a Unix socket's or its peer's name, if any */
	WTS_OBJECT_FUTEX, /* id is the address */
	WTS_OBJECT_ANONYMOUS, /* text is like "anon_inode:[eventpoll]" */
};

#define WTS_PIPE_WRITING_END 1 /* a pipe's type */
#define WTS_MAX_POLLED 8

/*
 * What a call is waiting for, copied at the time of the sample. With WTS_START_CHAINS, further ones
 * can follow within object_size, each at a multiple of 8: the descriptors of a poll, or the members
 * of the epoll set that comes first, if there are at most WTS_MAX_POLLED.
 */
struct wts_object {
	__u64 id;
	__u16 kind;
	__u16 family; /* sockets: AF_*, SOCK_*, IPPROTO_* */
	__u16 type;
	__u16 protocol;
	__s32 fd; /* -1 for a futex */
	__u16 local_port; /* host byte order; remote_port is 0 unless connected */
	__u16 remote_port;
	__u8 local[16]; /* network byte order; AF_INET uses the first 4 */
	__u8 remote[16];
	char text[]; /* NUL-terminated */
};

#ifdef __aarch64__
/*
 * x0-x30, sp, pc; the length of an SVE vector in 8 bytes, or 0; and the bits of a return address
 * that hold its signature. In a system call, x0 may already be the result.
 */
#define WTS_MAX_REGISTERS 35
#else
/* x86-64, in DWARF's order: rax rdx rcx rbx rsi rdi rbp rsp r8-r15 rip. */
#define WTS_MAX_REGISTERS 17
#endif

#define WTS_SAMPLE_USER (1U << 0) /* has user registers; a kernel or io_uring thread has none */
#define WTS_SAMPLE_32BIT (1U << 1) /* and syscall is an i386 or ARM EABI number */
#define WTS_SAMPLE_TOP (1U << 2) /* the bytes reach the stack's top, not just stack_size */
#define WTS_SAMPLE_HOLES (1U << 3) /* has a bitmap of absent pages */
#define WTS_SAMPLE_UNVERIFIED (1U << 4) /* the mappings sent may be out of date: mark the stack */
#define WTS_SAMPLE_EXITING (1U << 5) /* no user stack: the thread is leaving */
#define WTS_SAMPLE_EXEC (1U << 6) /* no user stack: the thread is between two programs */
#define WTS_SAMPLE_KERNEL_CUT (1U << 7) /* the kernel frames stop short of the outermost */
#define WTS_SAMPLE_SAME_WAIT (1U << 8) /* a better sample of a thread that has not run since */
#define WTS_SAMPLE_PATTERN (1U << 9) /* recognised: stack_size is 0, unless WTS_START_CHECK */
#define WTS_SAMPLE_COPIED (1U << 12) /* has the words of its space's recipe */
#define WTS_SAMPLE_SEQUEL (1U << 14) /* has a struct wts_sequel */

#define WTS_MAX_RETURNS 64
#define WTS_MAX_SEQUEL_STACKS 2

/* What Go's runtime has noted of a thread's two stacks. */
struct wts_go_thread {
	__u64 system_sp; /* where the system stack is entered; 0 if the thread is not Go's */
	__u64 low, top; /* the stack of the thread's goroutine; both 0 if it has none */
	__u64 sp, pc, link; /* where the goroutine was last left, and any link register there */
};

/* A return address that a uretprobe took when sp was slot. It may be out of date. */
struct wts_return {
	__u64 slot;
	__u64 address;
};

/* Followed by its bytes and its holes, as a sample's own stack is. */
struct wts_stack {
	__u64 base;
	__u32 size;
	__u32 flags; /* WTS_SAMPLE_TOP, WTS_SAMPLE_HOLES */
};

/*
 * More of the same moment: the stack that a signal interrupted, if its handler is on an alternate
 * one, and the other of a Go thread's two stacks. All of a sample's stacks together are within the
 * capture's stack_size. Followed by the struct wts_return, innermost first, and then the stacks.
 */
struct wts_sequel {
	__u32 size; /* with all that follows */
	__u16 nr_returns;
	__u16 nr_stacks;
	struct wts_go_thread go;
};

/*
 * Followed by these, each padded to a multiple of 8:
 *
 *	__u32 kernel[nr_kernel]   KSYM ids, innermost first
 *	struct wts_object         object_size bytes, if that is not 0
 *	__u64 pattern             with WTS_SAMPLE_PATTERN: its id
 *	__u64 count, copied[]     with WTS_SAMPLE_COPIED: count words, which are WTS_BASE_THREAD
 *	                          and then one for each step taken
 *	__u8 stack[stack_size]    user memory from stack_base on
 *	__u64 holes[]             with WTS_SAMPLE_HOLES: bit n is set if the nth page, counted from
 *	                          the one that holds stack_base, was absent (and reads as zeros)
 *	struct wts_sequel          with WTS_SAMPLE_SEQUEL
 */
struct wts_sample {
	struct wts_record head;
	__u64 thread;
	__u64 tick;
	__u64 space; /* 0 for none */
	__u64 holder; /* the thread that holds the mutex waited for, or 0 */
	__u64 switches; /* voluntary and involuntary */
	__u64 stack_base;
	__u32 stack_size;
	__s32 syscall; /* -1 outside one */
	__u32 cpu;
	__u16 object_size;
	__u8 nr_kernel;
	__u8 state;
	__u64 registers[WTS_MAX_REGISTERS];
};

/* The thread has not run, so its last SAMPLE stands but for these. */
struct wts_state {
	struct wts_record head;
	__u64 thread;
	__u64 tick;
	__u64 holder;
	__u32 state;
	__u32 reserved;
};

enum wts_link_kind {
	WTS_LINK_NONE,
	WTS_LINK_THROTTLED, /* a runnable thread, by a cgroup's CPU limit; no others */
	WTS_LINK_FROZEN, /* a stopped thread, by a freezer; no others */
	/* The others hold a lock. */
	WTS_LINK_KERNEL_MUTEX, /* on PREEMPT_RT, any sleeping lock */
	WTS_LINK_RWSEM,
	WTS_LINK_RWLOCK, /* memory that looks like glibc's; the waiter's frames must agree */
	WTS_LINK_FLOCK,
	WTS_LINK_POSIX_LOCK,
	WTS_LINK_OFD_LOCK,
	/* The others are waited for. */
	WTS_LINK_PIPE,
	WTS_LINK_UNIX,
	WTS_LINK_TCP,
	WTS_LINK_CHILD,
	WTS_LINK_JOIN,
};

#define WTS_MAX_OTHERS 8

#define WTS_LINK_PROCESSES (1U << 0) /* it could be any thread of each one's process */
#define WTS_LINK_MORE (1U << 1) /* there are others too, that are not listed */
#define WTS_LINK_WRITES (1U << 2) /* the waiter has something to send */

/*
 * What keeps a thread waiting, but for a mutex's holder. It holds from its tick up to the thread's
 * next SAMPLE, STATE, LOST or LINK. The others are all who could be the other side. One of them can
 * be named before its THREAD.
 */
struct wts_link {
	struct wts_record head;
	__u64 thread;
	__u64 tick;
	__u64 end; /* the inode of the pipe, socket or file that the others hold, or 0 */
	__u64 progress; /* differs between two waits only if the other side acted; 0 if unknown */
	__u32 kind;
	__u32 count;
	__u64 others[]; /* threads */
};

enum wts_wake_source {
	WTS_WAKE_THREAD,
	WTS_WAKE_TIMER,
	WTS_WAKE_NETWORK,
	WTS_WAKE_DISK,
	WTS_WAKE_INTERRUPT, /* any other */
};

/*
 * Who ended the sleep of the thread's SAMPLE at tick. It comes when the thread has run again, so
 * that tick is usually settled, and earlier than the thread's last record.
 */
struct wts_wake {
	struct wts_record head;
	__u64 thread;
	__u64 tick;
	__u64 switches; /* as in that SAMPLE */
	__u64 waker; /* a thread, or 0 */
	__u32 source;
	__u32 reserved;
	char comm[WTS_COMM_SIZE]; /* the waker's, if known */
};

/* LOST: nothing is known of the thread from this tick on. EXIT: the first tick without it. */
struct wts_mark {
	struct wts_record head;
	__u64 thread;
	__u64 tick;
};

/* An address space, before its first MAP. exec makes a new one. */
struct wts_space {
	struct wts_record head;
	__u64 space; /* not 0, and never reused in a capture */
	__u64 root; /* handle of the process's root directory, or 0; equal roots share one */
	__u32 pid;
	__u32 own_pid; /* in the process's own pid namespace */
	__u32 uid; /* effective, in the initial user namespace */
	__u32 reserved;
};

/* Ends a space with all its mappings. */
struct wts_space_exit {
	struct wts_record head;
	__u64 space;
};

#define WTS_MAP_VDSO (1U << 0)
#define WTS_MAP_DELETED (1U << 1)
/*
 * The memory is anonymous, but closely followed by the middle of a file, as it is when a program
 * has replaced all of its code by a copy. The record describes that file. Its offset is the one
 * that this memory would have as a part of the file's mapping, and may have wrapped below 0.
 */
#define WTS_MAP_BEFORE_FILE (1U << 2)

/* An executable mapping. It overlaps no other of its space. */
struct wts_map {
	struct wts_record head;
	__u64 space;
	__u64 start;
	__u64 end;
	__u64 offset;
	__u64 file; /* handle; 0 for anonymous memory, the vDSO and what is not a regular file */
	__u64 inode; /* these four identify the file's contents */
	__u64 device;
	__u64 file_size;
	__u64 mtime_ns;
	char path[]; /* NUL-terminated, in the process's root; empty if there is no file */
};

/* Ends exactly one earlier MAP. */
struct wts_unmap {
	struct wts_record head;
	__u64 space;
	__u64 start;
	__u64 end;
};

/* Every earlier id is void: start afresh with this one. */
#define WTS_KSYM_RESET (1U << 0)

/*
 * Names a kernel code address, which itself never leaves the kernel. Ids count up from 0 and stay
 * below WTS_MAX_KSYMS.
 */
#define WTS_MAX_KSYMS 16384
struct wts_ksym {
	struct wts_record head;
	__u32 id;
	char name[]; /* "function" or "function [module]"; empty if unknown; NUL-terminated */
};

enum wts_end_reason {
	WTS_END_STOPPED,
	WTS_END_TICKS, /* max_ticks, or WTS_START_ONCE */
	WTS_END_TARGET_GONE, /* never with WTS_START_ALL or WTS_START_CGROUP */
};

/* The last record. */
struct wts_end {
	struct wts_record head;
	__u64 ticks;
	__u32 reason;
	__u32 reserved;
};

#endif
