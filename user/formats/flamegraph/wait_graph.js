// The wait-for graph: who waited for whom, as far as each root cause. flamegraph_causes.c wrote the
// chain and the cause of every sample. The graph is a tree for each root cause, so no edges cross,
// and a thread appears once for each way in which it leads to a root.
"use strict";

// enum cause_group
const CauseGroup = { EXPLAINED: 0, UNATTRIBUTED: 1, IDLE: 2, ASLEEP: 3 };

// The longest chains are drawn, down to this share of the time that is explained.
const LEAST_CHAIN_SHARE = 0.002;
const MOST_EDGES = 60;

class WaitGraph {
	// `weights` has ticks per sample.
	constructor(profile, weights) {
		const { list, ofSample } = profile.causes;
		this.profile = profile;
		this.causes = list.map(([title, group, isThread], id) => ({ id, title, group, isThread, ticks: 0, samples: [] }));
		this.totals = Object.values(CauseGroup).map(() => 0);
		this.nodes = new Map(); // each but a root has one edge, to its `target`
		this.edgeCount = 0;
		this.undrawn = 0;

		const routes = new Map();
		weights.forEach((ticks, sample) => {
			if (!ticks || ofSample[sample] < 0)
				return;
			const path = profile.causes.paths[ofSample[sample]], cause = this.causes[path[0]];
			const waiter = this.waiterOf(sample), key = `${ofSample[sample]} ${waiter}`;
			const route = routes.get(key) ?? routes.set(key, { path, cause, waiter, ticks: 0, samples: [] }).get(key);
			for (const sum of [route, cause]) {
				sum.ticks += ticks;
				sum.samples.push(sample);
			}
			this.totals[cause.group] += ticks;
		});
		for (const route of [...routes.values()].sort((a, b) => b.ticks - a.ticks)) {
			if (route.cause.group === CauseGroup.EXPLAINED)
				this.add(route);
		}
		this.columns = Math.max(0, ...[...this.nodes.values()].map(node => node.column + 1));
		this.rows = this.arrange(groupBy(this.nodes.values(), node => node.target), null, 0);
	}

	waiterOf(sample) {
		const { session, threads, names, pools, sampleName, sampleThread } = this.profile;
		const { pid, tid } = threads[sampleThread[sample]];
		return session.perThread ? `${names[sampleName[sample]]}-${pid}/${tid}` : pools[sampleName[sample]];
	}

	// From the root to the waiter. Each step has the link from it to the step before.
	stepsOf({ path, cause, waiter }) {
		const { links, names } = this.profile.causes;
		const steps = [{ name: waiter, link: "" }];
		for (let i = 1; i < path.length; i += 3) {
			steps[0].link = links[path[i]];
			steps.unshift({ name: names[path[i + 1]], outside: path[i + 2] === 1, link: "" });
		}
		if (!cause.isThread)
			steps.unshift({ name: cause.title, isResource: true, link: "" });
		let key = `${cause.id}`;
		return steps.map((step, column) => ({ ...step, column, key: column ? key += `/${step.link}:${step.name}` : key }));
	}

	add(route) {
		const steps = this.stepsOf(route);
		const added = steps.filter(step => step.column && !this.nodes.has(step.key)).length;
		const isSlight = route.ticks < LEAST_CHAIN_SHARE * this.totals[CauseGroup.EXPLAINED];
		if (this.edgeCount && added && (isSlight || this.edgeCount + added > MOST_EDGES)) {
			this.undrawn += route.ticks;
			return;
		}
		this.edgeCount += added;
		let target = null;
		for (const step of steps) {
			if (!this.nodes.has(step.key))
				this.nodes.set(step.key, { ...step, target, ticks: 0, routes: [] });
			target = this.nodes.get(step.key);
			target.ticks += route.ticks;
			target.routes.push(route);
		}
	}

	// Gives rows to all that wait for `target`, the longest first and level with it. Returns the next free row.
	arrange(byTarget, target, row) {
		for (const node of (byTarget.get(target) ?? []).sort((a, b) => b.ticks - a.ticks)) {
			node.row = row;
			row = Math.max(this.arrange(byTarget, node, row), row + 1);
		}
		return row;
	}
}
