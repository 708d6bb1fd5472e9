// SPDX-License-Identifier: GPL-2.0
#include "maps.h"

#include <linux/file.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "arch.h"
#include "compat.h"
#include "pace.h"
#include "params.h"

#define BATCH_VMAS 256
#define BATCH_TEXTS 12
#define ROUND_BATCHES 32

/* The pause after a scan is a multiple of its nominal cost, so big spaces are scanned seldom. */
#define NS_PER_VMA 50
#define PAUSE_NEEDED 200
#define PAUSE_RESIZED 4000 /* writable code shows in no counter, so look now and then */
#define PAUSE_IDLE 400000
/* The same after looking up the known texts, when only the generation has moved. */
#define PAUSE_PER_TEXT_NS (50 * NSEC_PER_USEC)

struct extent {
	unsigned long start, end, pgoff;
	struct file *file; /* counted, unless NULL */
	bool is_vdso;
};

struct wts_text {
	struct wts_farewell farewell;
	struct rb_node node;
	struct extent extent;
	struct wts_handle *handle;
	struct wts_text *next_file;
};

struct batch {
	struct extent found[BATCH_TEXTS];
	unsigned int count;
	unsigned long exec_pages; /* those that exec_vm counts */
	unsigned long end; /* where the next batch starts; ULONG_MAX after the last */
};

#define text_of(pointer) rb_entry_safe(pointer, struct wts_text, node)

static struct extent extent_of(const struct vm_area_struct *vma)
{
	return (struct extent){ vma->vm_start, vma->vm_end, vma->vm_file ? vma->vm_pgoff : 0,
				vma->vm_file, wts_arch_is_vdso(vma) };
}

static bool same_extent(const struct extent *a, const struct extent *b)
{
	return a->start == b->start && a->end == b->end && a->pgoff == b->pgoff &&
	       a->file == b->file && a->is_vdso == b->is_vdso;
}

/* The first text that ends above address. */
static struct wts_text *text_from(const struct wts_vm *space, unsigned long address)
{
	struct rb_node *node = space->texts.rb_node;
	struct wts_text *found = NULL;

	while (node) {
		struct wts_text *text = rb_entry(node, struct wts_text, node);

		if (text->extent.end > address)
			found = text;
		node = text->extent.end > address ? node->rb_left : node->rb_right;
	}
	return found;
}

static void release_text(struct wts_spaces *spaces, struct wts_text *text)
{
	wts_held_put(spaces->held, text->handle);
	if (text->extent.file)
		fput(text->extent.file); /* in a kernel thread, the last one is deferred */
}

/* Returns the next text. */
static struct wts_text *remove_text(struct wts_spaces *spaces, struct wts_vm *space,
				    struct wts_text *text)
{
	struct wts_text *next = text_of(rb_next(&text->node));

	if (text->extent.file)
		space->changed_flushes = wts_arch_flushes(space->mm);
	space->verified = false;
	rb_erase(&text->node, &space->texts);
	release_text(spaces, text);
	text->farewell.type = WTS_RECORD_UNMAP;
	text->farewell.record = (struct wts_unmap){ .space = space->id,
						    .start = text->extent.start,
						    .end = text->extent.end };
	wts_spaces_farewell(spaces, &text->farewell);
	wts_pace();
	return next;
}

void wts_maps_clear(struct wts_spaces *spaces, struct wts_vm *space)
{
	struct wts_text *text, *next;

	rbtree_postorder_for_each_entry_safe(text, next, &space->texts, node) {
		release_text(spaces, text);
		kfree(text);
		wts_pace();
	}
	space->texts = RB_ROOT;
}

static bool announce(struct wts_spaces *spaces, struct wts_vm *space, const struct wts_text *text)
{
	static const char deleted[] = " (deleted)";
	const struct extent *extent = &text->extent;
	struct wts_map record = {
		.space = space->id,
		.start = extent->start,
		.end = extent->end,
		.offset = (u64)extent->pgoff << PAGE_SHIFT,
		.file = text->handle ? text->handle->id : 0,
	};
	u16 flags = extent->is_vdso ? WTS_MAP_VDSO : 0;
	char *path = NULL;

	if (extent->file) {
		struct inode *inode = file_inode(extent->file);
		struct timespec64 mtime = wts_inode_mtime(inode);
		ssize_t stem;

		record.inode = inode->i_ino;
		/* The generation tells apart files that got the same number, as on btrfs. */
		record.device = (u64)inode->i_generation << 32 | new_encode_dev(inode->i_sb->s_dev);
		record.file_size = i_size_read(inode);
		record.mtime_ns = timespec64_to_ns(&mtime);
		path = wts_space_path(spaces, space, wts_mapped_path(extent->file));
		stem = strlen(path) - strlen(deleted);
		if (stem > 0 && !strcmp(path + stem, deleted)) {
			path[stem] = '\0';
			flags |= WTS_MAP_DELETED;
		}
	}
	return wts_spaces_flush(spaces) && wts_ring_write(spaces->ring, WTS_RECORD_MAP, flags,
							  &record, sizeof(record), path ?: "");
}

static int add_text(struct wts_spaces *spaces, struct wts_vm *space, const struct extent *extent)
{
	struct rb_node **link = &space->texts.rb_node, *parent = NULL;
	struct wts_text *text = kzalloc(sizeof(*text), WTS_GFP_NOWAIT);
	int error = 0;

	if (!text)
		return -EBUSY;
	text->extent = *extent;
	if (extent->file) {
		get_file(extent->file);
		if (d_is_reg(wts_mapped_path(extent->file)->dentry)) {
			text->handle = wts_held_get(spaces->held, wts_mapped_path(extent->file));
			error = text->handle ? 0 : -EBUSY;
		}
	}
	if (!error && !announce(spaces, space, text))
		error = -ENOSPC;
	if (error) {
		release_text(spaces, text);
		kfree(text);
		return error;
	}
	while (*link) {
		parent = *link;
		link = extent->start < rb_entry(parent, struct wts_text, node)->extent.start ?
			       &parent->rb_left :
			       &parent->rb_right;
	}
	rb_link_node(&text->node, parent, link);
	rb_insert_color(&text->node, &space->texts);
	if (extent->file)
		space->changed_flushes = wts_arch_flushes(space->mm);
	space->verified = false;
	return 0;
}

/*
 * If we were preempted while holding the lock, the target would wait: readers get no boost. Not
 * mmap_read_trylock(), whose trace events take a lock that sleeps on RT.
 */
static bool try_lock(struct mm_struct *mm)
{
	preempt_disable();
	if (down_read_trylock(&mm->mmap_lock))
		return true;
	preempt_enable();
	return false;
}

static void unlock(struct mm_struct *mm)
{
	up_read(&mm->mmap_lock);
	preempt_enable();
}

static void collect(struct mm_struct *mm, unsigned long from, struct batch *batch)
{
	unsigned int visited = 0;
	struct vm_area_struct *vma;

	wts_for_each_vma(vma, mm, from) {
		lockdep_assert_held(&mm->mmap_lock);
		if (vma->vm_flags & VM_EXEC) {
			batch->found[batch->count++] = extent_of(vma);
			if (vma->vm_file)
				get_file(vma->vm_file);
			if (!(vma->vm_flags & (VM_WRITE | VM_STACK)))
				batch->exec_pages += vma_pages(vma);
		}
		if (batch->count == BATCH_TEXTS || ++visited == BATCH_VMAS) {
			batch->end = vma->vm_end;
			return;
		}
	}
}

/* Makes the texts from the cursor to the batch's end equal to the batch. */
static int merge(struct wts_spaces *spaces, struct wts_vm *space, const struct batch *batch)
{
	unsigned long from = space->scan_cursor;
	struct wts_text *text;
	unsigned int i;

	if (batch->count)
		from = min(from, batch->found[0].start); /* it grew down between two batches */
	text = text_from(space, from);
	for (i = 0; i < batch->count; i++) {
		const struct extent *extent = &batch->found[i];
		int error;

		while (text && text->extent.start < extent->end &&
		       !same_extent(&text->extent, extent))
			text = remove_text(spaces, space, text);
		if (text && same_extent(&text->extent, extent)) {
			text = text_of(rb_next(&text->node));
			continue;
		}
		error = add_text(spaces, space, extent);
		if (error)
			return error;
	}
	while (text && text->extent.start < batch->end)
		text = remove_text(spaces, space, text);
	return 0;
}

/* Goes on from where the last one was cut short. */
static int scan(struct wts_spaces *spaces, struct wts_vm *space, const struct wts_maps_query *query)
{
	struct mm_struct *mm = space->mm;
	unsigned int batches = 0;

	while (space->scan_cursor != ULONG_MAX) {
		struct batch batch = { .end = ULONG_MAX };
		int error;

		if ((query->round && ++batches > ROUND_BATCHES) || !try_lock(mm))
			return -EBUSY;
		if (!space->scan_cursor) {
			space->unfound_pages = space->scanned_exec_vm = mm->exec_vm;
			space->scanned_total_vm = mm->total_vm;
			space->scan_overtaken = false;
			space->scan_cost_ns = (u64)mm->map_count * NS_PER_VMA;
		}
		collect(mm, space->scan_cursor, &batch);
		unlock(mm);

		error = merge(spaces, space, &batch);
		while (batch.count--)
			if (batch.found[batch.count].file)
				fput(batch.found[batch.count].file);
		if (error)
			return error;
		space->scan_cursor = batch.end;
		space->unfound_pages -= batch.exec_pages;
		wts_pace();
	}
	space->scan_cursor = 0;
	space->scanned_ns = query->now_ns;
	space->incomplete = space->scan_overtaken;
	++*query->scans;
	return 0;
}

static void chain_files(struct wts_vm *space)
{
	struct rb_node *node;

	space->files = NULL;
	space->nr_texts = 0;
	for (node = rb_first(&space->texts); node; node = rb_next(node)) {
		struct wts_text *text = rb_entry(node, struct wts_text, node);

		if (text->extent.file &&
		    (!space->files || text->extent.file != space->files->extent.file)) {
			text->next_file = space->files;
			space->files = text;
		}
		wts_pace_every(256, &space->nr_texts);
	}
}

/* Every mapping counts its file, so unmapping a known one nearly always shows here. */
static u64 signature(const struct wts_vm *space)
{
	u64 hash = READ_ONCE(space->mm->exec_vm);
	const struct wts_text *text;
	unsigned int steps = 0;

	for (text = space->files; text; text = text->next_file) {
		hash = (hash + file_count(text->extent.file)) * GOLDEN_RATIO_64;
		wts_pace_every(1024, &steps);
	}
	return hash;
}

/* Removes the texts that are gone. */
static int verify(struct wts_spaces *spaces, struct wts_vm *space)
{
	struct wts_text *text = text_of(rb_first(&space->texts));
	struct mm_struct *mm = space->mm;

	while (text) {
		unsigned int visited;
		bool gone = false;

		if (!try_lock(mm))
			return -EBUSY;
		for (visited = 0; text && visited < BATCH_VMAS / 4; visited++) {
			struct vm_area_struct *vma = find_vma(mm, text->extent.start);
			struct extent now = vma && (vma->vm_flags & VM_EXEC) ? extent_of(vma) :
									       (struct extent){};

			gone = !same_extent(&now, &text->extent);
			if (gone)
				break;
			text = text_of(rb_next(&text->node));
		}
		unlock(mm);
		if (gone) {
			text = remove_text(spaces, space, text);
			space->incomplete = space->scan_overtaken = true;
		}
		wts_pace();
	}
	return 0;
}

static bool scan_is_due(const struct wts_vm *space, u64 now_ns)
{
	u64 pause = PAUSE_IDLE;

	/* munmap() shares the lock before it lowers exec_vm, which the next mmap() may restore. */
	if (space->incomplete || space->unfound_pages)
		pause = PAUSE_NEEDED;
	else if (READ_ONCE(space->mm->total_vm) != space->scanned_total_vm)
		pause = PAUSE_RESIZED;
	/* A small space that is known to lack a text costs too little to be worth a wait. */
	if (space->incomplete && space->scan_cost_ns <= 4 * BATCH_VMAS * NS_PER_VMA)
		return true;
	return space->scan_cursor || now_ns - space->scanned_ns >= pause * space->scan_cost_ns;
}

/*
 * The signature misses code that was moved or swapped for as much of the same file. The generation
 * misses nothing that has run, but data mappings move it too, so it is followed up at a limited
 * rate, and a taken lock then only puts that off. Both are read first, so a later change shows.
 */
static int verify_if_changed(struct wts_spaces *spaces, struct wts_vm *space, u64 now_ns)
{
	u64 flushes = wts_arch_flushes(space->mm), now;
	u64 generation = wts_mm_writes_or(space->mm, flushes);
	bool changed;

	if (!space->verified)
		chain_files(space);
	now = signature(space);
	changed = !space->verified || now != space->signature;
	if (changed || (generation != space->verified_generation &&
			now_ns - space->verified_ns >= space->nr_texts * PAUSE_PER_TEXT_NS)) {
		space->verified = true; /* until a text is removed */
		if (!verify(spaces, space)) {
			space->verified_generation = generation;
			space->verified_ns = now_ns;
		} else if (changed || !space->verified) {
			space->verified = false;
			return -EBUSY;
		}
	}
	space->signature = now;
	space->verified_flushes = flushes;
	return 0;
}

static enum wts_maps_verdict refresh(struct wts_spaces *spaces, struct wts_vm *space,
				     const struct wts_maps_query *query)
{
	int unsure = verify_if_changed(spaces, space, query->now_ns), error = 0;

	if (READ_ONCE(space->mm->exec_vm) != space->scanned_exec_vm)
		space->incomplete = true;
	if (scan_is_due(space, query->now_ns)) {
		bool resumed = space->scan_cursor, needed = space->incomplete;

		error = scan(spaces, space, query);
		/* The part that was scanned earlier may have changed since. */
		if (!error && resumed && needed &&
		    READ_ONCE(space->mm->exec_vm) != space->scanned_exec_vm)
			space->incomplete = true;
		unsure = verify_if_changed(spaces, space, query->now_ns);
	}
	if (error == -ENOSPC || !wts_spaces_flush(spaces))
		return WTS_MAPS_RING_FULL;
	/* fork() moves file counts and holds the lock for long, but unmaps nothing meanwhile. */
	if (unsure && wts_arch_flushes(space->mm) != space->verified_flushes)
		return WTS_MAPS_SUSPECT;
	if (space->incomplete)
		return error ? WTS_MAPS_UNFINISHED : WTS_MAPS_BEHIND;
	return WTS_MAPS_FRESH;
}

enum wts_maps_verdict wts_maps_refresh(struct wts_spaces *spaces, struct wts_vm *space,
				       const struct wts_maps_query *query)
{
	struct wts_text *text = text_from(space, query->ip);
	struct mm_struct *mm = space->mm;
	unsigned long exec_vm = READ_ONCE(mm->exec_vm);
	u64 flushes = wts_arch_flushes(mm);
	bool known = !query->ip || (text && text->extent.start <= query->ip);

	wts_assert_worker();
	might_sleep();
	if (query->round && space->last.round == query->round && space->last.flushes == flushes &&
	    space->last.exec_vm == exec_vm && (known || space->last.verdict != WTS_MAPS_FRESH))
		return space->last.verdict;
	/* The process is gone. The texts stand if it had unmapped nothing by the time asked about.
	 */
	if (!mmget_not_zero(mm))
		return space->verified && query->flushes == space->verified_flushes ?
			       WTS_MAPS_BEHIND :
			       WTS_MAPS_SUSPECT;
	if (!known)
		space->incomplete = true;
	space->last.verdict = refresh(spaces, space, query);
	space->last.round = query->round;
	space->last.flushes = flushes;
	space->last.exec_vm = exec_vm;
	mmput_async(mm);
	return space->last.verdict;
}
