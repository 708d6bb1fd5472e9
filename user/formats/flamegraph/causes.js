// The panel of root causes: it draws the wait-for graph, and lists the stacks of the chosen edge.
"use strict";

const CAUSE_BOX = { width: 200, rootWidth: 290, height: 38, across: 350, down: 46 };
const MOST_CAUSE_STACKS = 20;

class CausesPanel {
	constructor(profile, view) {
		this.profile = profile;
		this.view = view;
		byId("causes-switch").hidden = Boolean(profile.change);
	}

	// Threads that never woke count here even while they are folded: they may be the ones that are stuck.
	weigh(selection) {
		const { profile, view } = this;
		const [from, to] = view.range ?? [0, Infinity];
		return profile.weigh([...selection.shown, ...selection.ticked(selection.folded)], from, to).map((ticks, i) =>
			view.hiddenStates.has(profile.sampleState[i]) ? 0 : ticks * (selection.sampleCounts?.[i] ?? 1));
	}

	show(selection) {
		byId("causes-panel").hidden = !this.view.causes;
		if (!this.view.causes)
			return;
		if (!this.profile.causes) {
			byId("causes-total").textContent =
				"This page has no chains. Write it with --blame, from a capture that was made with --blame or --wakers.";
			return;
		}
		this.weights = this.weigh(selection);
		this.graph = new WaitGraph(this.profile, this.weights);
		this.choices = new Map();
		this.describe();
		this.draw();
		this.showChoice();
	}

	time(ticks) {
		return formatSeconds(this.profile.seconds(ticks));
	}

	// Makes `control` show these samples' stacks.
	offer(control, key, heading, samples) {
		const choose = () => this.view.set({ edge: this.view.edge === key ? "" : key });
		this.choices.set(key, { control, heading, samples });
		control.addEventListener("click", choose);
		if (control.tagName !== "BUTTON") {
			control.addEventListener("keydown", event => {
				if (event.key === "Enter" || event.key === " ") {
					event.preventDefault();
					choose();
				}
			});
		}
		return control;
	}

	describe() {
		const { causes, totals, undrawn } = this.graph;
		const unknown = totals[CauseGroup.UNATTRIBUTED];
		this.heldUp = totals[CauseGroup.EXPLAINED] + unknown;
		byId("causes-total").textContent = [
			`Threads were held up for ${this.time(this.heldUp)}, of which ${this.time(unknown)} ` +
				`(${formatPercent(unknown, this.heldUp)}) could not be attributed.`,
			undrawn && `${this.time(undrawn)} in the shortest chains are not drawn.`,
			!this.profile.causes.followed && "The capture was made without --blame, so chains follow only locks, joins and named children within the target.",
		].filter(Boolean).join(" ");
		const listed = causes.filter(cause => cause.ticks && cause.group !== CauseGroup.EXPLAINED)
			.sort((a, b) => a.group - b.group || b.ticks - a.ticks);
		byId("causes-apart").replaceChildren(...listed.map(({ id, title, group, ticks, samples }) => {
			const text = `${this.time(ticks)} ${group === CauseGroup.UNATTRIBUTED ? "not attributed" : "kept apart"}: ${title}`;
			return this.offer(element("button", {}, text), `cause ${id}`, text, () => samples);
		}));
	}

	shape(tag, attributes, ...children) {
		const node = document.createElementNS(byId("causes-graph").namespaceURI, tag);
		for (const [name, value] of Object.entries(attributes))
			node.setAttribute(name, value);
		node.append(...children);
		return node;
	}

	corner({ column, row }) {
		return [(this.graph.columns - 1 - column) * CAUSE_BOX.across + 2, row * CAUSE_BOX.down + 8];
	}

	drawNode(node) {
		const width = node.target ? CAUSE_BOX.width : CAUSE_BOX.rootWidth, { height } = CAUSE_BOX, [x, y] = this.corner(node);
		const ticks = node.target ? node.ticks : node.routes[0].cause.ticks;
		const facts = [this.time(ticks), !node.target && formatPercent(ticks, this.heldUp), node.outside && "outside the target"];
		return this.shape("foreignObject", { x, y, width, height },
			element("div", { className: `cause${node.isResource ? " resource" : ""}${node.target ? "" : " root"}`, title: node.name },
				element("b", {}, node.name), element("small", {}, facts.filter(Boolean).join(" · "))));
	}

	// From `node` to its target. It runs level under its label, and then turns.
	drawEdge(node, most) {
		const { width, height } = CAUSE_BOX, [left, top] = this.corner(node), [right, bottom] = this.corner(node.target);
		const tip = 8, [x1, y1, x2, y2] = [left + width, top + height / 2, right - tip, bottom + height / 2], turn = x2 - 30;
		const d = `M${x1} ${y1}H${turn}C${x2 - 8} ${y1} ${turn + 8} ${y2} ${x2} ${y2}`;
		const heading = `${node.name} ${node.link || "→"} ${node.target.name}: ${this.time(node.ticks)}`;
		const control = this.shape("g", { "class": "edge", "tabindex": 0, "role": "button", "aria-label": heading },
			this.shape("title", {}, heading),
			this.shape("path", { d, class: "reach" }),
			this.shape("path", { d, "class": "line", "stroke-width": 1.5 + 7 * node.ticks / most }),
			this.shape("path", { d: `M${x2} ${y2 - 7}l${tip} 7l${-tip} 7z`, class: "tip" }),
			this.shape("text", { x: x1 + 6, y: y1 - 8 }, `${this.time(node.ticks)} ${node.link}`));
		return this.offer(control, node.key, heading, () => node.routes.flatMap(route => route.samples));
	}

	// Where room is short it shrinks a little, and then scrolls, with the roots in sight.
	draw() {
		const { columns, rows } = this.graph, picture = byId("causes-graph");
		const nodes = [...this.graph.nodes.values()].sort((a, b) => a.row - b.row || b.column - a.column);
		const waiters = nodes.filter(node => node.target), most = Math.max(...waiters.map(node => node.ticks));
		const width = Math.max(columns - 1, 0) * CAUSE_BOX.across + CAUSE_BOX.rootWidth + 4;
		picture.setAttribute("viewBox", `0 0 ${width} ${rows * CAUSE_BOX.down + 8}`);
		Object.assign(picture.style, { display: "block", maxWidth: `${width}px`, minWidth: `${0.7 * width}px` });
		picture.replaceChildren(...waiters.map(node => this.drawEdge(node, most)), ...nodes.map(node => this.drawNode(node)));
		byId("causes-scroller").scrollLeft = width;
	}

	// Each thread of the chain innermost first, as in the text formats.
	stackText(sample) {
		return this.profile.hopsOf(sample).flatMap(({ link, labels }) => [
			link?.name ?? this.graph.waiterOf(sample),
			...labels.reverse().map(label => `    ${label.name}${label.kind === Kind.KERNEL ? " [k]" : ""}`),
		]).join("\n");
	}

	// Every wait ends in the C library, so its frames would make all stacks look alike.
	stackSummary(sample) {
		const isOwn = label => label.kind !== Kind.KERNEL && !/\/lib(c|pthread)[.-]/.test(label.module);
		return this.profile.hopsOf(sample).map(({ labels }) => callChain(labels.filter(isOwn), 2) || callChain(labels, 2))
			.filter(Boolean).join("  ⇒  ");
	}

	showChoice() {
		const chosen = this.view.causes ? this.choices?.get(this.view.edge) : null;
		for (const choice of this.choices?.values() ?? [])
			choice.control.setAttribute("aria-pressed", choice === chosen);
		byId("causes-stacks").hidden = !chosen;
		if (!chosen)
			return;
		const stacks = [...groupBy(chosen.samples(), sample => `${this.profile.sampleNode[sample]} ${this.graph.waiterOf(sample)}`).values()]
			.map(samples => ({ sample: samples[0], ticks: samples.reduce((sum, sample) => sum + this.weights[sample], 0) }))
			.sort((a, b) => b.ticks - a.ticks);
		const rest = stacks.splice(MOST_CAUSE_STACKS);
		byId("causes-stacks").replaceChildren(
			element("h2", {}, chosen.heading),
			...stacks.map(({ sample, ticks }, i) => element("details", { open: !i },
				element("summary", {}, `${this.time(ticks)}  ${this.stackSummary(sample)}`),
				element("pre", {}, this.stackText(sample)))),
			rest.length ? `${formatCount(rest.length, "more stack")}: ${this.time(rest.reduce((sum, each) => sum + each.ticks, 0))}` : "");
	}
}
