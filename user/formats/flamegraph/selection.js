// Which threads count. The filter lists some, folding takes the idle ones off that list, and of
// those that are left the ticked ones are shown. The graph and the timeline both go by this.
"use strict";

class Selection {
	constructor(profile, view) {
		this.profile = profile;
		this.view = view;
		const found = this.applyFilter(view.filter.trim());
		// With nothing else to show, idle threads drown nothing.
		const folds = view.foldIdle && found.some(thread => !thread.idle);
		this.folded = folds ? found.filter(thread => thread.idle) : [];
		this.listed = folds ? found.filter(thread => !thread.idle) : found;
		this.shown = this.ticked(this.listed);
		this.rows = this.makeRows();
	}

	// Like --thread, a name selects only the time that a thread spent under it. `sampleCounts` has
	// a flag per sample for that, or is null if all count.
	applyFilter(query) {
		const { busiestFirst: threads, names, pools, sampleName } = this.profile;
		this.sampleCounts = null;
		if (!query)
			return threads;
		const byIds = threads.filter(({ pid, tid, nameIds }) => query === String(tid) ||
			query === `${pid}/${tid}` || nameIds.some(name => query === `${names[name]}-${pid}/${tid}`));
		if (byIds.length)
			return byIds;
		const named = pools.includes(query) && !names.includes(query) ?
			pools.map(pool => pool === query) : findNames(query, names).flags;
		if (named.some(Boolean)) {
			this.sampleCounts = Uint8Array.from(sampleName, name => named[name]);
			return threads.filter(thread => thread.nameIds.some(name => named[name]));
		}
		const { flags } = findNames(query, threads.flatMap(thread => [thread.title, thread.cgroup]));
		return threads.filter((_, i) => flags[2 * i] || flags[2 * i + 1]);
	}

	ticked(threads) {
		return threads.filter(thread => !this.view.hidden.has(thread));
	}

	// The timeline's lanes: { threads, group } for a pool or a process, or one thread alone.
	makeRows() {
		const { grouping, opened } = this.view;
		const lane = (thread, nested) => ({ threads: [thread], group: null, nested });
		const least = grouping === "process" ? 1 : LEAST_CROWD;
		return [...groupBy(this.listed, thread => thread.groups[grouping] ?? thread)].flatMap(([group, threads]) => {
			if (threads.length < least)
				return threads.map(thread => lane(thread, false));
			return [{ threads, group }, ...opened.has(group) ? threads.map(thread => lane(thread, true)) : []];
		}).map((row, index) => ({ ...row, index }));
	}

	// Ticks per sample, of the shown threads within the range.
	weigh() {
		const [from, to] = this.view.range ?? [0, Infinity];
		const weights = this.profile.weigh(this.shown, from, to);
		return this.sampleCounts ? weights.map((ticks, i) => ticks * this.sampleCounts[i]) : weights;
	}

	// Ticks or clears these threads, and leaves the rest as they are.
	tick(threads, wanted) {
		this.view.set({ hidden: View.toggled(this.view.hidden, threads, !wanted) });
	}

	// Shows only these of the listed threads, or all of them again if these already stand alone.
	isolate(threads) {
		const alone = this.shown.length === threads.length && this.ticked(threads).length === threads.length;
		this.view.set({ hidden: View.toggled(View.toggled(this.view.hidden, this.listed, !alone), threads, false) });
	}
}
