/** Sets the scripted agent up as a provider, writes its acts, and checks all that it and brood said to each other. */
import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { faultOf } from './acp-schema.ts';
import { bundled } from './bundled.ts';
import { NODE_FLAGS } from './node.ts';
import { until, type Workspace } from './workspace.ts';

const jsonLines = (path) =>
  existsSync(path)
    ? readFileSync(path, 'utf8')
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line))
    : [];

/** The processes whose command line holds this text. They are seen from outside any sandbox. */
export const processesWith = (text: string) =>
  execFileSync('ps', ['-eww', '-o', 'args='], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.includes(text));

export function otherAgent(w: Workspace) {
  const folder = join(w.env.HOME, '.scripted');
  const program = join(w.base, 'scripted-agent.mjs');
  mkdirSync(folder);
  // A copy of its own, by whose path its processes are known.
  copyFileSync(bundled(fileURLToPath(new URL('scripted-agent.ts', import.meta.url))), program);
  let acts = 0;
  const frames = () => jsonLines(join(folder, 'frames.jsonl'));
  return {
    folder,
    program,
    frames,
    provider: (...quirks: string[]) => ({
      protocol: 'acp',
      command: process.execPath,
      args: [...NODE_FLAGS, program, folder, ...quirks],
      folders: [folder],
    }),
    /** A list of steps for each prompt. The last is repeated. A message that holds `cue` chooses them. */
    act(...turns: object[][]) {
      const n = acts++;
      writeFileSync(join(folder, `act-${n}.json`), JSON.stringify(turns));
      const prompts = () => jsonLines(join(folder, `prompts-${n}.jsonl`));
      return { cue: `<act ${n}>`, prompts, prompted: (count = 1) => until(() => prompts()[count - 1]) };
    },
    /** Ends the step `{await: name}`. */
    release: (name: string) => writeFileSync(join(folder, name), ''),
    /** What the SDK's schemas have against the frames so far. */
    problems() {
      const methods = new Map();
      return frames().flatMap(({ life, from, message }) => {
        if (message.method) methods.set(`${life} ${from} ${message.id}`, message.method);
        return faultOf(message, (id) => methods.get(`${life} ${from === 'agent' ? 'client' : 'agent'} ${id}`)) ?? [];
      });
    },
  };
}
