// For "make lint-javascript".
"use strict";

const fs = require("node:fs");
const globals = require("globals");

// The flame graph's files are joined into one script, so each sees what the others declare.
const PAGE = "user/formats/flamegraph";
const DECLARATION = /^(?:const|let|class|(?:async )?function\*?) (\w+)/gm;
const declared = fs.readdirSync(PAGE)
	.flatMap((name) => [...fs.readFileSync(`${PAGE}/${name}`, "utf8").matchAll(DECLARATION)])
	.map((match) => [match[1], "writable"]);

module.exports = [
	require("@eslint/js").configs.recommended,
	{
		files: [`${PAGE}/*.js`],
		languageOptions: {
			sourceType: "script",
			globals: { ...globals.browser, ...Object.fromEntries(declared) },
		},
		rules: {
			"no-redeclare": ["error", { builtinGlobals: false }],
			"no-unused-vars": ["error", { vars: "local" }],
		},
	},
	{ files: ["eslint.config.js"], languageOptions: { sourceType: "commonjs" } },
];
