// Ties the view's settings to the controls, the timeline and the graph.
"use strict";

// The work of drawing, and the settings that each part of it depends on.
const SELECTION_SETTINGS = ["filter", "hidden", "opened", "foldIdle", "grouping"];
const DEPENDS_ON = {
	selection: SELECTION_SETTINGS,
	timeline: [...SELECTION_SETTINGS, "hiddenStates", "window", "localTime", "size"],
	weights: [...SELECTION_SETTINGS, "hiddenStates", "inverted", "interpreter", "range", "widths"],
	search: ["search"],
	causes: [...SELECTION_SETTINGS, "hiddenStates", "range", "causes"],
};

// The controls that hold one setting each, by id. Those that reshape the graph end its zoom.
const CONTROLS = {
	"grouping": { setting: "grouping", reshapes: true },
	"inverted": { setting: "inverted", reshapes: true },
	"interpreter": { setting: "interpreter", reshapes: true },
	"widths": { setting: "widths" },
	"foldIdle": { setting: "foldIdle" },
	"causes": { setting: "causes" },
	"search": { setting: "search" },
	"thread-filter": { setting: "filter" },
};

class Page {
	constructor(profile) {
		this.profile = profile;
		this.sorted = new Map();
		this.view = new View(profile, settings => this.invalidate(settings));
		this.graph = new Graph(profile, this.view);
		this.pointer = new Pointer(profile, this.view, this.graph);
		this.timeline = new Timeline(profile, this.view);
		this.idleList = new IdleList(profile, this.view);
		this.causesPanel = new CausesPanel(profile, this.view);

		this.describeSession();
		this.makeControls();
		profile.change?.adaptPage();
		this.listen();
		this.changed = new Set(Object.keys(this.view.settings));
		this.refresh();
	}

	describeSession() {
		const { title, host, filter, start, ticks, frequency, labels, rate, merged, ours } = this.profile.session;
		document.title = `${title} · wtsample`;
		byId("title").textContent = byId("title").title = title;
		byId("facts").textContent = byId("facts").title = [
			`${formatSeconds(this.profile.seconds(ticks))} of wall-clock time at ${frequency} Hz`,
			filter,
			host,
			`${formatDate(start, 0)} UTC`,
			...labels.map(([key, value]) => `${key}=${value}`),
			ours,
		].filter(Boolean).join("  ·  ");
		Object.assign(byId("rate"), { hidden: !rate, textContent: `${rate ?? ""}.` });
		Object.assign(byId("merged"), { hidden: !merged, textContent: `Note: ${merged ?? ""}.` });
	}

	// One switch for each state that occurs, and no control that would change nothing.
	makeControls() {
		const { profile, view } = this;
		this.stateSwitches = new Map();
		for (const state of profile.occurringStates) {
			const name = profile.states[state];
			const box = element("input", { type: "checkbox", id: `state-${name}`, autocomplete: "off" });
			const share = element("small", {});
			box.addEventListener("change", () =>
				view.set({ hiddenStates: View.toggled(view.hiddenStates, [state], !box.checked) }));
			this.stateSwitches.set(state, { box, share });
			byId("states").append(tinted(element("label", { className: "switch" }, box, name, share), name));
		}
		for (const option of [...byId("grouping").options].filter(each => !profile.groupings.includes(each.value)))
			option.remove();
		byId("interpreter-switch").hidden = !profile.frameIsInterpreter.includes(1);
		byId("fold-switch").hidden = !profile.threads.some(thread => thread.idle);
	}

	listen() {
		const { view } = this;
		for (const [id, { setting, reshapes }] of Object.entries(CONTROLS)) {
			const control = byId(id), isText = control.type === "search";
			control.addEventListener(isText ? "input" : "change", () => view.set({
				[setting]: control.type === "checkbox" ? control.checked : control.value,
				...reshapes && { zoom: [] },
			}, isText ? id : null));
		}
		byId("clear-zoom").addEventListener("click", () => this.clear({ zoom: [] }));
		byId("clear-range").addEventListener("click", () => this.clear({ range: null }));
		byId("copy-name").addEventListener("click", () => this.copy("name"));
		byId("copy-stack").addEventListener("click", () => this.copy("stack"));
		byId("show-keys").addEventListener("click", event => {
			event.target.ariaExpanded = String(byId("keys").hidden);
			byId("keys").hidden = !byId("keys").hidden;
		});
		document.addEventListener("keydown", event => this.pressKey(event));

		// The graph's size also changes with what stands above it.
		const { scroller } = this.graph;
		new ResizeObserver(() => {
			if (this.drawnSize !== `${scroller.clientWidth} ${scroller.clientHeight}`)
				this.invalidate(["size"]);
		}).observe(scroller);
		window.addEventListener("resize", () => this.invalidate(["size"]));
		window.matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.invalidate(["size"]));
		// On the way back to a page, a browser may put old values into its controls.
		window.addEventListener("pageshow", () => this.showControls());
	}

	// The button is about to vanish, and would take the keyboard's place in the page with it.
	clear(changes) {
		this.view.set(changes);
		this.graph.scroller.focus({ preventScroll: true });
	}

	pressKey(event) {
		const command = event.ctrlKey || event.metaKey;
		const typing = event.target.type === "search";
		const key = event.key.toLowerCase();
		if (command ? key === "f" : key === "/" && !typing) {
			event.preventDefault();
			byId("search").select();
			byId("search").focus();
		} else if (typing || event.altKey) {
			return;
		} else if (key === "c" && (!command || window.getSelection().isCollapsed)) {
			if (this.copy("name"))
				event.preventDefault();
		} else if (command) {
			return;
		} else if (key === "s") {
			this.copy("stack");
		} else if (key === "i" || key === "?") {
			byId(key === "i" ? "inverted" : "show-keys").click();
		} else if (key === "escape") {
			this.view.set(this.view.zoom.length ? { zoom: [] } : { range: null });
		}
	}

	// Of the lane or the box that is pointed at, or else of the zoomed frame. A stack has a frame a
	// line, innermost first. Returns whether there was anything to copy.
	copy(what) {
		const { graph, profile, timeline: { moment } } = this;
		const box = this.pointer.box ?? graph.focus;
		if (!moment && box.label === null)
			return false;
		const labels = moment ? profile.labelsOf(moment.sample) : Graph.pathTo(box).map(each => profile.labels[each.label]);
		if (moment || !this.view.inverted)
			labels.reverse();
		const stack = labels.map(label => `${label.name}${label.kind === Kind.KERNEL ? " [k]" : ""}\n`).join("");
		const copied = copyText(what === "stack" ? stack : moment?.heading ?? graph.nameOf(box));
		byId("hint").textContent = copied ? `Copied the ${what}` : "The browser does not allow copying";
		return true;
	}

	// However many events arrive, the work is done once per frame.
	invalidate(settings) {
		if (!this.changed.size && settings.length)
			requestAnimationFrame(() => this.refresh());
		for (const setting of settings)
			this.changed.add(setting);
	}

	currentStacks() {
		const { grouping, inverted, interpreter } = this.view;
		const key = `${grouping} ${inverted} ${interpreter}`;
		this.profile.showsInterpreter = interpreter;
		if (!this.sorted.has(key))
			this.sorted.set(key, new Stacks(this.profile, grouping, inverted));
		return this.sorted.get(key);
	}

	refresh() {
		const { changed, profile, view, graph } = this;
		const isStale = part => DEPENDS_ON[part].some(setting => changed.has(setting));
		const stacks = this.currentStacks();
		this.changed = new Set();
		this.showControls();
		if (isStale("selection")) {
			this.selection = new Selection(profile, view);
			this.idleList.show(this.selection);
		}
		if (isStale("timeline") && !profile.change)
			this.timeline.show(this.selection);
		if (!profile.change)
			this.timeline.placeSelection();
		if (isStale("weights")) {
			const weights = profile.change?.weigh(stacks, view) ?? this.selection.weigh();
			stacks.setWeights(weights, view.hiddenStates);
			this.showStateShares(weights);
		}
		if (isStale("causes"))
			this.causesPanel.show(this.selection);
		else if (changed.has("edge"))
			this.causesPanel.showChoice();
		if (isStale("search"))
			this.found = view.search.trim() ? findNames(view.search.trim(), profile.labels.map(label => label.name)) : null;
		if (this.found && (isStale("search") || isStale("weights")))
			stacks.setMatches(this.found.flags);
		if (changed.has("zoom") && !view.zoom.length)
			graph.scroller.scrollTop = 0;
		graph.show(stacks, this.found?.flags ?? null);
		this.drawnSize = `${graph.scroller.clientWidth} ${graph.scroller.clientHeight}`;
		this.showStatus(stacks);
		this.showMatches(stacks);
		this.pointer.follow();
	}

	showControls() {
		for (const [id, { setting }] of Object.entries(CONTROLS)) {
			const control = byId(id), property = control.type === "checkbox" ? "checked" : "value";
			if (control[property] !== this.view[setting])
				control[property] = this.view[setting];
		}
		for (const [state, { box }] of this.stateSwitches)
			box.checked = !this.view.hiddenStates.has(state);
	}

	// A state's share does not depend on which states are switched on.
	showStateShares(weights) {
		const { states, sampleState } = this.profile;
		const ticks = new Float64Array(states.length);
		for (let sample = 0; sample < weights.length; sample++)
			ticks[sampleState[sample]] += weights[sample];
		const total = ticks.reduce((a, b) => a + b);
		for (const [state, { share }] of this.stateSwitches)
			share.textContent = formatPercent(ticks[state], total);
	}

	time(ticks) {
		return formatSeconds(this.profile.seconds(ticks));
	}

	showStatus(stacks) {
		const { graph, profile, view: { range, zoom, localTime } } = this;
		const total = stacks.ticks(graph.root);
		byId("total").textContent = profile.change?.summary(graph.root) ??
			`${this.time(total)} of thread time in ${formatCount(total, "sample")}`;
		byId("clear-range").hidden = !range;
		byId("clear-range").textContent = range?.map(tick => this.time(tick)).join(" to ") ?? "";
		byId("range-clock").textContent =
			range ? `${range.map(tick => profile.clock(tick, localTime)).join(" to ")} ${profile.zoneName(localTime)}` : "";
		byId("clear-zoom").hidden = !zoom.length;
		byId("clear-zoom").textContent = `zoom: ${graph.nameOf(graph.focus)}`;
		byId("copy-name").hidden = byId("copy-stack").hidden = graph.focus.label === null;
	}

	showMatches(stacks) {
		const { found, graph: { root, zoomed } } = this;
		const matched = range => stacks.ticks(range, stacks.matchSums);
		const share = range => formatPercent(matched(range), stacks.ticks(range));
		const idle = found ? this.idleList.countMatches(this.selection, found.flags) : 0;
		byId("matched").textContent = found ?
			`${this.time(matched(root))} match (${share(root)})${zoomed ? `, ${share(zoomed)} of the zoom` : ""}` : "";
		byId("search-note").textContent =
			[found?.reading, idle && `also in ${formatCount(idle, "folded thread")}`].filter(Boolean).join(" · ");
	}
}

const page = new Page(new Profile(JSON.parse(byId("profile").textContent)));
