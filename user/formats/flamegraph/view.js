// Every choice that the reader has made, in one place. The controls and the pictures are drawn from
// it, and the address mirrors it, so a link, a reload and Back all give the view that was there.
"use strict";

// Browsers ignore a page that changes its address many times a second.
const ADDRESS_DELAY_MS = 150;

// How one choice is kept in the address. `read` gives undefined for text that makes no sense.
const Setting = {
	text: () => ({ initial: "", write: value => value, read: text => text }),
	flag: initial => ({ initial, write: value => value ? "1" : "0", read: text => text === "1" }),
	choice: (initial, values) =>
		({ initial, write: value => value, read: text => values.find(each => each === text) }),

	// A list of [first, last] pairs of numbers below `limit`, as in 3.7-9.12.
	runs: limit => ({
		initial: [],
		write: runs => runs.map(([first, last]) => first === last ? first : `${first}-${last}`).join("."),
		read(text) {
			const runs = text.split(".").map(run => /^(\d+)(?:-(\d+))?$/.exec(run))
				.map(found => found && [Number(found[1]), Number(found[2] ?? found[1])]);
			return runs.every(run => run && run[0] <= run[1] && run[1] < limit) ? runs : undefined;
		},
	}),

	// A Set of some of `items`.
	subset: items => ({
		initial: new Set(),
		write(chosen) {
			const runs = [];
			items.forEach((item, i) => {
				if (chosen.has(item) && runs.at(-1)?.[1] === i - 1)
					runs.at(-1)[1] = i;
				else if (chosen.has(item))
					runs.push([i, i]);
			});
			return Setting.runs().write(runs);
		},
		read(text) {
			const runs = Setting.runs(items.length).read(text);
			return runs && new Set(runs.flatMap(([first, last]) => items.slice(first, last + 1)));
		},
	}),

	// [from, to) in ticks, or null for the whole time. The address has seconds.
	stretch: profile => ({
		initial: null,
		write: ends => ends?.map(tick => Number(profile.seconds(tick).toFixed(6))).join("-") ?? "",
		read(text) {
			const [from, to] = text.split("-").map(seconds => Math.round(seconds * profile.session.frequency));
			return from >= 0 && from < to && to <= profile.ticks ? profile.widen([from, to]) : undefined;
		},
	}),
};

class View {
	// `onChange` gets the names of the settings that may have changed.
	constructor(profile, onChange) {
		const { session, states, threads, labels, groups, groupings } = profile;
		this.onChange = onChange;
		this.settings = {
			hiddenStates: Setting.subset([...states.keys()]),
			grouping: Setting.choice(session.perThread ? "each" : "pool", groupings),
			inverted: Setting.flag(false),
			interpreter: Setting.flag(session.allFrames === 1), // its own frames are shown
			widths: Setting.choice("now", ["now", "base"]), // with --base
			search: Setting.text(),
			causes: Setting.flag(false),
			edge: Setting.text(), // of the wait-for graph, whose stacks are listed
			// One pair of labels per level; only the last may span several.
			zoom: Setting.runs(labels.length),
			range: Setting.stretch(profile), // that the graph counts
			window: Setting.stretch(profile), // that the timeline shows
			localTime: Setting.flag(false),
			filter: Setting.text(),
			hidden: Setting.subset(threads),
			opened: Setting.subset(groups),
			foldIdle: Setting.flag(threads.filter(thread => thread.idle).length >= LEAST_CROWD),
		};
		this.readAddress();
		window.addEventListener("popstate", () => this.follow());
	}

	readAddress() {
		const given = new URLSearchParams(location.hash.slice(1));
		for (const [name, { initial, read }] of Object.entries(this.settings))
			this[name] = (given.has(name) ? read(given.get(name)) : undefined) ?? initial;
		clearTimeout(this.timer);
		this.gesture = null;
	}

	follow() {
		this.readAddress();
		this.onChange(Object.keys(this.settings));
	}

	// One step of Back undoes all the changes in a row that name the same `gesture`.
	set(changes, gesture = null) {
		Object.assign(this, changes);
		this.onChange(Object.keys(changes));
		this.writeAddress(gesture);
	}

	// The same for changes that come in a stream, as from a drag or a wheel.
	slide(changes, gesture) {
		Object.assign(this, changes);
		this.onChange(Object.keys(changes));
		clearTimeout(this.timer);
		this.timer = setTimeout(() => this.writeAddress(gesture), ADDRESS_DELAY_MS);
	}

	writeAddress(gesture) {
		const chosen = Object.entries(this.settings)
			.map(([name, { initial, write }]) => [name, write(this[name]), write(initial)])
			.filter(([, text, initial]) => text !== initial);
		const hash = new URLSearchParams(chosen.map(([name, text]) => [name, text])).toString();
		clearTimeout(this.timer);
		if (hash === location.hash.slice(1))
			return;
		try {
			history[gesture && gesture === this.gesture ? "replaceState" : "pushState"](null, "", `#${hash}`);
		} catch {
			// In a sandboxed frame the page has no address of its own.
		}
		this.gesture = gesture;
	}

	// A copy of a Set, with `items` in it or not.
	static toggled(set, items, wanted) {
		const copy = new Set(set);
		for (const item of items)
			copy[wanted ? "add" : "delete"](item);
		return copy;
	}
}
