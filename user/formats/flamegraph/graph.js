// The flame graph: lays out the boxes that are wide enough to see, and paints the rows in view.
"use strict";

const ROW_HEIGHT = 20;
// High enough that an underscore clears the strip of states.
const TEXT_MIDDLE = 9;
const LEAST_BOX_WIDTH = 2;
const LEAST_TEXT_WIDTH = 26;
const MATCH_COLOUR = "#8b4dff";

class Graph {
	constructor(profile, view) {
		this.profile = profile;
		this.view = view;
		this.scroller = byId("graph");
		this.canvas = byId("graph-canvas");
		this.colours = new Map();
		this.rows = [];
		this.scroller.addEventListener("scroll", () => this.paint());
	}

	// `matches` is a flag per label, or null with no search.
	show(stacks, matches) {
		this.stacks = stacks;
		this.matches = matches;
		this.width = this.scroller.clientWidth;
		this.layOut();
		const depth = Math.max(this.rows.length, ...this.tails.map(tail => tail.end));
		const height = Math.max(depth * ROW_HEIGHT + 8, this.scroller.clientHeight);
		byId("graph-extent").style.height = `${height}px`;
		byId("empty").hidden = this.rows.length > 0;
		this.paint();
	}

	// Fills `rows` with the zoomed frame and its callers at full width, and its callees below.
	layOut() {
		const { stacks, width } = this;
		this.root = { low: 0, high: stacks.count, label: null, parent: null, depth: 0, x: 0, width };
		this.focus = this.root;
		this.zoomed = null; // the samples that fill the width, unless those are all
		this.rows = [];
		this.tails = [];
		if (!stacks.ticks(this.root))
			return;

		this.rows.push([this.root]);
		let range = this.root;
		for (const [depth, [first, last]] of this.view.zoom.entries()) {
			const inner = stacks.narrow(range, depth, first, last);
			if (!stacks.ticks(inner))
				break;
			this.zoomed = range = inner;
			if (first !== last)
				break;
			this.focus = { ...inner, label: first, parent: this.focus, depth: depth + 1, x: 0, width };
			this.rows.push([this.focus]);
		}

		this.origin = stacks.sums[range.low];
		this.scale = width / stacks.ticks(range);
		let row = this.calleesOf(this.focus, range);
		while (row.length) {
			this.rows.push(row);
			this.tails.push(...row.flatMap(box => box.label === null ? this.tailsOf(box) : []));
			row = row.flatMap(box => box.label === null ? [] : this.calleesOf(box, box));
		}
	}

	calleesOf(parent, range) {
		const { stacks, scale } = this;
		return stacks.children(range, parent.depth, LEAST_BOX_WIDTH / scale).map(({ low, high, label }) => ({
			low, high, label, parent,
			depth: parent.depth + 1,
			x: (stacks.sums[low] - this.origin) * scale,
			width: (stacks.sums[high] - stacks.sums[low]) * scale,
		}));
	}

	// Below a run of narrow frames, one stack every few pixels keeps the graph's outline.
	tailsOf(box) {
		const { stacks } = this;
		const count = Math.round(box.width / LEAST_BOX_WIDTH);
		const position = i => stacks.sums[box.low] + stacks.ticks(box) * i / count;
		return Array.from({ length: count }, (_, i) => {
			const index = stacks.pick(box, position(i), position(i + 1), this.matches !== null);
			const x = Math.round(box.x + box.width * i / count);
			return { index, x, start: box.depth + 1, end: stacks.depthAt(index) + 1 };
		});
	}

	paint() {
		const { clientHeight, scrollTop } = this.scroller;
		const context = prepareCanvas(this.canvas, this.width, clientHeight);
		context.font = `12px ${FONT}`;
		this.fadedInk = themeColour("text");
		context.translate(0, -Math.round(scrollTop));
		const first = Math.floor(scrollTop / ROW_HEIGHT);
		const end = Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT);
		for (const box of this.rows.slice(first, end).flat())
			this.paintBox(context, box, box.depth * ROW_HEIGHT);
		for (const tail of this.tails)
			this.paintTail(context, tail);
	}

	paintTail(context, { index, x, start, end }) {
		const { profile, stacks, matches } = this;
		context.globalAlpha = matches ? 0.15 : 0.3;
		context.fillStyle = stateColour(profile.states[stacks.states[index]]);
		context.fillRect(x, start * ROW_HEIGHT, LEAST_BOX_WIDTH, (end - start) * ROW_HEIGHT);
		context.globalAlpha = 1;
		context.fillStyle = MATCH_COLOUR;
		for (let depth = start - 1; matches && depth < end; depth++) {
			if (matches[stacks.labelAt(index, depth - 1)])
				context.fillRect(x, depth * ROW_HEIGHT, LEAST_BOX_WIDTH, ROW_HEIGHT - 1);
		}
	}

	paintBox(context, box, y) {
		const label = this.profile.labels[box.label];
		const x = Math.round(box.x);
		const width = Math.max(Math.round(box.x + box.width) - x - 1, 1);
		const mix = this.stacks.stateSums.map(sums => this.stacks.ticks(box, sums));
		const state = mix.indexOf(Math.max(...mix));
		const matched = this.matches?.[box.label];
		const [fill, ink] = matched ? [MATCH_COLOUR, "#fff"] :
			this.profile.change?.colourOf(box) ?? this.colourOf(box, label, state);

		const faded = this.matches ? !matched : box.depth < this.focus.depth || (!label && box.parent);
		context.globalAlpha = faded ? 0.45 : 1;
		context.fillStyle = fill;
		context.fillRect(x, y, width, ROW_HEIGHT - 1);
		if (mix[state] < this.stacks.ticks(box) && width > 4 && !this.profile.change)
			this.paintMix(context, mix, x, y + ROW_HEIGHT - 3, width);
		if (width >= LEAST_TEXT_WIDTH) {
			context.globalAlpha = 1;
			context.fillStyle = faded ? this.fadedInk : ink;
			context.fillText(Graph.fit(context, this.nameOf(box), width - 8), x + 4, y + TEXT_MIDDLE);
		}
	}

	// A box has its main state's colour; a strip along its foot shows the shares of all.
	paintMix(context, mix, x, y, width) {
		const scale = width / mix.reduce((a, b) => a + b);
		mix.forEach((ticks, state) => {
			if (!ticks)
				return;
			context.fillStyle = stateColour(this.profile.states[state]);
			context.fillRect(x, y, ticks * scale, 2);
			x += ticks * scale;
		});
	}

	// Returns [fill, text colour]. The shade varies a little by name, to tell neighbours apart.
	colourOf(box, label, state) {
		const kind = label?.kind ?? (box.parent ? Kind.USER : Kind.THREAD);
		const shade = (box.label ?? 0) * 3 % 5;
		const key = (state * 4 + kind) * 5 + shade;
		if (!this.colours.has(key)) {
			const name = this.profile.states[state];
			this.colours.set(key, {
				[Kind.USER]: [stateColour(name, 73 + 2 * shade, 2 * shade - 4), "#15181d"],
				[Kind.KERNEL]: [stateColour(name, 29 + 2 * shade), "#fff"],
				[Kind.NOTE]: [stateColour(name, 60), "#15181d"],
				[Kind.THREAD]: ["#d5dae2", "#15181d"],
			}[kind]);
		}
		return this.colours.get(key);
	}

	nameOf(box) {
		if (box.label !== null)
			return this.profile.labels[box.label].name;
		return box.parent ? "narrow frames" : "all";
	}

	static fit(context, text, width) {
		// No glyph that matters is narrower than three pixels, which bounds the measuring.
		let length = Math.min(text.length, Math.ceil(width / 3));
		let shown = length === text.length ? text : `${text.slice(0, length)}…`;
		for (let needed; length > 0 && (needed = context.measureText(shown).width) > width;) {
			length = Math.min(length - 1, Math.floor(length * width / needed));
			shown = `${text.slice(0, length)}…`;
		}
		return shown;
	}

	boxAt({ offsetX, offsetY }) {
		const row = this.rows[Math.floor((offsetY + this.scroller.scrollTop) / ROW_HEIGHT)] ?? [];
		const box = row[firstIndex(0, row.length, i => row[i].x + row[i].width > offsetX)];
		return box && box.x <= offsetX ? box : null;
	}

	// The boxes from below the root down to this one.
	static pathTo(box) {
		const path = [];
		for (let each = box; each.parent; each = each.parent)
			path.push(each);
		return path.reverse();
	}
}
