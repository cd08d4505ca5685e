/** Which files decide whether an `until` command passes, other than the code under test. */
import { normalize } from 'node:path';

const TEST_FOLDER = /(^|\/)(tests?|specs?|__tests__|__snapshots__|__mocks__|testdata|e2e)\//i;
const TEST_NAME = /(^|[/._-])(tests?|specs?)([._-][^/]*)?\.\w+$/i;
const TEST_CLASS = /(Tests?|Spec|IT)\.\w+$/;
const RUNNER_SETTINGS =
  /(^|\/)(conftest\.py|pytest\.ini|tox\.ini|phpunit\.xml[\w.]*|\.mocharc\.\w+|\.rspec|(jest|vitest|playwright|karma)\.conf(ig)?\.\w+)$/;
/** Programs that take the real command from a file. */
const TASK_FILES: [program: RegExp, file: RegExp][] = [
  [/\b(npm|pnpm|yarn|bun)\b/, /(^|\/)package\.json$/],
  [/\bmake\b/, /(^|\/)(GNUm|[Mm])akefile$/],
  [/\bjust\b/, /(^|\/)[Jj]ustfile$/],
];
/** The first word of each simple command, or its second after an interpreter. `require(` and the like begin no command. */
const SCRIPT =
  /(?:^|[;&|\n]|(?<!\w)\()\s*(?:(?:(?:ba|z)?sh|node|tsx|python[\d.]*|ruby|perl|php)\s+)?["']?([\w./@+-]+)/g;

/** `paths` are relative to the folder that the command runs in. */
export function testFilesAmong(paths: readonly string[], command: string): string[] {
  const scripts = new Set([...command.matchAll(SCRIPT)].map(([, script = '']) => normalize(script)));
  const taskFiles = TASK_FILES.flatMap(([program, file]) => (program.test(command) ? file : []));
  const patterns = [TEST_FOLDER, TEST_NAME, TEST_CLASS, RUNNER_SETTINGS, ...taskFiles];
  return paths.filter((path) => scripts.has(path) || patterns.some((pattern) => pattern.test(path)));
}
