// The threads that never woke, folded into a line for each pool and stack. One may be the hang, so
// the places with the fewest threads come first.
"use strict";

const MOST_IDLE_LINES = 100;

class IdleList {
	constructor(profile, view) {
		this.profile = profile;
		this.view = view;
	}

	show({ folded }) {
		const { profile } = this;
		const places = [...groupBy(folded, thread =>
			`${thread.groups.pool.id} ${profile.sampleNode[thread.resting]}`).values()];
		places.sort((a, b) => a.length - b.length);
		byId("idle").hidden = !folded.length;
		byId("idle-count").textContent = `${formatCount(folded.length, "thread")} never woke, and the graph leaves ` +
			`${folded.length === 1 ? "it" : "them"} out. Choose a line to see its stack.`;
		const rest = places.splice(MOST_IDLE_LINES).flat();
		byId("idle-places").replaceChildren(
			...places.map(threads => this.line(threads, this.describe(threads))),
			...rest.length ? [this.line(rest, "in other places")] : []);
	}

	describe(threads) {
		const { profile } = this;
		const [first] = threads;
		const [own] = profile.hopsOf(first.resting);
		const who = threads.length === 1 ? profile.threadName(first) : first.groups.pool.name;
		return `${who}: ${callChain(own.labels, 8)}`;
	}

	line(threads, text) {
		const hidden = () => View.toggled(new Set(this.profile.threads), threads, false);
		const onclick = () => {
			this.view.set({ foldIdle: false, hidden: hidden(), zoom: [] });
			byId("graph").focus();
		};
		return element("button", { onclick, title: text },
			element("b", {}, threads.length.toLocaleString("en")), ` ${text}`);
	}

	// How many folded threads have a frame with a flagged label.
	countMatches({ folded }, flags) {
		const under = folded.length ? this.profile.nodesUnder(flags) : [];
		return folded.filter(thread => under[this.profile.sampleNode[thread.resting]]).length;
	}
}
