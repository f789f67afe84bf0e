// ESLint's settings. `./dev lint` installs these packages, and names their folder in NODE_PATH.
const { configs } = require("@eslint/js");
const { browser } = require("globals");

const markupSinks = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

module.exports = [
  configs.recommended,
  {
    files: ["**/*.js"],
    languageOptions: { globals: browser },
    rules: {
      eqeqeq: "error",
      "no-eval": "error",
      "no-restricted-properties": ["error", ...markupSinks.map((property) => ({ property }))],
      "no-var": "error",
      "prefer-const": "error",
    },
  },
];
