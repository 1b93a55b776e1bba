import js from "@eslint/js";
import globals from "globals";

const asText = "Ticket and agent text must stay text: build nodes and set textContent.";

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-new-func": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property, message: asText })),
      ],
    },
  },
  { files: ["assets/**"], languageOptions: { globals: globals.browser } },
];
