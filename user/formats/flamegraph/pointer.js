// Choosing a box of the graph, by mouse or by keys: its outline, its tooltip, and zooming to it.
"use strict";

class Pointer {
	constructor(profile, view, graph) {
		Object.assign(this, { profile, view, graph });
		this.box = null; // the outlined one
		this.keyPath = null; // the labels that lead to the box that the keys have reached

		const { scroller, canvas } = graph;
		scroller.addEventListener("scroll", () => this.follow());
		scroller.addEventListener("keydown", event => this.pressKey(event));
		scroller.addEventListener("focus", () => scroller.matches(":focus-visible") && this.reach(graph.focus));
		scroller.addEventListener("blur", () => this.hover(null));
		canvas.addEventListener("pointermove", event => this.hover(event));
		canvas.addEventListener("pointerleave", () => this.keyPath || this.hover(null));
		canvas.addEventListener("click", event => this.zoomTo(graph.boxAt(event), event.offsetX));
	}

	hover(event) {
		this.keyPath = null;
		this.outline(event && this.graph.boxAt(event), event);
		this.graph.canvas.style.cursor = this.box ? "pointer" : "";
	}

	// The graph has moved. The keys keep their box, or the nearest of its callers that is still there.
	follow() {
		const { graph, keyPath } = this;
		if (!keyPath || !graph.rows.length) {
			this.outline(null);
			return;
		}
		let box = graph.root;
		for (const { label, low } of keyPath) {
			const callee = graph.rows[box.depth + 1]?.find(each =>
				each.parent === box && each.label === label && (label !== null || each.low === low));
			if (!callee)
				break;
			box = callee;
		}
		const { left, top } = graph.scroller.getBoundingClientRect();
		this.outline(box, { clientX: left + box.x, clientY: top + box.depth * ROW_HEIGHT - graph.scroller.scrollTop + 4 });
	}

	// The outline is an element of its own, so that moving it repaints nothing.
	outline(box, place) {
		const had = this.box;
		this.box = box;
		byId("outline").hidden = !box;
		if (!box) {
			if (had)
				tooltip.hide();
			return;
		}
		Object.assign(byId("outline").style, {
			left: `${Math.round(box.x)}px`,
			top: `${box.depth * ROW_HEIGHT}px`,
			width: `${Math.max(box.width - 1, 2)}px`,
			height: `${ROW_HEIGHT - 1}px`,
		});
		this.describe(box, place);
	}

	describe(box, place) {
		const { profile, graph } = this;
		const { stacks, root, zoomed } = graph;
		const wholes = [root, ...zoomed && box.low >= zoomed.low && box.high <= zoomed.high ? [zoomed] : []];
		const row = (title, ticks) => [title, formatSeconds(profile.seconds(ticks)),
			...wholes.map(whole => formatPercent(ticks, stacks.ticks(whole)))];
		const rows = wholes.length > 1 ? [["", "", "of all", "of zoom"]] : [];
		rows.push(row(element("b", {}, "total"), stacks.ticks(box)));
		const label = profile.labels[box.label];
		const own = label && !stacks.inverted ? stacks.ticks(stacks.narrow(box, box.depth, PATH_END)) : 0;
		if (own)
			rows.push(row("self", own));
		stacks.stateSums.forEach((sums, state) => {
			if (stacks.ticks(box, sums))
				rows.push(row(tooltip.stateCell(profile.states[state]), stacks.ticks(box, sums)));
		});
		const notes = label ?
			[[label.kind === Kind.KERNEL && "kernel", label.inlined && "inlined", label.module]
				.filter(Boolean).join(" · "), label.source] :
			[box.parent && "Too narrow to draw. Click to look closer."];
		tooltip.show(place, graph.nameOf(box), notes, profile.change?.rows(box) ?? rows);
	}

	// Of a run of narrow frames, to those within a few pixels of `x`, or else to all.
	zoomTo(box, x = null) {
		if (!box)
			return;
		const { stacks, origin, scale } = this.graph;
		const labelAt = edge => stacks.labelAt(
			stacks.indexAt(box, Math.max(origin + edge / scale, stacks.sums[box.low])), box.depth - 1);
		const edges = x === null ? [box.x, box.x + box.width - 1e-6] : [x - 20, x + 20];
		this.view.set({ zoom: Graph.pathTo(box).map(({ label }) => label === null ? edges.map(labelAt) : [label, label]) });
	}

	reach(box) {
		const { scroller } = this.graph;
		const top = box.depth * ROW_HEIGHT;
		this.keyPath = Graph.pathTo(box);
		scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, top + ROW_HEIGHT - scroller.clientHeight), top);
		this.follow();
	}

	pressKey(event) {
		const { rows, focus } = this.graph;
		if (event.ctrlKey || event.metaKey || event.altKey || !rows.length)
			return;
		const box = this.box ?? focus;
		const beside = step => rows[box.depth][rows[box.depth].indexOf(box) + step];
		const widest = () => rows[box.depth + 1]?.filter(each => each.parent === box)
			.sort((a, b) => b.width - a.width)[0];
		const move = { ArrowUp: () => box.parent, ArrowDown: widest, ArrowLeft: () => beside(-1),
			ArrowRight: () => beside(1), Home: () => rows[0][0], Enter: () => box, Backspace: () => box }[event.key];
		if (!move)
			return;
		event.preventDefault();
		this.reach(move() ?? box);
		if (event.key === "Enter")
			this.zoomTo(box);
		else if (event.key === "Backspace")
			this.view.set({ zoom: this.view.zoom.slice(0, -1) });
	}
}
