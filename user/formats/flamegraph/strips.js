// Paints the timeline: threads' states as columns of pixels, and the axis above them.
"use strict";

const AXIS_ROW = 15;
const AXIS_HEIGHT = 2 * AXIS_ROW + 2;
const LEAST_MARK_WIDTH = 95;
// In seconds. Below one, a clock is decimal.
const CLOCK_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
const DAY = 86400;

function decimalStep(least) {
	const power = 10 ** Math.floor(Math.log10(least));
	return power * [1, 2, 5, 10].find(factor => factor * power >= least);
}

// Ticks `from` to `to`, across `width` pixels.
class Strips {
	constructor(profile, view, selection, width) {
		Object.assign(this, { profile, view, selection, width });
		[this.from, this.to] = view.window ?? [0, profile.ticks];
		this.scale = width / (this.to - this.from);
		this.canvas = element("canvas", {});
	}

	xOf(tick) {
		return Math.min(Math.max((tick - this.from) * this.scale, 0), this.width);
	}

	tickAt(x) {
		return Math.min(Math.max(this.from + x / this.scale, this.from), this.to);
	}

	// Per state, how many of these threads were in it during each column of pixels, on average.
	coverage(threads) {
		const { profile, from, to, selection: { sampleCounts } } = this;
		const columns = profile.states.map(() => new Float64Array(this.width + 2));
		// Where a tick is wider than a column, whole columns give crisp edges and hide no span.
		const place = this.scale >= 1 ? tick => Math.round(this.xOf(tick)) : tick => this.xOf(tick);
		// Each edge of a span is a step, shared between two columns; a running sum then fills the spans.
		const step = (steps, x, height) => {
			const column = Math.floor(x);
			steps[column] += height * (column + 1 - x);
			steps[column + 1] += height * (x - column);
		};
		for (const thread of threads) {
			const { count, start, end, sample, weight } = thread;
			for (let i = profile.firstSpan(thread, from); i < count && start[i] < to; i++) {
				if (sampleCounts && !sampleCounts[sample[i]])
					continue;
				const steps = columns[profile.sampleState[sample[i]]];
				const height = weight ? weight[i] / (end[i] - start[i]) : 1;
				step(steps, place(start[i]), height);
				step(steps, place(end[i]), -height);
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
	paint(context, threads, top, height) {
		const { width, canvas, profile: { states, sleeping } } = this;
		const columns = this.coverage(threads);
		const shown = [...states.keys()].filter(each => each !== sleeping).concat(sleeping)
			.filter(state => !this.view.hiddenStates.has(state));
		let peak = 1;
		for (let x = 0; threads.length > 1 && x < width; x++)
			peak = Math.max(peak, shown.reduce((sum, state) => sum + columns[state][x], 0));

		const image = new ImageData(width, height);
		const pixels = new Uint32Array(image.data.buffer);
		const sums = new Float64Array(width), rows = new Int32Array(width);
		for (const state of shown) {
			const pixel = pixelOf(context, stateColour(states[state], state === sleeping ? 79 : 54));
			const column = columns[state];
			for (let x = 0; x < width; x++) {
				const end = Math.min((sums[x] += column[x]) / peak * height - 0.01, height);
				while (rows[x] < end)
					pixels[(height - ++rows[x]) * width + x] = pixel;
			}
		}
		Object.assign(canvas, { width, height }).getContext("2d").putImageData(image, 0, 0);
		context.imageSmoothingEnabled = false;
		context.drawImage(canvas, 0, top);
	}

	// Two rows of { x, text }: round times of day, and round offsets from the start.
	marks() {
		const { profile, view } = this;
		const { frequency } = profile.session;
		const least = Math.max(profile.seconds(LEAST_MARK_WIDTH / this.scale), 0.001);
		const row = (origin, step, write) => {
			const marks = [];
			for (let i = Math.ceil((origin + profile.seconds(this.from)) / step - 1e-6); ; i++) {
				const tick = (i * step - origin) * frequency;
				if (this.xOf(tick) > this.width - LEAST_MARK_WIDTH / 2)
					return marks;
				marks.push({ x: Math.round(this.xOf(tick)), text: write(i * step) });
			}
		};
		const step = least < 1 ? decimalStep(least) :
			CLOCK_STEPS.find(each => each >= least) ?? DAY * Math.ceil(least / DAY);
		const decimals = Math.max(-Math.floor(Math.log10(step) + 1e-6), 0);
		const origin = (profile.wallClock(this.from, view.localTime) / 1000) - profile.seconds(this.from);
		const midnight = Math.floor(origin / DAY) * DAY;
		const clock = seconds => {
			const tick = (midnight + seconds - origin) * frequency;
			const [date, time] = formatDate(profile.wallClock(tick, view.localTime), decimals).split(" ");
			return /^[0:.]+$/.test(time) ? date : step >= 60 ? time.slice(0, 5) : time;
		};
		return [row(origin - midnight, step, clock),
			row(0, decimalStep(least), seconds => `${Number(seconds.toPrecision(12))} s`)];
	}

	// Where there is no data, as between two recordings. A blank would look like threads that ended.
	paintHoles(context, top, height) {
		context.font = `11px ${FONT}`;
		for (const [from, to] of this.profile.session.holes) {
			const x = this.xOf(from), width = this.xOf(to) - x;
			context.fillStyle = themeColour("line");
			context.fillRect(x, top, width && Math.max(width, 1), height);
			context.fillStyle = themeColour("text");
			if (width > LEAST_MARK_WIDTH / 2)
				context.fillText("no data", x + 4, top + height / 2);
		}
	}

	paintAxis(context) {
		context.font = `11px ${FONT}`;
		this.marks().forEach((marks, row) => {
			context.fillStyle = themeColour(row ? "faint" : "text");
			for (const { x, text } of marks) {
				context.fillRect(x, row * AXIS_ROW + 3, 1, AXIS_ROW - 3);
				context.fillText(text, x + 5, row * AXIS_ROW + 9);
			}
		});
	}
}
