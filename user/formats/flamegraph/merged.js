// Only in a page that was merged to meet its budget. Its time passes in steps of several ticks. A
// span then says how many ticks a sample had within some steps, but not when, and spans overlap.
"use strict";

{
	const { unpackThread } = Profile;
	const { setRange, show } = Timeline.prototype;

	Profile.unpackThread = thread => ({ ...unpackThread(thread), weight: Float64Array.from(thread.weights) });

	// Exact, since a range starts and ends at the edges of steps.
	Profile.prototype.weigh = function (threads, from, to) {
		const weights = new Float64Array(this.sampleCount);
		for (const { count, start, end, sample, weight } of threads) {
			for (let i = 0; i < count && start[i] < to; i++) {
				const overlap = Math.max(Math.min(end[i], to) - Math.max(start[i], from), 0);
				weights[sample[i]] += Math.round(weight[i] * overlap / (end[i] - start[i]));
			}
		}
		return weights;
	};

	Object.assign(Timeline.prototype, {
		show(shownStates) {
			if (!byId("merged")) {
				const textContent = `Note: ${this.profile.session.merged}.`;
				byId("timeline").before(element("p", { id: "merged", role: "note", textContent }));
			}
			show.call(this, shownStates);
		},

		busiestFirst() {
			const { threads, states, sampleState } = this.profile;
			const sleeping = states.indexOf("sleeping");
			const awake = new Map(threads.map(thread => [thread, thread.weight.reduce((sum, ticks, i) =>
				sum + (sampleState[thread.sample[i]] === sleeping ? 0 : ticks), 0)]));
			return [...threads].sort((a, b) => awake.get(b) - awake.get(a) || a.tid - b.tid);
		},

		// The smallest range of whole steps around this one.
		widen([from, to]) {
			const { grain, phase } = this.profile.session;
			return [Math.max(Math.floor((from + phase) / grain) * grain - phase, 0),
				Math.min(Math.ceil((to + phase) / grain) * grain - phase, this.ticks)];
		},

		setRange(range) {
			setRange.call(this, range && this.widen(range));
		},

		coverage(threads) {
			const { sampleState, states } = this.profile;
			const scale = this.width / this.ticks;
			const columns = states.map(() => new Float64Array(this.width + 2));
			for (const { count, start, end, sample, weight } of threads) {
				for (let i = 0; i < count; i++) {
					const rises = columns[sampleState[sample[i]]];
					const height = weight[i] / (end[i] - start[i]);
					for (const [x, rise] of [[start[i] * scale, height], [end[i] * scale, -height]]) {
						rises[Math.floor(x)] += rise * (1 - x % 1);
						rises[Math.floor(x) + 1] += rise * (x % 1);
					}
				}
			}
			for (const rises of columns) {
				for (let x = 1; x < this.width; x++)
					rises[x] += rises[x - 1];
			}
			return columns;
		},

		// The step under the pointer: the thread's time in each state, and its commonest stack.
		describe(event) {
			const { profile } = this;
			const lane = Math.floor((event.offsetY + this.scroller.scrollTop) / LANE_HEIGHT);
			const thread = event.target.id === "lanes-canvas" && this.lanes[lane];
			const tick = Math.floor(this.tickAt(event.offsetX));
			const [from, to] = this.widen([tick, tick + 1]);
			const weights = thread ? profile.weigh([thread], from, to) : [];
			const byState = new Map();
			let commonest = 0;
			weights.forEach((ticks, sample) => {
				const state = profile.states[profile.sampleState[sample]];
				if (ticks)
					byState.set(state, (byState.get(state) ?? 0) + ticks);
				if (ticks > weights[commonest])
					commonest = sample;
			});
			if (!byState.size) {
				tooltip.hide();
				return;
			}
			const time = ticks => formatSeconds(profile.seconds(ticks));
			const span = thread.sample.findIndex((sample, i) => sample === commonest && thread.end[i] > from);
			const callers = [...profile.labelsOf(commonest)].filter(label => label.kind === Kind.USER).slice(0, 4);
			tooltip.show(event, `${thread.name} (${thread.pid}/${thread.tid})`,
				[`${time(from)} to ${time(to)}, most often in:`, profile.waits[thread.wait[span]],
					callers.map(label => label.name).join(" ← ")],
				[...byState].map(([state, ticks]) => [tooltip.stateCell(state), time(ticks)]));
		},
	});
}
