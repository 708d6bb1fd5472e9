// What a lane was doing at one tick, for its tooltip.
"use strict";

// The thread's own frames come first. Each thread that it waited for follows under its label.
function chainNotes(profile, sample) {
	return profile.hopsOf(sample).map(({ link, labels }) => {
		const last = labels.at(-1);
		const state = link && last?.kind === Kind.NOTE ? last.name : "";
		return [link?.name, callChain(labels, 4), state].filter(Boolean).join(" ");
	});
}

// { heading, notes, rows, sample }, or null if the lane is empty there.
function describeMoment(profile, selection, { threads, group }, tick) {
	const [from, to] = profile.widen([tick, tick + 1]);
	const found = [];
	for (const thread of threads) {
		for (let span = profile.firstSpan(thread, from); span < thread.count && thread.start[span] < to; span++) {
			const ticks = profile.overlap(thread, span, from, to), sample = thread.sample[span];
			if (ticks && (selection.sampleCounts?.[sample] ?? true))
				found.push({ thread, span, ticks, sample, state: profile.sampleState[sample] });
		}
	}
	if (!found.length)
		return null;

	const time = ticks => formatSeconds(profile.seconds(ticks));
	const sum = parts => parts.reduce((total, part) => total + part.ticks, 0);
	const cell = state => tooltip.stateCell(profile.states[state]);
	const [[{ thread, span, sample, state }]] = [...groupBy(found, part => profile.sampleNode[part.sample]).values()]
		.sort((a, b) => sum(b) - sum(a));
	const heading = group ? `${group.name} (${formatCount(threads.length, "thread")})` :
		`${thread.tid ? profile.names[profile.sampleName[sample]] : thread.name} (${thread.pid}/${thread.tid})`;
	const isOneProcess = threads.every(each => each.pid === thread.pid);
	const notes = [profile.waits[thread.wait[span]], ...chainNotes(profile, sample),
		...isOneProcess ? [thread.title && `title: ${thread.title}`, thread.cgroup && `cgroup: ${thread.cgroup}`] : []];

	if (group || profile.session.grain) {
		const amount = parts => to - from > 1 ? time(sum(parts)) : formatCount(sum(parts), "thread");
		const rows = [...groupBy(found, part => part.state)].map(([each, parts]) => [cell(each), amount(parts)]);
		return { heading, notes: [`${time(from)} to ${time(to)}, most often in:`, ...notes], rows, sample };
	}
	// Where the rate was lowered, times are given as loosely as they are known.
	const margin = profile.session.rate ? ` ± ${time(profile.session.longestGap + 2)}` : "";
	const start = thread.start[span], length = thread.end[span] - start;
	return { heading, notes, sample,
		rows: [[cell(state), `from ${time(start)}${margin}`, `for ${time(length)}${margin}`]] };
}
