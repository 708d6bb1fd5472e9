// The differential graph of --base. Each sample has two weights: its ticks now, and its ticks in the
// base as if that had been as long. One gives a box its width, and their difference its colour.
"use strict";

const GAIN_HUE = 4;
const LOSS_HUE = 214;

class Change {
	constructor({ base, before, now }, frequency) {
		this.base = base;
		this.frequency = frequency;
		// Sums of such fractions are exact, which the layout relies on.
		this.weights = { base: Float64Array.from(before, ticks => Math.round(ticks * 4096) / 4096), now: Float64Array.from(now) };
	}

	// Keeps the running sums of both sides, and returns the weights of the one that gives the widths.
	weigh(stacks, { widths, hiddenStates }) {
		this.sums = {};
		for (const side of ["base", "now"]) {
			stacks.setWeights(this.weights[side], hiddenStates);
			this.sums[side] = stacks.sums.slice();
		}
		return this.weights[widths];
	}

	ticks({ low, high }) {
		const { base, now } = this.sums;
		return [base[high] - base[low], now[high] - now[low]];
	}

	// [fill, text colour]: red for more time and blue for less, in full for all new or all gone.
	colourOf(box) {
		const [base, now] = this.ticks(box);
		const share = Math.abs(now - base) / Math.max(now, base);
		return [`hsl(${now > base ? GAIN_HUE : LOSS_HUE} ${Math.min(400 * share, 85)}% ${90 - 28 * share}%)`, "#15181d"];
	}

	// For a tooltip.
	rows(box) {
		const [base, now] = this.ticks(box);
		const time = ticks => formatSeconds(Math.abs(ticks) / this.frequency);
		const sign = now < base ? "−" : "+";
		const share = base ? `${sign}${formatPercent(Math.abs(now - base), base)}` : "new";
		return [["base", time(base), ""], ["now", time(now), ""],
			[element("b", {}, "change"), `${sign}${time(now - base)}`, share]];
	}

	summary(root) {
		const [base, now] = this.ticks(root).map(ticks => formatSeconds(ticks / this.frequency));
		return `${now} of thread time, against ${base} in the base`;
	}

	// There is no time axis, and there are no single threads.
	adaptPage() {
		byId("timeline").hidden = true;
		byId("widths").hidden = byId("base").hidden = false;
		byId("base").textContent = `Change from ${this.base}. The base's times are scaled to this profile's length.`;
		byId("hint").textContent = "Red takes more time than in the base, and blue less · click a frame to zoom";
		for (const option of [...byId("grouping").options].filter(each => ["each", "process"].includes(each.value)))
			option.remove();
	}
}
