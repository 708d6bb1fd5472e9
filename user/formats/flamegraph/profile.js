// The profile that flamegraph.c wrote, unpacked into typed arrays.
//
// A sample is a distinct (thread, thread's name, stack, state). A span is a run of ticks that a
// thread spent in one sample. A label is what a box shows: frames of one name and kind share one.
"use strict";

const Kind = { USER: 0, KERNEL: 1, NOTE: 2, THREAD: 3 };

// Fewer threads than this are not worth folding.
const LEAST_CROWD = 8;

class Profile {
	constructor(data) {
		this.session = data.session;
		this.ticks = Math.max(data.session.ticks, 1);
		this.states = data.states;
		this.sleeping = data.states.indexOf("sleeping");
		this.waits = data.waits;
		this.causes = data.causes; // with --blame; see wait_graph.js
		this.change = data.change ? new Change(data.change, data.session.frequency) : null;
		this.names = data.names;
		this.pools = data.pools; // by name
		this.threads = data.threads.map(thread => Profile.unpackThread(thread, data.texts));
		this.unpackNodes(data.nodes);
		this.unpackSamples(data.samples);
		this.makeGroups();
		this.makeLabels(data);
		this.rankThreads();
	}

	// Only a page that was merged to meet its budget has weights. Its time passes in steps of several
	// ticks. A span then says how many ticks a sample had within some steps, and spans overlap.
	static unpackThread({ name, pid, tid, idle, title, cgroup, spans, weights }, texts) {
		const count = spans.length / 4;
		const thread = {
			name, pid, tid, idle, count,
			title: texts[title],
			cgroup: texts[cgroup],
			weight: weights ? Float64Array.from(weights) : null,
			start: new Float64Array(count),
			end: new Float64Array(count),
			sample: new Int32Array(count),
			wait: new Int32Array(count),
		};
		for (let i = 0, tick = 0; i < count; i++) {
			thread.start[i] = tick += spans[4 * i];
			thread.end[i] = tick += spans[4 * i + 1];
			thread.sample[i] = spans[4 * i + 2];
			thread.wait[i] = spans[4 * i + 3];
		}
		return thread;
	}

	// The call tree. A node comes after its parent, and is stored with its distance from it.
	unpackNodes(nodes) {
		const count = nodes.length / 2;
		this.nodeParent = new Int32Array(count);
		this.nodeFrame = new Int32Array(count);
		for (let i = 0; i < count; i++) {
			const distance = nodes[2 * i];
			this.nodeParent[i] = distance ? i - distance : -1;
			this.nodeFrame[i] = nodes[2 * i + 1];
		}
	}

	unpackSamples(samples) {
		this.sampleCount = samples.length / 4;
		const column = at => new Int32Array(this.sampleCount).map((_, i) => samples[4 * i + at]);
		this.sampleThread = column(0);
		this.sampleName = column(1);
		this.sampleNode = column(2); // -1 for an empty stack
		this.sampleState = column(3);
		this.occurringStates = [...new Set(this.sampleState)].sort((a, b) => a - b);
	}

	// A group is a pool or a process, which the timeline can show as one lane.
	makeGroups() {
		const known = new Map();
		const group = (key, name) => known.get(key) ?? known.set(key, { id: known.size, name }).get(key);
		const leaders = new Map(this.threads.filter(({ pid, tid }) => pid === tid).map(each => [each.pid, each]));
		for (const thread of this.threads) {
			const { pid, title, sample, count } = thread;
			const pool = this.pools[this.sampleName[sample[count - 1]]];
			thread.nameIds = [...new Set(sample.map(each => this.sampleName[each]))];
			thread.groups = {
				pool: group(pool, pool),
				process: group(pid, `${pid} ${title || (leaders.get(pid) ?? thread).name}`),
			};
		}
		this.groups = [...known.values()];
		const isHost = this.threads.some(thread => thread.pid !== this.threads[0].pid);
		this.groupings = ["pool", "name", ...isHost ? ["process"] : [], "each", "none"];
	}

	// A thread that is stuck in another state than sleep, or behind another thread, is not idle.
	rankThreads() {
		const { threads, sampleState, sleeping } = this;
		const blamed = this.nodesUnder(this.labels.map(label => label.kind === Kind.THREAD));
		for (const thread of threads) {
			const ticks = span => this.overlap(thread, span, 0, Infinity);
			thread.awake = thread.sample.reduce((sum, sample, span) =>
				sum + (sampleState[sample] === sleeping ? 0 : ticks(span)), 0);
			// The sample in which it spent its time, if it never woke.
			thread.resting = thread.idle ? thread.sample[thread.sample.reduce((longest, _, span) =>
				ticks(span) > ticks(longest) ? span : longest, 0)] : null;
			thread.idle = sampleState[thread.resting] === sleeping && !blamed[this.sampleNode[thread.resting]];
		}
		this.busiestFirst = [...threads].sort((a, b) => b.awake - a.awake || a.idle - b.idle || a.tid - b.tid);
	}

	// Labels are numbered in alphabetical order, so that sorting stacks compares only integers.
	makeLabels({ frames, paths, names, pools }) {
		const known = new Map();
		const label = (name, kind, module = "", source = "", inlined = false) => {
			const key = `${kind}${name}`;
			let found = known.get(key);
			if (!found)
				known.set(key, found = { name, kind, module, source, inlined });
			// A detail is shown only if it holds for every frame under the label.
			if (found.module !== module)
				found.module = "";
			if (found.source !== source)
				found.source = "";
			found.inlined &&= inlined;
			return found;
		};
		const ofFrames = frames.map(([name, kind, module, source, inlined]) =>
			label(name, kind, paths[module], paths[source], inlined === 1));
		const ofNames = names.map(name => label(name, Kind.THREAD));
		const ofPools = pools.map(pool => label(pool, Kind.THREAD));
		const ofProcesses = this.threads.map(({ groups, cgroup }) => label(groups.process.name, Kind.THREAD, cgroup));
		const ofSamples = Array.from(this.sampleThread, (thread, i) => {
			const { pid, tid } = this.threads[thread];
			return label(`${names[this.sampleName[i]]}-${pid}/${tid}`, Kind.THREAD);
		});

		this.labels = [...known.values()].sort((a, b) => a.name < b.name ? -1 : a.name > b.name ? 1 : 0);
		this.labels.forEach((each, id) => { each.id = id; });
		this.frameIsInterpreter = Uint8Array.from(frames, frame => frame[5]);
		this.showsInterpreter = true;
		this.frameLabel = Int32Array.from(ofFrames, each => each.id);
		this.threadLabels = {
			pool: this.sampleName.map(name => ofPools[name].id),
			name: this.sampleName.map(name => ofNames[name].id),
			process: this.sampleThread.map(thread => ofProcesses[thread].id),
			each: Int32Array.from(ofSamples, each => each.id),
			none: null,
		};
	}

	seconds(ticks) {
		return ticks / this.session.frequency;
	}

	// Milliseconds since 1970 at a tick, shifted so that they read as the viewer's time if `local`.
	wallClock(tick, local) {
		const ms = this.session.start + 1000 * this.seconds(tick);
		return local ? ms - 60000 * new Date(ms).getTimezoneOffset() : ms;
	}

	clock(tick, local) {
		return formatDate(this.wallClock(tick, local), this.session.frequency > 100 ? 3 : 2).split(" ")[1];
	}

	zoneName(local) {
		const ahead = this.wallClock(0, local) - this.session.start;
		return local ? `UTC${ahead < 0 ? "−" : "+"}${formatDate(Math.abs(ahead), 0).slice(11, 16)}` : "UTC";
	}

	// A renamed thread has several.
	namesOf(thread) {
		return thread.tid ? thread.nameIds.map(name => this.names[name]).join(" → ") : thread.name;
	}

	threadName(thread) {
		return `${thread.name}-${thread.pid}/${thread.tid}`;
	}

	// The smallest range of whole steps around this one.
	widen([from, to]) {
		const { grain = 1, phase = 0 } = this.session;
		return [Math.max(Math.floor((from + phase) / grain) * grain - phase, 0),
			Math.min(Math.ceil((to + phase) / grain) * grain - phase, this.ticks)];
	}

	// No span of the thread before this one reaches past `tick`.
	firstSpan(thread, tick) {
		return thread.weight ? 0 : firstIndex(0, thread.count, i => thread.end[i] > tick);
	}

	// A span's ticks within [from, to). With weights this is exact for a range of whole steps.
	overlap({ start, end, weight }, span, from, to) {
		const ticks = Math.max(Math.min(end[span], to) - Math.max(start[span], from), 0);
		return weight ? Math.round(weight[span] * ticks / (end[span] - start[span])) : ticks;
	}

	// Ticks per sample, for these threads within [from, to).
	weigh(threads, from, to) {
		const weights = new Float64Array(this.sampleCount);
		for (const thread of threads) {
			for (let i = this.firstSpan(thread, from); i < thread.count && thread.start[i] < to; i++)
				weights[thread.sample[i]] += this.overlap(thread, i, from, to);
		}
		return weights;
	}

	isShown(node) {
		return this.showsInterpreter || !this.frameIsInterpreter[this.nodeFrame[node]];
	}

	// From a flag per label, a flag per node: whether it or any of its callers has a flagged label.
	nodesUnder(flags) {
		const { nodeParent, nodeFrame, frameLabel } = this;
		const under = new Uint8Array(nodeParent.length);
		for (let i = 0; i < under.length; i++)
			under[i] = (flags[frameLabel[nodeFrame[i]]] && this.isShown(i)) || (nodeParent[i] >= 0 && under[nodeParent[i]]);
		return under;
	}

	// The labels of a sample's frames, outermost first.
	labelsOf(sample) {
		const labels = [];
		for (let node = this.sampleNode[sample]; node >= 0; node = this.nodeParent[node]) {
			if (this.isShown(node))
				labels.push(this.labels[this.frameLabel[this.nodeFrame[node]]]);
		}
		return labels.reverse();
	}

	// The same cut into { link, labels } for each thread of a --blame chain. The first has no link.
	hopsOf(sample) {
		const hops = [{ link: null, labels: [] }];
		for (const label of this.labelsOf(sample)) {
			if (label.kind === Kind.THREAD)
				hops.push({ link: label, labels: [] });
			else
				hops.at(-1).labels.push(label);
		}
		return hops;
	}
}
