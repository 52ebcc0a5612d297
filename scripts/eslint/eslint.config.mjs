// `make lint` runs this from the project's root, to which the patterns are relative.

import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  // Naming a member beside a rest element is how an object is copied without it.
  { rules: { "no-unused-vars": ["error", { ignoreRestSiblings: true }] } },
  { files: ["**/*.mjs"], languageOptions: { globals: globals.node } },
  { files: ["**/report/templates/*.js"], languageOptions: { globals: globals.browser, sourceType: "script" } },
];
