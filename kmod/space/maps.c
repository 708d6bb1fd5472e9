// SPDX-License-Identifier: GPL-2.0
#include "space/maps.h"

#include <linux/file.h>
#include <linux/sched/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "arch.h"
#include "base/compat.h"
#include "base/pace.h"
#include "base/params.h"
#include "base/task.h"

#define BATCH_VMAS 256
#define BATCH_MAPPINGS 12
#define ROUND_BATCHES 32
#define MAX_SEGMENT_GAP SZ_4M
#define MANY_MAPPINGS 256 /* too many to look up at each change */

/* The pause after a scan is a multiple of its nominal cost, so big spaces are scanned seldom. */
#define NS_PER_VMA 50
#define PAUSE_NEEDED 200
#define PAUSE_RESIZED 4000 /* writable code shows in no counter, so look now and then */
#define PAUSE_IDLE 400000
/* The same after looking up the known mappings, when only the generation has moved. */
#define PAUSE_PER_MAPPING_NS (50 * NSEC_PER_USEC)

struct extent {
	unsigned long start, end, pgoff;
	struct file *file; /* counted, unless NULL */
	u16 flags; /* WTS_MAP_VDSO, WTS_MAP_BEFORE_FILE */
};

struct wts_mapping {
	struct wts_end_record end_record;
	struct rb_node node;
	struct extent extent;
	struct wts_handle *handle;
	struct wts_mapping *next_file;
	u64 confirmed; /* the spaces' confirmations, when it was last found */
};

struct batch {
	struct extent found[BATCH_MAPPINGS];
	unsigned int count;
	unsigned long exec_pages; /* those that exec_vm counts */
	unsigned long end; /* where the next batch starts; ULONG_MAX after the last */
};

#define mapping_of(pointer) rb_entry_safe(pointer, struct wts_mapping, node)

/* Huge and shared pages have a file even when they are anonymous, but it has no name. */
static bool is_anonymous(const struct vm_area_struct *vma)
{
	return !vma->vm_file ||
	       ((vma->vm_flags & (VM_HUGETLB | VM_MAYSHARE)) && !file_inode(vma->vm_file)->i_nlink);
}

/* The mapping after vma, if that can be the data of a file whose code vma has replaced. */
static const struct vm_area_struct *data_after(const struct vm_area_struct *vma)
{
	const struct vm_area_struct *next =
		is_anonymous(vma) ? find_vma(vma->vm_mm, vma->vm_end) : NULL;

	if (!next || is_anonymous(next) || !next->vm_pgoff ||
	    (next->vm_flags & (VM_EXEC | VM_MAYSHARE)) ||
	    next->vm_start - vma->vm_end > MAX_SEGMENT_GAP)
		return NULL;
	return next;
}

static struct extent extent_of(const struct wts_spaces *spaces, const struct vm_area_struct *vma)
{
	struct extent extent = { vma->vm_start, vma->vm_end, vma->vm_file ? vma->vm_pgoff : 0,
				 vma->vm_file, wts_arch_is_vdso(vma) ? WTS_MAP_VDSO : 0 };
	const struct vm_area_struct *data =
		spaces->seeks_moved_code && !extent.flags ? data_after(vma) : NULL;

	if (data) {
		extent.pgoff = data->vm_pgoff - ((data->vm_start - vma->vm_start) >> PAGE_SHIFT);
		extent.file = data->vm_file;
		extent.flags = WTS_MAP_BEFORE_FILE;
	}
	return extent;
}

static bool same_extent(const struct extent *a, const struct extent *b)
{
	return a->start == b->start && a->end == b->end && a->pgoff == b->pgoff &&
	       a->file == b->file && a->flags == b->flags;
}

/* The first mapping that ends above address. */
static struct wts_mapping *mapping_from(const struct wts_tracked_space *space,
					unsigned long address)
{
	struct rb_node *node = space->mappings.rb_node;
	struct wts_mapping *found = NULL;

	while (node) {
		struct wts_mapping *mapping = rb_entry(node, struct wts_mapping, node);

		if (mapping->extent.end > address)
			found = mapping;
		node = mapping->extent.end > address ? node->rb_left : node->rb_right;
	}
	return found;
}

static void release_mapping(struct wts_spaces *spaces, struct wts_mapping *mapping)
{
	wts_handles_put(spaces->handles, mapping->handle);
	if (mapping->extent.file)
		fput(mapping->extent.file); /* in a kernel thread, the last put is deferred */
}

static u64 note_change(struct wts_spaces *spaces, struct wts_tracked_space *space)
{
	space->changed_flushes = wts_arch_flushes(space->mm);
	return space->changed = ++spaces->changes;
}

/* Returns the next mapping. */
static struct wts_mapping *remove_mapping(struct wts_spaces *spaces,
					  struct wts_tracked_space *space,
					  struct wts_mapping *mapping)
{
	struct wts_mapping *next = mapping_of(rb_next(&mapping->node));

	if (mapping->extent.file)
		space->removed = note_change(spaces, space);
	space->verified = false;
	space->unmaps++;
	space->nr_mappings--;
	rb_erase(&mapping->node, &space->mappings);
	release_mapping(spaces, mapping);
	mapping->end_record.type = WTS_RECORD_UNMAP;
	mapping->end_record.record = (struct wts_unmap){ .space = space->id,
							 .start = mapping->extent.start,
							 .end = mapping->extent.end };
	wts_spaces_queue_end(spaces, &mapping->end_record);
	wts_pace();
	return next;
}

void wts_maps_clear(struct wts_spaces *spaces, struct wts_tracked_space *space)
{
	struct wts_mapping *mapping, *next;

	rbtree_postorder_for_each_entry_safe(mapping, next, &space->mappings, node) {
		release_mapping(spaces, mapping);
		kfree(mapping);
		wts_pace();
	}
	space->mappings = RB_ROOT;
}

static bool announce(struct wts_spaces *spaces, struct wts_tracked_space *space,
		     const struct wts_mapping *mapping)
{
	static const char deleted[] = " (deleted)";
	const struct extent *extent = &mapping->extent;
	struct wts_map record = {
		.space = space->id,
		.start = extent->start,
		.end = extent->end,
		.offset = (u64)extent->pgoff << PAGE_SHIFT,
		.file = mapping->handle ? mapping->handle->id : 0,
	};
	u16 flags = extent->flags;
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

static int add_mapping(struct wts_spaces *spaces, struct wts_tracked_space *space,
		       const struct extent *extent)
{
	struct rb_node **link = &space->mappings.rb_node, *parent = NULL;
	struct wts_mapping *mapping = kzalloc(sizeof(*mapping), WTS_GFP_NOWAIT);
	int error = 0;

	if (!mapping)
		return -EBUSY;
	mapping->extent = *extent;
	if (extent->file) {
		get_file(extent->file);
		if (d_is_reg(wts_mapped_path(extent->file)->dentry)) {
			mapping->handle =
				wts_handles_get(spaces->handles, wts_mapped_path(extent->file));
			error = mapping->handle ? 0 : -EBUSY;
		}
	}
	if (!error && !announce(spaces, space, mapping))
		error = -ENOSPC;
	if (error) {
		release_mapping(spaces, mapping);
		kfree(mapping);
		return error;
	}
	while (*link) {
		parent = *link;
		link = extent->start < rb_entry(parent, struct wts_mapping, node)->extent.start ?
			       &parent->rb_left :
			       &parent->rb_right;
	}
	rb_link_node(&mapping->node, parent, link);
	space->nr_mappings++;
	rb_insert_color(&mapping->node, &space->mappings);
	if (extent->file)
		note_change(spaces, space);
	space->verified = false;
	return 0;
}

static void collect(const struct wts_spaces *spaces, struct mm_struct *mm, unsigned long from,
		    struct batch *batch)
{
	unsigned int visited = 0;
	struct vm_area_struct *vma;

	wts_for_each_vma(vma, mm, from) {
		lockdep_assert_held(&mm->mmap_lock);
		if (vma->vm_flags & VM_EXEC) {
			struct extent *extent = &batch->found[batch->count++];

			*extent = extent_of(spaces, vma);
			if (extent->file)
				get_file(extent->file);
			if (!(vma->vm_flags & (VM_WRITE | VM_STACK)))
				batch->exec_pages += vma_pages(vma);
		}
		if (batch->count == BATCH_MAPPINGS || ++visited == BATCH_VMAS) {
			batch->end = vma->vm_end;
			return;
		}
	}
}

/* Makes the mappings from the cursor to the batch's end equal to the batch. */
static int merge(struct wts_spaces *spaces, struct wts_tracked_space *space,
		 const struct batch *batch)
{
	unsigned long from = space->scan_cursor;
	struct wts_mapping *mapping;
	unsigned int i;

	if (batch->count)
		from = min(from, batch->found[0].start); /* it grew down between two batches */
	mapping = mapping_from(space, from);
	for (i = 0; i < batch->count; i++) {
		const struct extent *extent = &batch->found[i];
		int error;

		while (mapping && mapping->extent.start < extent->end &&
		       !same_extent(&mapping->extent, extent))
			mapping = remove_mapping(spaces, space, mapping);
		if (mapping && same_extent(&mapping->extent, extent)) {
			mapping = mapping_of(rb_next(&mapping->node));
			continue;
		}
		error = add_mapping(spaces, space, extent);
		if (error)
			return error;
	}
	while (mapping && mapping->extent.start < batch->end)
		mapping = remove_mapping(spaces, space, mapping);
	return 0;
}

/* Goes on from where the last scan was cut short. */
static int scan(struct wts_spaces *spaces, struct wts_tracked_space *space,
		const struct wts_maps_query *query)
{
	struct mm_struct *mm = space->mm;
	unsigned int batches = 0;

	while (space->scan_cursor != ULONG_MAX) {
		struct batch batch = { .end = ULONG_MAX };
		int error;

		if ((query->round && ++batches > ROUND_BATCHES) || !wts_mm_trylock(mm))
			return -EBUSY;
		if (!space->scan_cursor) {
			space->unfound_pages = space->scanned_exec_vm = mm->exec_vm;
			space->scanned_total_vm = mm->total_vm;
			space->scan_overtaken = false;
			space->scan_cost_ns = (u64)mm->map_count * NS_PER_VMA;
		}
		collect(spaces, mm, space->scan_cursor, &batch);
		wts_mm_unlock(mm);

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

static void chain_files(struct wts_tracked_space *space)
{
	unsigned int steps = 0;
	struct rb_node *node;

	space->files = NULL;
	for (node = rb_first(&space->mappings); node; node = rb_next(node)) {
		struct wts_mapping *mapping = rb_entry(node, struct wts_mapping, node);

		if (mapping->extent.file &&
		    (!space->files || mapping->extent.file != space->files->extent.file)) {
			mapping->next_file = space->files;
			space->files = mapping;
		}
		wts_pace_every(256, &steps);
	}
}

/* Every mapping counts its file, so unmapping a known one nearly always shows here. */
static u64 signature(const struct wts_tracked_space *space)
{
	u64 hash = READ_ONCE(space->mm->exec_vm);
	const struct wts_mapping *mapping;
	unsigned int steps = 0;

	for (mapping = space->files; mapping; mapping = mapping->next_file) {
		hash = (hash + file_count(mapping->extent.file)) * GOLDEN_RATIO_64;
		wts_pace_every(1024, &steps);
	}
	return hash;
}

static bool is_gone(const struct wts_spaces *spaces, struct mm_struct *mm,
		    const struct wts_mapping *mapping)
{
	struct vm_area_struct *vma = find_vma(mm, mapping->extent.start);
	struct extent now =
		vma && (vma->vm_flags & VM_EXEC) ? extent_of(spaces, vma) : (struct extent){};

	return !same_extent(&now, &mapping->extent);
}

/* Removes the mappings that are gone. */
static int verify(struct wts_spaces *spaces, struct wts_tracked_space *space)
{
	struct wts_mapping *mapping = mapping_of(rb_first(&space->mappings));
	struct mm_struct *mm = space->mm;

	while (mapping) {
		unsigned int visited;
		bool gone = false;

		if (!wts_mm_trylock(mm))
			return -EBUSY;
		for (visited = 0; mapping && visited < BATCH_VMAS / 4; visited++) {
			gone = is_gone(spaces, mm, mapping);
			if (gone)
				break;
			mapping = mapping_of(rb_next(&mapping->node));
		}
		wts_mm_unlock(mm);
		if (gone) {
			mapping = remove_mapping(spaces, space, mapping);
			space->incomplete = space->scan_overtaken = true;
		}
		wts_pace();
	}
	return 0;
}

static bool scan_is_due(const struct wts_tracked_space *space, u64 now_ns)
{
	u64 pause = PAUSE_IDLE;

	/* munmap() shares the lock before it lowers exec_vm, which the next mmap() may restore. */
	if (space->incomplete || space->unfound_pages)
		pause = PAUSE_NEEDED;
	else if (READ_ONCE(space->mm->total_vm) != space->scanned_total_vm)
		pause = PAUSE_RESIZED;
	/* A small space that is known to lack a mapping costs too little to be worth a wait. */
	if (space->incomplete && space->scan_cost_ns <= 4 * BATCH_VMAS * NS_PER_VMA)
		return true;
	return space->scan_cursor || now_ns - space->scanned_ns >= pause * space->scan_cost_ns;
}

/*
 * The signature misses code that was moved or swapped for as much of the same file. The generation
 * misses nothing that has run, but data mappings move it too, so it is followed up at a limited
 * rate, and a taken lock then only puts that off. Both are read first, so a later change shows.
 * A kernel that has no true generation gets the look-up at that rate in any case.
 */
static int verify_if_changed(struct wts_spaces *spaces, struct wts_tracked_space *space, u64 now_ns)
{
	u64 flushes = wts_arch_flushes(space->mm), now = 0;
	u64 generation = wts_mm_writes_or(space->mm, flushes);
	bool is_due = now_ns - space->verified_ns >= space->nr_mappings * PAUSE_PER_MAPPING_NS;
	bool changed = !space->verified;

	smp_rmb(); /* or an old signature could be kept with the counts of a later change */
	if (space->verified || is_due || space->nr_mappings <= MANY_MAPPINGS) {
		if (!space->verified)
			chain_files(space);
		now = signature(space);
		changed |= now != space->signature;
	}
	space->must_confirm = changed && !is_due && space->nr_mappings > MANY_MAPPINGS;
	if (space->must_confirm)
		return 0;
	if (changed ||
	    (is_due && (generation != space->verified_generation || !WTS_ARCH_COUNTS_FLUSHES))) {
		space->verified = true; /* until a mapping is removed */
		if (!verify(spaces, space)) {
			space->verified_generation = generation;
			space->verified_ns = now_ns;
		} else if (changed || !space->verified) {
			space->verified = false;
			return -EBUSY;
		}
	}
	space->unchecked = generation != space->verified_generation ||
			   (!WTS_ARCH_COUNTS_FLUSHES && space->verified_ns != now_ns);
	space->signature = now;
	space->verified_flushes = flushes;
	return 0;
}

static enum wts_maps_verdict refresh(struct wts_spaces *spaces, struct wts_tracked_space *space,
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
	if (unsure &&
	    (wts_arch_flushes(space->mm) != space->verified_flushes || !WTS_ARCH_COUNTS_FLUSHES))
		return WTS_MAPS_SUSPECT;
	if (space->incomplete || space->must_confirm)
		return error ? WTS_MAPS_UNFINISHED : WTS_MAPS_BEHIND;
	return space->unchecked ? WTS_MAPS_UNCHECKED : WTS_MAPS_FRESH;
}

enum wts_maps_verdict wts_maps_refresh(struct wts_spaces *spaces, struct wts_tracked_space *space,
				       const struct wts_maps_query *query)
{
	struct wts_mapping *mapping = mapping_from(space, query->ip);
	struct mm_struct *mm = space->mm;
	unsigned long exec_vm = READ_ONCE(mm->exec_vm);
	u64 flushes = wts_arch_flushes(mm);
	bool known = !query->ip || (mapping && mapping->extent.start <= query->ip);

	wts_assert_worker();
	might_sleep();
	if (wts_maps_stand(space, query->round) &&
	    (known || space->last.verdict > WTS_MAPS_UNCHECKED))
		return space->last.verdict;
	/* The process is gone. The mappings stand if it had unmapped nothing by the time asked
	 * about.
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

static int confirm(struct wts_spaces *spaces, struct wts_tracked_space *space,
		   unsigned long address)
{
	struct wts_mapping *mapping = mapping_from(space, address);
	bool gone;

	if (!mapping || mapping->extent.start > address ||
	    mapping->confirmed == spaces->confirmations)
		return 0;
	if (!wts_mm_trylock(space->mm))
		return -EBUSY;
	gone = is_gone(spaces, space->mm, mapping);
	wts_mm_unlock(space->mm);
	mapping->confirmed = spaces->confirmations;
	if (!gone)
		return 0;
	remove_mapping(spaces, space, mapping);
	space->incomplete = space->scan_overtaken = true;
	return -ESTALE;
}

int wts_maps_confirm(struct wts_spaces *spaces, struct wts_tracked_space *space,
		     const u64 *registers, const u64 *words, size_t count)
{
	unsigned int steps = 0;
	int error = 0;
	size_t i;

	if (!mmget_not_zero(space->mm))
		return -EBUSY;
	spaces->confirmations++;
	for (i = 0; !error && i < WTS_MAX_REGISTERS + count; i++) {
		error = confirm(spaces, space,
				i < WTS_MAX_REGISTERS ? registers[i] :
							words[i - WTS_MAX_REGISTERS]);
		wts_pace_every(1024, &steps);
	}
	mmput_async(space->mm);
	return error;
}
