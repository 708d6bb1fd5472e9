// Each thread's states over time, with a switch per thread and a range picked by dragging.
// Only the lanes in view exist, so ten thousand threads cost no more than ten.
"use strict";

const LANE_HEIGHT = 18;
const AXIS_HEIGHT = 20;
const OVERVIEW_HEIGHT = 60;
const LEAST_DRAG = 3;

class Timeline {
	constructor(profile, onChange) {
		this.profile = profile;
		this.onChange = onChange;
		this.ticks = Math.max(profile.session.ticks, 1);
		this.scroller = byId("lanes");
		this.threads = this.busiestFirst();
		this.lanes = this.threads; // those that pass the thread filter
		this.hidden = new Set();
		this.range = null; // [from, to) in ticks
		this.dragFrom = null;
		this.strip = element("canvas", {});

		this.scroller.addEventListener("scroll", () => this.paintLanes());
		byId("thread-filter").addEventListener("input", event => this.filter(event.target.value.trim()));
		byId("all-threads").addEventListener("change", event =>
			this.setHidden(event.target.checked ? [] : this.threads));
		for (const canvas of [byId("overview-canvas"), byId("lanes-canvas")]) {
			canvas.addEventListener("pointerdown", event => this.press(event));
			canvas.addEventListener("pointermove", event => this.move(event));
			canvas.addEventListener("lostpointercapture", () => { this.dragFrom = null; });
			canvas.addEventListener("pointerleave", () => tooltip.hide());
		}
	}

	busiestFirst() {
		const { threads, states, sampleState } = this.profile;
		const sleeping = states.indexOf("sleeping");
		const awake = new Map(threads.map(thread => [thread, thread.sample.reduce((sum, sample, i) =>
			sum + (sampleState[sample] === sleeping ? 0 : thread.end[i] - thread.start[i]), 0)]));
		return threads.filter(thread => thread.count).sort((a, b) => awake.get(b) - awake.get(a) || a.tid - b.tid);
	}

	shownThreads() {
		return this.lanes.filter(thread => !this.hidden.has(thread));
	}

	filter(query) {
		const matches = makeMatcher(query);
		this.lanes = this.threads.filter(thread => matches(thread.name) || String(thread.tid) === query);
		this.setHidden(this.hidden);
	}

	setHidden(threads) {
		this.hidden = new Set(threads);
		this.show(this.shownStates);
		this.onChange();
	}

	toggle(thread) {
		if (!this.hidden.delete(thread))
			this.hidden.add(thread);
		this.setHidden(this.hidden);
	}

	// Shows only this thread, or all of them again if it already stands alone.
	isolate(thread) {
		const shown = this.shownThreads();
		const alone = shown.length === 1 && shown[0] === thread;
		this.setHidden(alone ? [] : this.threads.filter(other => other !== thread));
	}

	setRange(range) {
		this.range = range;
		this.placeSelection();
		this.onChange();
	}

	show(shownStates) {
		this.shownStates = shownStates;
		byId("lanes-extent").style.height = `${this.lanes.length * LANE_HEIGHT}px`;
		this.left = byId("lane-labels").offsetWidth;
		this.width = Math.max(this.scroller.clientWidth - this.left - 10, 1);

		const shown = this.shownThreads();
		const all = formatCount(this.threads.length, "thread");
		byId("thread-count").textContent =
			shown.length === this.threads.length ? all : `${shown.length.toLocaleString("en")} of ${all}`;
		byId("all-threads").checked = shown.length === this.lanes.length;
		byId("all-threads").indeterminate = shown.length > 0 && shown.length < this.lanes.length;
		this.paintOverview(shown);
		this.paintLanes();
		this.placeSelection();
	}

	// Per state, how many of these threads were in it during each column of pixels, on average.
	coverage(threads) {
		const { sampleState, states } = this.profile;
		const scale = this.width / this.ticks;
		const columns = states.map(() => new Float64Array(this.width + 2));
		// Where a tick is wider than a column, whole columns give crisp edges and hide no span.
		const place = scale >= 1 ? tick => Math.round(tick * scale) : tick => tick * scale;
		// Each edge of a span is a step, shared between two columns; a running sum then fills the spans.
		const step = (steps, x, height) => {
			const column = Math.floor(x);
			steps[column] += height * (column + 1 - x);
			steps[column + 1] += height * (x - column);
		};
		for (const thread of threads) {
			for (let i = 0; i < thread.count; i++) {
				const steps = columns[sampleState[thread.sample[i]]];
				step(steps, place(thread.start[i]), 1);
				step(steps, place(thread.end[i]), -1);
			}
		}
		for (const steps of columns) {
			for (let x = 1; x < this.width; x++)
				steps[x] += steps[x - 1];
		}
		return columns;
	}

	// Stacks the states upwards, with sleep, the pale background of the rest, on top. Heights round
	// up, so that a rare state still shows. Setting pixels is far cheaper than a rectangle per column.
	paintCoverage(context, columns, top, height, peak) {
		const { width, strip, profile: { states } } = this;
		const sleeping = states.indexOf("sleeping");
		const image = new ImageData(width, height);
		const pixels = new Uint32Array(image.data.buffer);
		const sums = new Float64Array(width), rows = new Int32Array(width);
		for (const state of [...states.keys()].filter(each => each !== sleeping).concat(sleeping)) {
			if (!this.shownStates[state])
				continue;
			const pixel = pixelOf(context, stateColour(states[state], state === sleeping ? 79 : 54));
			const column = columns[state];
			for (let x = 0; x < width; x++) {
				const end = Math.min((sums[x] += column[x]) / peak * height - 0.01, height);
				while (rows[x] < end)
					pixels[(height - ++rows[x]) * width + x] = pixel;
			}
		}
		Object.assign(strip, { width, height }).getContext("2d").putImageData(image, 0, 0);
		context.imageSmoothingEnabled = false;
		context.drawImage(strip, 0, top);
	}

	paintOverview(threads) {
		const context = prepareCanvas(byId("overview-canvas"), this.width, OVERVIEW_HEIGHT);
		const columns = this.coverage(threads);
		const shown = columns.filter((_, state) => this.shownStates[state]);
		let peak = 1;
		for (let x = 0; x < this.width; x++)
			peak = Math.max(peak, shown.reduce((sum, column) => sum + column[x], 0));
		this.paintCoverage(context, columns, AXIS_HEIGHT, OVERVIEW_HEIGHT - AXIS_HEIGHT - 6, peak);
		this.paintAxis(context);
	}

	paintAxis(context) {
		const seconds = this.profile.seconds(this.ticks);
		const least = seconds * 80 / this.width;
		const power = 10 ** Math.floor(Math.log10(least));
		const step = power * [1, 2, 5, 10].find(factor => factor * power >= least);
		context.font = `11px ${FONT}`;
		context.fillStyle = themeColour("faint");
		for (let i = 0; i * step < seconds - least / 2; i++) {
			const x = Math.round(i * step / seconds * this.width);
			context.fillRect(x, 6, 1, AXIS_HEIGHT - 6);
			context.fillText(`${Number((i * step).toPrecision(6))} s`, x + 5, 11);
		}
	}

	paintLanes() {
		const { clientHeight, scrollTop } = this.scroller;
		const first = Math.floor(scrollTop / LANE_HEIGHT);
		const lanes = this.lanes.slice(first, Math.ceil((scrollTop + clientHeight) / LANE_HEIGHT));
		const shift = Math.round(first * LANE_HEIGHT - scrollTop);
		byId("lanes-window").style.height = `${clientHeight}px`;
		this.labelLanes(lanes, shift);

		const context = prepareCanvas(byId("lanes-canvas"), this.width, clientHeight);
		lanes.forEach((thread, i) => {
			context.globalAlpha = this.hidden.has(thread) ? 0.2 : 1;
			this.paintCoverage(context, this.coverage([thread]), shift + i * LANE_HEIGHT + 2, LANE_HEIGHT - 4, 1);
		});
	}

	// Rows are reused, so that a switch keeps the keyboard's focus when it is flipped.
	labelLanes(lanes, shift) {
		const labels = byId("lane-labels");
		labels.style.marginTop = `${shift}px`;
		while (labels.children.length > lanes.length)
			labels.lastChild.remove();
		while (labels.children.length < lanes.length) {
			labels.append(element("div", { className: "lane" }, element("input", { type: "checkbox" }),
				element("span", { title: "Show only this thread" }), element("small", {})));
		}
		lanes.forEach((thread, i) => {
			const [box, name, tid] = labels.children[i].children;
			box.checked = !this.hidden.has(thread);
			box.ariaLabel = name.textContent = thread.name;
			box.onchange = () => this.toggle(thread);
			name.onclick = () => this.isolate(thread);
			tid.textContent = thread.tid;
		});
	}

	placeSelection() {
		const selection = byId("selection");
		selection.hidden = !this.range;
		if (this.range) {
			const [from, to] = this.range.map(tick => tick / this.ticks * this.width);
			selection.style.left = `${this.left + from}px`;
			selection.style.width = `${to - from}px`;
		}
	}

	tickAt(x) {
		return Math.min(Math.max(x / this.width, 0), 1) * this.ticks;
	}

	press(event) {
		if (event.button !== 0)
			return;
		event.target.setPointerCapture(event.pointerId);
		this.dragFrom = event.offsetX;
		tooltip.hide();
		this.setRange(null);
	}

	move(event) {
		if (this.dragFrom === null) {
			this.describe(event);
		} else if (this.range || Math.abs(event.offsetX - this.dragFrom) >= LEAST_DRAG) {
			const ends = [this.tickAt(this.dragFrom), this.tickAt(event.offsetX)];
			const from = Math.min(Math.round(Math.min(...ends)), this.ticks - 1);
			this.setRange([from, Math.max(Math.round(Math.max(...ends)), from + 1)]);
		}
	}

	describe(event) {
		const { profile } = this;
		const lane = Math.floor((event.offsetY + this.scroller.scrollTop) / LANE_HEIGHT);
		const thread = event.target.id === "lanes-canvas" && this.lanes[lane];
		const tick = this.tickAt(event.offsetX);
		const span = thread ? profile.spanAfter(thread, tick) : 0;
		if (!thread || span === thread.count || thread.start[span] > tick) {
			tooltip.hide();
			return;
		}
		const sample = thread.sample[span];
		const callers = [...profile.labelsOf(sample)].filter(label => label.kind === Kind.USER).slice(0, 4);
		tooltip.show(event, `${thread.name} (${thread.pid}/${thread.tid})`,
			[profile.waits[thread.wait[span]], callers.map(label => label.name).join(" ← ")],
			[[tooltip.stateCell(profile.states[profile.sampleState[sample]]),
				`from ${formatSeconds(profile.seconds(thread.start[span]))}`,
				`for ${formatSeconds(profile.seconds(thread.end[span] - thread.start[span]))}`]]);
	}
}
