// Colours, number formats and small DOM helpers. Names reach the page only as text nodes.
"use strict";

const FONT = "system-ui, sans-serif";

// Hue and saturation of each state.
const STATE_TINTS = {
	// flamegraph.c puts the states here.
};

function stateColour(name, lightness = 54, hueShift = 0) {
	const [hue, saturation] = STATE_TINTS[name] ?? STATE_TINTS.lost;
	return `hsl(${hue + hueShift} ${saturation}% ${lightness}%)`;
}

// A colour as an element of a Uint32Array over image data. The context turns it into "#rrggbb".
function pixelOf(context, colour) {
	context.fillStyle = colour;
	const bytes = [1, 3, 5].map(at => parseInt(context.fillStyle.slice(at, at + 2), 16));
	return new Uint32Array(Uint8Array.of(...bytes, 255).buffer)[0];
}

function themeColour(name) {
	return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

function formatSeconds(seconds) {
	const decimals = seconds >= 0.1 || seconds === 0 ? 2 : seconds >= 0.001 ? 3 : 4;
	return `${seconds.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals })} s`;
}

function formatPercent(part, whole) {
	const percent = whole ? 100 * part / whole : 0;
	return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

function formatCount(count, noun) {
	return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

// Milliseconds since 1970, as in "2023-11-14 22:13:20.50".
function formatDate(ms, decimals) {
	return new Date(Math.round(ms)).toISOString().replace("T", " ").slice(0, decimals ? 20 + decimals : 19);
}

// The innermost functions of a stack, which is given outermost first. The kernel's, if it has no others.
function callChain(labels, most) {
	const user = labels.filter(label => label.kind === Kind.USER);
	const code = user.length ? user : labels.filter(label => label.kind === Kind.KERNEL);
	return code.slice(-most).reverse().map(label => label.name).join(" ← ");
}

// A flag per name, and how the query was read. Names are full of brackets and stars, so it is text,
// with | between alternatives. It is a pattern only if it says so: /slashes/, an anchor, or ".*".
function findNames(query, names) {
	const having = words => Uint8Array.from(names, name => words.some(word => name.toLowerCase().includes(word)));
	const text = query.toLowerCase();
	const flags = having([text]);
	if (flags.some(Boolean))
		return { flags, reading: "" };
	const source = /^\/(.+)\/$/.exec(query)?.[1] ?? (/^\^|\$$|\.\*/.test(query) ? query : null);
	if (source === null) {
		const words = text.split("|");
		return { flags: words.every(Boolean) && !text.includes("operator|") ? having(words) : flags, reading: "" };
	}
	try {
		const pattern = new RegExp(source, "i");
		return { flags: Uint8Array.from(names, name => pattern.test(name)), reading: "as a regular expression" };
	} catch {
		return { flags, reading: "not a valid regular expression" };
	}
}

// A Map from each key to its items, in the order in which they come.
function groupBy(items, keyOf) {
	const groups = new Map();
	for (const item of items) {
		const key = keyOf(item);
		if (!groups.has(key))
			groups.set(key, []);
		groups.get(key).push(item);
	}
	return groups;
}

// Not navigator.clipboard, which a page that is served over plain HTTP lacks.
function copyText(text) {
	const supply = event => {
		event.clipboardData.setData("text/plain", text);
		event.preventDefault();
	};
	document.addEventListener("copy", supply);
	const copied = document.execCommand("copy");
	document.removeEventListener("copy", supply);
	return copied;
}

function byId(id) {
	return document.getElementById(id);
}

function element(tag, properties, ...children) {
	const node = Object.assign(document.createElement(tag), properties);
	node.append(...children);
	return node;
}

function tinted(node, stateName) {
	node.style.setProperty("--colour", stateColour(stateName));
	return node;
}

// Clears the canvas at this size in CSS pixels, sharp on any screen, and returns its context.
function prepareCanvas(canvas, width, height) {
	const ratio = window.devicePixelRatio;
	canvas.width = Math.round(width * ratio);
	canvas.height = Math.round(height * ratio);
	canvas.style.width = `${width}px`;
	canvas.style.height = `${height}px`;
	const context = canvas.getContext("2d");
	context.scale(ratio, ratio);
	context.textBaseline = "middle";
	return context;
}

// The first index in [low, high) that passes, or high. Every index after it must pass too.
function firstIndex(low, high, passes) {
	while (low < high) {
		const middle = (low + high) >>> 1;
		if (passes(middle))
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

const tooltip = {
	// `place` is an event, or a point like one. `rows` are arrays of cells: strings or nodes.
	show(place, heading, notes, rows) {
		const box = byId("tooltip");
		const clip = text => text.length > 1000 ? `${text.slice(0, 1000)}…` : text;
		box.replaceChildren(
			element("h2", {}, clip(heading)),
			...notes.filter(Boolean).map(note => element("p", {}, clip(note))),
			element("table", {}, ...rows.map(cells =>
				element("tr", {}, ...cells.map(cell => element("td", {}, cell))))));
		box.hidden = false;
		const below = place.clientY + 18;
		const x = Math.min(place.clientX + 14, window.innerWidth - box.offsetWidth - 8);
		const y = below + box.offsetHeight < window.innerHeight ? below : place.clientY - box.offsetHeight - 10;
		box.style.transform = `translate(${Math.max(x, 0)}px, ${Math.max(y, 0)}px)`;
	},

	hide() {
		byId("tooltip").hidden = true;
	},

	stateCell(name) {
		return element("span", {}, tinted(element("i", {}), name), name);
	},
};
