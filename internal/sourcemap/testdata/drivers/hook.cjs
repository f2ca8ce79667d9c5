// A loader that jsprof has never heard of. It compiles the app, under any extension, and keeps no map.
const { readFileSync } = require("node:fs");
const { transpileModule } = require("typescript");

for (const extension of [".ts", ".js"]) {
  require.extensions[extension] = (module, file) => {
    const compilerOptions = { module: "commonjs", target: "es2022" };
    module._compile(transpileModule(readFileSync(file, "utf8"), { compilerOptions }).outputText, file);
  };
}
