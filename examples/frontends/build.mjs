// Bundles one app: node build.mjs APP FOLDER
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { build } from "esbuild";

const [app, folder] = process.argv.slice(2);
const here = import.meta.dirname;
const source = resolve(here, app);

const shared = {
  absWorkingDir: here,
  bundle: true,
  format: "esm",
  // The `paths` of tsconfig.json are for the type checker. The bundler's own are in `alias`.
  tsconfigRaw: { compilerOptions: { jsx: "react-jsx" } },
  logLevel: "error",
};
const sources = {
  "agui-langgraph": "../../agui_langgraph/web/client/index.js",
  "agui-langgraph/ai-sdk": "../../npm/src/ai-sdk.ts",
  "agui-langgraph/assistant-ui": "../../npm/src/assistant-ui.ts",
  "agui-langgraph/copilotkit": "../../npm/src/copilotkit.ts",
  "agui-langgraph/react": "../../npm/src/react.ts",
};
/** The package's sources must share the app's copy of React and the like, as they would once installed. */
const shareFrameworks = {
  name: "share-frameworks",
  setup({ onResolve, resolve: lookUp }) {
    onResolve({ filter: /^(@ag-ui\/|@assistant-ui\/|(ai|react|rxjs)$)/ }, ({ path, kind, resolveDir }) =>
      resolveDir === resolve(here, "../../npm/src") ? lookUp(path, { kind, resolveDir: here }) : undefined,
    );
  },
};

await build({
  ...shared,
  entryPoints: [`${source}/main.tsx`],
  outdir: `${folder}/page`,
  splitting: true,
  alias: sources,
  plugins: [shareFrameworks],
  nodePaths: [`${here}/node_modules`],
  define: { "process.env.NODE_ENV": '"production"' },
  loader: { ".woff": "file", ".woff2": "file", ".ttf": "file" },
});

if (existsSync(`${source}/runtime.ts`)) {
  await build({
    ...shared,
    entryPoints: [`${source}/runtime.ts`],
    outfile: `${folder}/runtime.mjs`,
    platform: "node",
    packages: "external",
    alias: sources,
  });
}
