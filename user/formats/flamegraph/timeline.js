// Each thread's states over time, with a switch per lane, a range picked by dragging, and a zoom.
// Only the lanes in view exist, so ten thousand threads cost no more than ten.
"use strict";

const LANE_HEIGHT = 18;
const OVERVIEW_HEIGHT = 72;
const LEAST_DRAG = 3;
const LEAST_WINDOW = 10; // ticks
const KEY_STEPS = 50; // presses of an arrow key to cross the window

class Timeline {
	constructor(profile, view) {
		this.profile = profile;
		this.view = view;
		this.scroller = byId("lanes");
		this.drag = null;
		this.cursor = 0; // the tick that the keys have reached
		this.anchor = null; // where the range that the keys are picking began
		this.moment = null; // that the tooltip describes

		this.scroller.addEventListener("scroll", () => this.paintLanes());
		byId("timeline").addEventListener("keydown", event => this.pressKey(event));
		byId("timeline").addEventListener("focusout", () => this.point(null));
		byId("all-threads").addEventListener("change", event =>
			this.selection.tick(this.selection.listed, event.target.checked));
		byId("zoom-in").addEventListener("click", () => this.zoomIn());
		byId("zoom-out").addEventListener("click", () => view.set(this.zoomed(2, this.middle())));
		byId("zoom-all").addEventListener("click", () => view.set({ window: null }));
		byId("zone").addEventListener("click", () => view.set({ localTime: !view.localTime }));
		for (const canvas of [byId("overview-canvas"), byId("lanes-canvas")]) {
			canvas.addEventListener("pointerdown", event => this.press(event));
			canvas.addEventListener("pointermove", event => this.move(event));
			canvas.addEventListener("lostpointercapture", () => this.release());
			canvas.addEventListener("pointerleave", () => this.point(null));
			canvas.addEventListener("wheel", event => this.turnWheel(event), { passive: false });
		}
	}

	get range() {
		return this.view.range;
	}

	show(selection) {
		const { profile, view } = this;
		const { listed, shown, rows } = this.selection = selection;
		byId("lanes-extent").style.height = `${rows.length * LANE_HEIGHT}px`;
		this.left = byId("lane-labels").offsetWidth;
		this.width = Math.max(this.scroller.clientWidth - this.left - 10, 1);
		this.strips = new Strips(profile, view, selection, this.width);

		const all = formatCount(profile.threads.length, "thread");
		byId("thread-count").textContent =
			shown.length === profile.threads.length ? all : `${shown.length.toLocaleString("en")} of ${all}`;
		byId("all-threads").checked = shown.length > 0 && shown.length === listed.length;
		byId("all-threads").indeterminate = shown.length > 0 && shown.length < listed.length;
		byId("zone").textContent = profile.zoneName(view.localTime);
		byId("zoom-out").ariaDisabled = byId("zoom-all").ariaDisabled = String(!view.window);

		const context = prepareCanvas(byId("overview-canvas"), this.width, OVERVIEW_HEIGHT);
		this.strips.paint(context, shown, AXIS_HEIGHT, OVERVIEW_HEIGHT - AXIS_HEIGHT - 6);
		this.strips.paintHoles(context, AXIS_HEIGHT, OVERVIEW_HEIGHT - AXIS_HEIGHT - 6);
		this.strips.paintAxis(context);
		this.paintLanes();
		this.placeSelection();
	}

	paintLanes() {
		const { clientHeight, scrollTop } = this.scroller;
		const first = Math.floor(scrollTop / LANE_HEIGHT);
		const rows = this.selection.rows.slice(first, Math.ceil((scrollTop + clientHeight) / LANE_HEIGHT));
		const shift = Math.round(first * LANE_HEIGHT - scrollTop);
		byId("lanes-window").style.height = `${clientHeight}px`;
		this.labelLanes(rows, shift);

		const context = prepareCanvas(byId("lanes-canvas"), this.width, clientHeight);
		rows.forEach(({ threads }, i) => {
			const ticked = this.selection.ticked(threads);
			context.globalAlpha = ticked.length ? 1 : 0.2;
			this.strips.paint(context, ticked.length ? ticked : threads, shift + i * LANE_HEIGHT + 2, LANE_HEIGHT - 4);
		});
	}

	// Labels are reused, so that a switch keeps the keyboard's focus when it is flipped.
	labelLanes(rows, shift) {
		const labels = byId("lane-labels");
		labels.style.marginTop = `${shift}px`;
		while (labels.children.length > rows.length)
			labels.lastChild.remove();
		while (labels.children.length < rows.length) {
			labels.append(element("div", { className: "lane" }, element("input", { type: "checkbox" }),
				element("span", {}), element("small", {}), element("button", {})));
		}
		rows.forEach((row, i) => this.labelLane(labels.children[i], row));
	}

	labelLane(label, { threads, group, nested, index }) {
		const { selection, view } = this;
		const [box, name, tid, opener] = label.children;
		const ticked = selection.ticked(threads).length, isOpen = view.opened.has(group);
		label.dataset.index = index;
		label.classList.toggle("nested", Boolean(nested));
		box.checked = ticked === threads.length;
		box.indeterminate = ticked > 0 && !box.checked;
		box.onchange = () => selection.tick(threads, box.checked);
		box.ariaLabel = name.textContent = group?.name ?? this.profile.namesOf(threads[0]);
		name.title = `Show only ${name.textContent}`;
		name.onclick = () => selection.isolate(threads);
		tid.textContent = group ? "" : threads[0].tid;
		opener.hidden = !group;
		opener.textContent = `${threads.length.toLocaleString("en")} ${isOpen ? "▾" : "▸"}`;
		opener.ariaExpanded = String(isOpen);
		opener.title = "List its threads";
		opener.onclick = () => view.set({ opened: View.toggled(view.opened, [group], !isOpen) });
	}

	placeSelection() {
		const [from, to] = (this.range ?? [0, 0]).map(tick => this.strips.xOf(tick));
		byId("selection").hidden = from === to;
		Object.assign(byId("selection").style, { left: `${this.left + from}px`, width: `${to - from}px` });
	}

	// The change that shows `length` ticks from `from` on, or as near to that as there are.
	windowAt(from, length) {
		const { profile } = this;
		length = Math.max(Math.round(length), LEAST_WINDOW);
		from = Math.min(Math.max(Math.round(from), 0), profile.ticks - length);
		return { window: length < profile.ticks ? [from, from + length] : null };
	}

	ends() {
		return this.view.window ?? [0, this.profile.ticks];
	}

	middle() {
		const [from, to] = this.ends();
		return (from + to) / 2;
	}

	// The window `factor` times as long, with `tick` staying where it is.
	zoomed(factor, tick) {
		const [from, to] = this.ends();
		const length = Math.max(Math[factor > 1 ? "ceil" : "floor"]((to - from) * factor), LEAST_WINDOW);
		return this.windowAt(tick - (tick - from) * length / (to - from), length);
	}

	// To the range if there is one that does not yet fill the window.
	zoomIn(tick = this.middle()) {
		const { range } = this, [from, to] = this.ends();
		const fits = range && Math.max(range[1] - range[0], LEAST_WINDOW) < to - from;
		this.view.set(fits ? this.windowAt(range[0], range[1] - range[0]) : this.zoomed(0.5, tick));
	}

	// Over the lanes a plain wheel scrolls them. A pinch comes as a wheel with Ctrl.
	turnWheel(event) {
		const [from, to] = this.ends();
		const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
		const sideways = event.shiftKey ? event.deltaX || event.deltaY :
			Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;
		const shift = sideways * unit * (to - from) / this.width;
		if (sideways)
			this.view.slide(this.windowAt(from + Math.sign(shift) * Math.ceil(Math.abs(shift)), to - from), "wheel");
		else if (event.ctrlKey || event.metaKey || event.target.id === "overview-canvas")
			this.view.slide(this.zoomed(2 ** (event.deltaY * unit / 200), this.strips.tickAt(event.offsetX)), "wheel");
		else
			return;
		event.preventDefault();
		this.point(null);
	}

	between(one, other) {
		const from = Math.min(Math.round(Math.min(one, other)), this.profile.ticks - 1);
		return this.profile.widen([from, Math.max(Math.round(Math.max(one, other)), from + 1)]);
	}

	press(event) {
		if (event.button !== 0)
			return;
		event.target.setPointerCapture(event.pointerId);
		this.drag = { x: event.offsetX, moved: false, gesture: Symbol() };
		this.point(null);
	}

	move(event) {
		const { drag, strips } = this;
		if (!drag) {
			const lane = Math.floor((event.offsetY + this.scroller.scrollTop) / LANE_HEIGHT);
			this.point(strips.tickAt(event.offsetX), event.target.id === "lanes-canvas" ? lane : -1, event);
		} else if ((drag.moved ||= Math.abs(event.offsetX - drag.x) >= LEAST_DRAG)) {
			this.view.slide({ range: this.between(strips.tickAt(drag.x), strips.tickAt(event.offsetX)) }, drag.gesture);
		}
	}

	release() {
		this.view.set({ range: this.drag.moved ? this.range : null }, this.drag.gesture);
		this.drag = null;
	}

	// Marks a tick with its clock time, and describes a lane there. Null takes both away.
	point(tick, lane, place) {
		const { profile, selection } = this;
		const row = selection.rows[lane];
		byId("cursor").hidden = tick === null;
		if (tick !== null) {
			const x = this.strips.xOf(tick);
			byId("cursor").style.left = `${this.left + x}px`;
			byId("cursor").classList.toggle("late", x > this.width / 2);
			byId("cursor-time").textContent = profile.clock(Math.floor(tick), this.view.localTime);
		}
		this.moment = row ? describeMoment(profile, selection, row, Math.floor(tick)) : null;
		if (this.moment)
			tooltip.show(place, this.moment.heading, this.moment.notes, this.moment.rows);
		else
			tooltip.hide();
	}

	// The keys work on the overview and on a lane's switch. Lane -1 is the overview.
	pressKey(event) {
		let lane = Number(event.target.closest(".lane")?.dataset.index ?? -1);
		if ((lane < 0 && event.target.id !== "overview-canvas") || event.ctrlKey || event.metaKey || event.altKey)
			return;
		const [from, to] = this.ends();
		const step = Math.ceil((to - from) / KEY_STEPS);
		this.cursor = Math.min(Math.max(this.cursor, from), to);
		const target = { ArrowLeft: this.cursor - step, ArrowRight: this.cursor + step,
			Home: 0, End: this.profile.ticks }[event.key];
		if (target !== undefined)
			this.moveCursor(target, event.shiftKey);
		else if (event.key === "ArrowUp" || event.key === "ArrowDown")
			lane = this.focusLane(lane + (event.key === "ArrowUp" ? -1 : 1));
		else if (event.key === "Enter" && event.target.type === "checkbox")
			this.selection.isolate(this.selection.rows[lane].threads);
		else if (event.key === "+" || event.key === "=")
			this.zoomIn(this.cursor);
		else if (event.key === "-" || event.key === "0")
			this.view.set(event.key === "0" ? { window: null } : this.zoomed(2, this.cursor));
		else
			return;
		event.preventDefault();
		// After the redrawing that the change has asked for.
		requestAnimationFrame(() => this.pointByKey(lane));
	}

	pointByKey(lane) {
		const clientX = byId("lanes-canvas").getBoundingClientRect().left + this.strips.xOf(this.cursor);
		const clientY = document.activeElement.getBoundingClientRect().top;
		this.point(Math.min(this.cursor, this.strips.to - 1), lane, { clientX, clientY });
	}

	moveCursor(target, picking) {
		const [from, to] = this.ends();
		const changes = {};
		this.anchor = picking ? this.anchor ?? this.cursor : null;
		this.cursor = Math.min(Math.max(target, 0), this.profile.ticks);
		if (this.cursor < from || this.cursor > to)
			Object.assign(changes, this.windowAt(this.cursor < from ? this.cursor : this.cursor - (to - from), to - from));
		if (picking)
			changes.range = this.between(this.anchor, this.cursor);
		this.view.slide(changes, "arrows");
	}

	// Returns the lane that has the focus.
	focusLane(wanted) {
		const { scroller } = this;
		const lane = Math.min(Math.max(wanted, -1), this.selection.rows.length - 1);
		scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, (lane + 1) * LANE_HEIGHT - scroller.clientHeight),
			lane * LANE_HEIGHT);
		this.paintLanes();
		(document.querySelector(`.lane[data-index="${lane}"] input`) ?? byId("overview-canvas"))
			.focus({ preventScroll: true });
		return lane;
	}
}
