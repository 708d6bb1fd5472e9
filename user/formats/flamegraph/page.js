// Ties the switches, the timeline and the graph together.
"use strict";

// What a change makes stale. Each level includes those after it.
const Stale = { WEIGHTS: 3, MATCHES: 2, LAYOUT: 1, NOTHING: 0 };

class Page {
	constructor(profile) {
		this.profile = profile;
		this.sorted = new Map();
		this.shownStates = profile.states.map(() => true);
		this.matches = null;
		this.stale = Stale.NOTHING;
		this.graph = new Graph(profile, () => this.invalidate(Stale.LAYOUT));
		this.timeline = new Timeline(profile, () => this.invalidate(Stale.WEIGHTS));

		this.describeSession();
		this.makeStateSwitches();
		this.listen();
		byId("grouping").value = profile.session.perThread ? "each" : "name";
		this.timeline.show(this.shownStates);
		this.stale = Stale.WEIGHTS;
		this.refresh();
	}

	describeSession() {
		const { title, host, filter, start, ticks, frequency, labels } = this.profile.session;
		document.title = `${title} · wtsample`;
		byId("title").textContent = byId("title").title = title;
		byId("facts").textContent = byId("facts").title = [
			`${formatSeconds(this.profile.seconds(ticks))} of wall-clock time at ${frequency} Hz`,
			filter,
			host,
			`${new Date(start).toISOString().slice(0, 19).replace("T", " ")} UTC`,
			...labels.map(([key, value]) => `${key}=${value}`),
		].filter(Boolean).join("  ·  ");
	}

	// One switch for each state that occurs.
	makeStateSwitches() {
		this.stateShares = new Map();
		for (const state of this.profile.occurringStates) {
			const name = this.profile.states[state];
			const box = element("input", { type: "checkbox", checked: true, id: `state-${name}` });
			box.addEventListener("change", () => {
				this.shownStates[state] = box.checked;
				this.timeline.show(this.shownStates);
				this.invalidate(Stale.WEIGHTS);
			});
			this.stateShares.set(state, element("small", {}));
			byId("states").append(tinted(
				element("label", { className: "switch" }, box, name, this.stateShares.get(state)), name));
		}
	}

	listen() {
		for (const id of ["grouping", "inverted"]) {
			byId(id).addEventListener("change", () => {
				this.clearZoom();
				this.invalidate(Stale.WEIGHTS);
			});
		}
		byId("search").addEventListener("input", () => this.search());
		byId("clear-zoom").addEventListener("click", () => this.clearZoom());
		byId("clear-range").addEventListener("click", () => this.timeline.setRange(null));
		document.addEventListener("keydown", event => this.pressKey(event));

		const redraw = () => {
			this.timeline.show(this.shownStates);
			this.invalidate(Stale.LAYOUT);
		};
		window.addEventListener("resize", redraw);
		window.matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
	}

	pressKey(event) {
		const command = event.ctrlKey || event.metaKey;
		const typing = event.target.type === "search";
		if (command ? event.key === "f" : event.key === "/" && !typing) {
			event.preventDefault();
			byId("search").select();
			byId("search").focus();
		} else if (typing || command || event.altKey) {
			return;
		} else if (event.key.toLowerCase() === "i") {
			byId("inverted").click();
		} else if (event.key === "Escape" && this.graph.zoom.length) {
			this.clearZoom();
		} else if (event.key === "Escape") {
			this.timeline.setRange(null);
		}
	}

	clearZoom() {
		this.graph.zoom = [];
		this.graph.scroller.scrollTop = 0;
		this.invalidate(Stale.LAYOUT);
	}

	search() {
		const query = byId("search").value.trim();
		const matches = makeMatcher(query);
		this.matches = query ? Uint8Array.from(this.profile.labels, label => matches(label.name)) : null;
		this.invalidate(Stale.MATCHES);
	}

	// However many events arrive, the work is done once per frame.
	invalidate(level) {
		if (this.stale === Stale.NOTHING)
			requestAnimationFrame(() => this.refresh());
		this.stale = Math.max(this.stale, level);
	}

	currentStacks() {
		const grouping = byId("grouping").value;
		const inverted = byId("inverted").checked;
		const key = `${grouping} ${inverted}`;
		if (!this.sorted.has(key))
			this.sorted.set(key, new Stacks(this.profile, grouping, inverted));
		return this.sorted.get(key);
	}

	refresh() {
		const stale = this.stale;
		const stacks = this.currentStacks();
		this.stale = Stale.NOTHING;
		if (stale >= Stale.WEIGHTS) {
			const [from, to] = this.timeline.range ?? [0, Infinity];
			const weights = this.profile.weigh(this.timeline.shownThreads(), from, to);
			stacks.setWeights(weights, this.shownStates);
			this.showStateShares(weights);
		}
		if (stale >= Stale.MATCHES && this.matches)
			stacks.setMatches(this.matches);
		this.graph.show(stacks, this.matches);
		this.showStatus(stacks);
	}

	// A state's share does not depend on which states are switched on.
	showStateShares(weights) {
		const { states, sampleState } = this.profile;
		const ticks = new Float64Array(states.length);
		for (let sample = 0; sample < weights.length; sample++)
			ticks[sampleState[sample]] += weights[sample];
		const total = ticks.reduce((a, b) => a + b);
		for (const [state, share] of this.stateShares)
			share.textContent = formatPercent(ticks[state], total);
	}

	showStatus(stacks) {
		const { graph, timeline: { range } } = this;
		const time = ticks => formatSeconds(this.profile.seconds(ticks));
		const total = stacks.ticks(graph.root);
		const matched = stacks.ticks(graph.root, stacks.matchSums);
		byId("total").textContent = `${time(total)} of thread time in ${formatCount(total, "sample")}`;
		byId("matched").textContent = this.matches ? `${time(matched)} match (${formatPercent(matched, total)})` : "";
		byId("clear-range").hidden = !range;
		byId("clear-range").textContent = range ? `${time(range[0])} to ${time(range[1])}` : "";
		byId("clear-zoom").hidden = !graph.zoom.length;
		byId("clear-zoom").textContent = `zoom: ${graph.nameOf(graph.focus)}`;
	}
}

const page = new Page(new Profile(JSON.parse(byId("profile").textContent)));
