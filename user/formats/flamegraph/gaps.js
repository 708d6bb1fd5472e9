// Only in a page whose rate was lowered. It says so, and gives a stretch's times as loosely as they are known.
"use strict";

{
	const { describe, show } = Timeline.prototype;

	Object.assign(Timeline.prototype, {
		show(shownStates) {
			if (!byId("rate")) {
				const textContent = `${this.profile.session.rate}.`;
				byId("timeline").before(element("p", { id: "rate", role: "note", textContent }));
			}
			show.call(this, shownStates);
		},

		describe(event) {
			const { profile } = this;
			const margin = ` ± ${formatSeconds(profile.seconds(profile.session.longestGap + 2))}`;
			describe.call(this, event);
			for (const cell of byId("tooltip").querySelectorAll("td")) {
				if (/^(from|for) [^±]* s$/.test(cell.textContent))
					cell.append(margin);
			}
		},
	});
}
