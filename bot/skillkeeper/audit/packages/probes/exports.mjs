// Whether Node packages have the entry points and exports that a skill imports. Speaks as __main__.py does.
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";

const require = createRequire(import.meta.url);
const SOURCE = /\.[cm]?[jt]s$/;
const TYPES = /\.d\.[cm]?ts$/;

const packageOf = (specifier) => specifier.split("/").slice(0, specifier.startsWith("@") ? 2 : 1).join("/");
const folderOf = (name, from = require) =>
  (from.resolve.paths(name) ?? []).map((each) => path.join(each, name)).find((each) => fs.existsSync(`${each}/package.json`));
const manifestOf = (folder) => JSON.parse(fs.readFileSync(`${folder}/package.json`, "utf8"));

function* textsOf(folder, pattern) {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    const file = path.join(folder, entry.name);
    if (entry.isDirectory() && entry.name !== "node_modules") yield* textsOf(file, pattern);
    else if (entry.isFile() && pattern.test(entry.name)) yield fs.readFileSync(file, "utf8");
  }
}

// Whether the package, or one whose exports it passes on, has a file that matches.
function holds(folder, files, pattern, seen = new Set()) {
  if (!folder || seen.has(folder)) return false;
  seen.add(folder);
  const passedOn = new Set();
  for (const text of textsOf(folder, files)) {
    if (pattern.test(text)) return true;
    for (const [, from] of text.matchAll(/export (?:type )?\* from ["']([^."'][^"']*)/g)) passedOn.add(packageOf(from));
  }
  const inside = createRequire(`${folder}/`);
  return [...passedOn].some((name) => holds(folderOf(name, inside), files, pattern, seen));
}

// A type, or an export for browsers, is not among what Node loads.
function mayBeElsewhere(folder, name, isTyped) {
  const manifest = manifestOf(folder);
  const word = name.replaceAll("$", "\\$");
  const hasOtherBuilds = manifest.browser || /"(browser|react-\w+|edge[\w-]*|worker\w*|deno|bun)":/.test(JSON.stringify(manifest.exports ?? ""));
  if (hasOtherBuilds && holds(folder, SOURCE, new RegExp(`\\b${word}\\b`))) return true;
  if (!isTyped) return false;
  if (textsOf(folder, TYPES).next().done) return /^[A-Z]/.test(name);
  const asType = `\\b(interface|type|enum|namespace|as) ${word}\\b|export type \\{[^}]*\\b${word}\\b`;
  const passedOn = `export \\{[^}]*\\b${word}\\b[^}]*\\} from ["'][^.]`;
  return holds(folder, TYPES, new RegExp(`${asType}|${passedOn}`));
}

const load = async (specifier, isRequired) => {
  try {
    return isRequired ? require(specifier) : await import(specifier);
  } catch (error) {
    if (isRequired && error.code === "ERR_REQUIRE_ESM") return import(specifier);
    throw error;
  }
};

// npm keeps what the registry said in a lock among the installed packages.
function ofInstalled({ installed }) {
  const { deprecated } = require(".package-lock.json").packages[`node_modules/${installed}`] ?? {};
  if (!deprecated) return {};
  const command = `node -p "require('.package-lock.json').packages['node_modules/${installed}'].deprecated"`;
  const fault = `The npm package \`${installed}\` is deprecated.`;
  const sign = deprecated.trim().split(/\s\s|\n/)[0].slice(0, 40);
  return { flaws: [{ rule: "deprecated", fault, word: installed, command, sign, package: installed }] };
}

// Modules are all linked before the first is run, and the first one here throws.
async function ofScript({ file }) {
  const skill = fs.realpathSync(process.env.CLAUDE_SKILL_DIR);
  const imports = `import "data:text/javascript,throw 0"; import ${JSON.stringify(pathToFileURL(path.join(skill, file)))}`;
  const error = await import(`data:text/javascript,${encodeURIComponent(imports)}`).catch((thrown) => thrown);
  const [, from, name] = error?.message?.match(/module '(\.[^']*)' does not provide an export named '(.*)'/) ?? [];
  const [, lost, importer] = error?.message?.match(/^Cannot find module '(.*)' imported from (.*)/) ?? [];
  const isOwn = lost?.startsWith(`${skill}/`) && !/\/(dist|build|node_modules|generated)\//.test(lost);
  const place = name ? error.stack.match(/^file:\/\/(.*):(\d+)\n/) : isOwn && [, importer];
  if (!place || !place[1].startsWith(`${skill}/`)) return {};
  const where = decodeURIComponent(path.relative(skill, place[1]));
  const what = name ? `\`${name}\` from \`${from}\`, which does not export it` : `\`${path.relative(skill, lost)}\`, which is not there`;
  const line = place[2] ?? fs.readFileSync(importer, "utf8").split("\n").findIndex((each) => each.includes(`/${path.basename(lost)}`)) + 1;
  const command = `node '${where.replaceAll("'", "'\\''")}' --help`.replace(/'([\w./-]+)'/, "$1");
  const sign = name ? "does not provide an export" : "Cannot find module";
  return { flaws: [{ rule: "start-up-crash", fault: `\`${where}\` imports ${what}.`, word: "", command, sign, file: where, line: +line }] };
}

async function ofImport({ specifier, name, is_required: isRequired, is_typed: isTyped }) {
  const owner = packageOf(specifier);
  const folder = folderOf(owner);
  if (!folder) return {};
  let loaded;
  try {
    loaded = await load(specifier, isRequired);
  } catch (error) {
    const subpath = `.${specifier.slice(owner.length)}`;
    const isRefused = error.code === "ERR_PACKAGE_PATH_NOT_EXPORTED" && error.message.includes(`'${subpath}'`);
    const exported = Object.keys(manifestOf(folder).exports ?? {});
    if (isRefused && subpath !== "." && !exported.includes(subpath)) {
      return { missing: { package: owner, is_path: true, names: exported.map((each) => owner + each.slice(1)) } };
    }
    return { unchecked: `\`${specifier}\` does not load in plain Node (${error.code ?? error.name}), so its exports were not checked.` };
  }
  // Bundlers also take the names of a CommonJS module, which Node shows only under `default`.
  const holders = [loaded, loaded?.default].filter((each) => each && Object(each) === each);
  if (!name || holders.some((each) => name in each)) return {};
  if (mayBeElsewhere(folder, name, isTyped)) return {};
  const homes = [];
  for (const subpath of name !== "default" ? Object.keys(manifestOf(folder).exports ?? {}).slice(0, 40) : []) {
    const other = owner + subpath.slice(1);
    if (/^\.[^*]*$/.test(subpath) && (await load(other, isRequired).then((each) => name in each, () => false))) homes.push(other);
  }
  return { missing: { package: owner, names: Object.keys(loaded), homes } };
}

const questions = JSON.parse(fs.readFileSync(0, "utf8"));
const write = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write = () => true; // what is loaded may print
process.on("uncaughtException", () => {});
process.exit = () => { throw new Error("exit"); };
for (const question of questions) {
  const probe = question.file ? ofScript : question.installed ? ofInstalled : ofImport;
  const subject = question.file ?? question.installed ?? question.specifier;
  const failed = (error) => ({ unchecked: `Looking into \`${subject}\` ended in ${error.name}.` });
  const line = JSON.stringify({ id: question.id, ...(await Promise.resolve(question).then(probe).catch(failed)) });
  await new Promise((done) => write(`${line}\n`, done));
}
process.reallyExit(0); // what is loaded may keep timers running
