// All samples, sorted by their path of labels.
//
// No tree is built. In sorted order every box of the graph is a range of samples, found by binary
// search, and its time is a difference of running sums. A filter only redoes the sums, and
// drawing costs what is visible, however many stacks there are.
"use strict";

// Sorts after every label, which puts a frame's own time to the right of its callees.
const PATH_END = 0x7fffffff;

class Stacks {
	constructor(profile, grouping, inverted) {
		this.profile = profile;
		this.count = profile.sampleCount;
		this.inverted = inverted;
		this.threadLabels = profile.threadLabels[grouping];
		this.makePaths(this.threadLabels, inverted);
		this.sort();
		this.states = Uint8Array.from(this.order, sample => profile.sampleState[sample]);
		this.sums = new Float64Array(this.count + 1);
		this.stateSums = profile.states.map(() => new Float64Array(this.count + 1));
		this.matchSums = new Float64Array(this.count + 1);
	}

	makePaths(threadLabels, inverted) {
		const { profile } = this, { sampleNode, nodeParent, nodeFrame, frameLabel } = profile;
		const nodeDepth = new Int32Array(nodeParent.length);
		for (let i = 0; i < nodeDepth.length; i++)
			nodeDepth[i] = (nodeParent[i] < 0 ? 0 : nodeDepth[nodeParent[i]]) + Number(profile.isShown(i));
		const offsets = new Uint32Array(this.count + 1);
		for (let i = 0; i < this.count; i++)
			offsets[i + 1] = offsets[i] + (nodeDepth[sampleNode[i]] ?? 0) + (threadLabels ? 2 : 1);

		const paths = new Int32Array(offsets[this.count]);
		const step = inverted ? 1 : -1;
		for (let i = 0; i < this.count; i++) {
			const end = offsets[i + 1] - 1;
			let at = inverted ? offsets[i] : end - 1;
			for (let node = sampleNode[i]; node >= 0; node = nodeParent[node]) {
				if (profile.isShown(node)) {
					paths[at] = frameLabel[nodeFrame[node]];
					at += step;
				}
			}
			if (threadLabels)
				paths[at] = threadLabels[i];
			paths[end] = PATH_END;
		}
		this.offsets = offsets;
		this.paths = paths;
	}

	sort() {
		const { offsets, paths } = this;
		this.order = Array.from({ length: this.count }, (_, i) => i).sort((a, b) => {
			let i = offsets[a], j = offsets[b];
			while (paths[i] === paths[j] && paths[i] !== PATH_END) {
				i++;
				j++;
			}
			return paths[i] - paths[j];
		});
	}

	// `weights` holds ticks per sample; `hiddenStates` is a Set.
	setWeights(weights, hiddenStates) {
		const shownStates = this.profile.states.map((_, state) => !hiddenStates.has(state));
		const { order, states, sums, stateSums, count } = this;
		for (let i = 0; i < count; i++)
			sums[i + 1] = sums[i] + (shownStates[states[i]] ? weights[order[i]] : 0);
		for (const state of this.profile.occurringStates) {
			const own = stateSums[state];
			for (let i = 0, sum = 0; i < count; i++)
				own[i + 1] = sum += (states[i] === state) * (sums[i + 1] - sums[i]);
		}
	}

	// `matches` holds a flag per label. A sample counts once, however many of its frames match.
	setMatches(matches) {
		const { profile, order, threadLabels, sums, matchSums } = this;
		if (matches !== this.matches) {
			const under = profile.nodesUnder(matches);
			this.matches = matches;
			this.matched = new Uint8Array(this.count);
			for (let i = 0; i < this.count; i++) {
				const node = profile.sampleNode[i];
				this.matched[i] = (node >= 0 && under[node]) || (threadLabels && matches[threadLabels[i]]);
			}
		}
		for (let i = 0; i < this.count; i++)
			matchSums[i + 1] = matchSums[i] + this.matched[order[i]] * (sums[i + 1] - sums[i]);
	}

	ticks({ low, high }, sums = this.sums) {
		return sums[high] - sums[low];
	}

	labelAt(index, depth) {
		return this.paths[this.offsets[this.order[index]] + depth];
	}

	depthAt(index) {
		return this.offsets[this.order[index] + 1] - this.offsets[this.order[index]] - 1;
	}

	// The part of `range`, whose paths agree before `depth`, that goes on with a label in [first, last].
	narrow({ low, high }, depth, first, last = first) {
		low = firstIndex(low, high, i => this.labelAt(i, depth) >= first);
		return { low, high: firstIndex(low, high, i => this.labelAt(i, depth) > last) };
	}

	// The index of the sample that covers this position in the running sum.
	indexAt({ low, high }, position) {
		return Math.min(firstIndex(low, high, i => this.sums[i + 1] > position), high - 1);
	}

	// One sample to stand for those between two positions: a match if there is any, else the middle one.
	pick(range, from, to, wantMatch) {
		const { matchSums } = this;
		const low = this.indexAt(range, from), high = this.indexAt(range, to) + 1;
		if (wantMatch && matchSums[high] > matchSums[low])
			return firstIndex(low, high, i => matchSums[i + 1] > matchSums[low]);
		return this.indexAt(range, (from + to) / 2);
	}

	// The callees of `range` with at least `least` ticks, as { low, high, label }. Each run of
	// smaller ones between them comes as one range with a null label.
	children(range, depth, least) {
		const { sums } = this;
		const callees = { low: range.low, high: this.narrow(range, depth, PATH_END).low };
		const found = [];
		let done = callees.low;
		const skipTo = index => {
			if (sums[index] > sums[done])
				found.push({ low: done, high: index, label: null });
		};
		for (let position = sums[done]; position < sums[callees.high];) {
			const label = this.labelAt(this.indexAt(callees, position), depth);
			const { low, high } = this.narrow(callees, depth, label);
			if (sums[high] - sums[low] >= least) {
				skipTo(low);
				found.push({ low, high, label });
				position = sums[done = high];
			} else {
				position = Math.max(sums[high], position + least);
			}
		}
		skipTo(callees.high);
		return found;
	}
}
