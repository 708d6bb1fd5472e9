// The profile that flamegraph.c wrote, unpacked into typed arrays.
//
// A sample is a distinct (thread, thread's name, stack, state). A span is a run of ticks that a
// thread spent in one sample. A label is what a box shows: frames of one name and kind share one.
"use strict";

const Kind = { USER: 0, KERNEL: 1, NOTE: 2, THREAD: 3 };

class Profile {
	constructor(data) {
		this.session = data.session;
		this.states = data.states;
		this.waits = data.waits;
		this.threads = data.threads.map(thread => Profile.unpackThread(thread));
		this.unpackNodes(data.nodes);
		this.unpackSamples(data.samples);
		this.makeLabels(data);
	}

	static unpackThread({ name, pid, tid, spans }) {
		const count = spans.length / 4;
		const thread = {
			name, pid, tid, count,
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
		this.nodeDepth = new Int32Array(count);
		for (let i = 0; i < count; i++) {
			const distance = nodes[2 * i];
			this.nodeParent[i] = distance ? i - distance : -1;
			this.nodeDepth[i] = distance ? this.nodeDepth[i - distance] + 1 : 1;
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
		this.occurringStates = [...new Set(this.sampleState)].sort();
	}

	// Labels are numbered in alphabetical order, so that sorting stacks compares only integers.
	makeLabels({ frames, paths, names }) {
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
		const ofSamples = Array.from(this.sampleThread, (thread, i) => {
			const { pid, tid } = this.threads[thread];
			return label(`${names[this.sampleName[i]]}-${pid}/${tid}`, Kind.THREAD);
		});

		this.labels = [...known.values()].sort((a, b) => a.name < b.name ? -1 : a.name > b.name ? 1 : 0);
		this.labels.forEach((each, id) => { each.id = id; });
		this.frameLabel = Int32Array.from(ofFrames, each => each.id);
		this.threadLabels = {
			name: this.sampleName.map(name => ofNames[name].id),
			each: Int32Array.from(ofSamples, each => each.id),
			none: null,
		};
	}

	seconds(ticks) {
		return ticks / this.session.frequency;
	}

	// The index of the thread's first span that ends after `tick`.
	spanAfter(thread, tick) {
		return firstIndex(0, thread.count, i => thread.end[i] > tick);
	}

	// Ticks per sample, for these threads within [from, to).
	weigh(threads, from, to) {
		const weights = new Float64Array(this.sampleCount);
		for (const thread of threads) {
			for (let i = this.spanAfter(thread, from); i < thread.count && thread.start[i] < to; i++)
				weights[thread.sample[i]] += Math.min(thread.end[i], to) - Math.max(thread.start[i], from);
		}
		return weights;
	}

	// From a flag per label, a flag per node: whether it or any of its callers has a flagged label.
	nodesUnder(flags) {
		const { nodeParent, nodeFrame, frameLabel } = this;
		const under = new Uint8Array(nodeParent.length);
		for (let i = 0; i < under.length; i++)
			under[i] = flags[frameLabel[nodeFrame[i]]] || (nodeParent[i] >= 0 && under[nodeParent[i]]);
		return under;
	}

	// The labels of a sample's frames, innermost first.
	*labelsOf(sample) {
		for (let node = this.sampleNode[sample]; node >= 0; node = this.nodeParent[node])
			yield this.labels[this.frameLabel[this.nodeFrame[node]]];
	}
}
