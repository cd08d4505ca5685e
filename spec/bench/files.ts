/** What 200 agents, 200 skills and 50 instruction files add to a start and to the prompt. */
import { median, type Row, range, withWorkspace } from './measure.ts';
import { toFirstRequest } from './runtime.ts';

const RUNS = 21;
const WINDOW = 32_000;
const words = (count) => 'Some words on when to use it. '.repeat(count);
const markdown = (name) => `---\nname: ${name}\ndescription: ${words(8)}\n---\n${words(100)}`;

/** The instruction files are rules with `paths`, since those are all looked at for every request. */
const MANY = Object.fromEntries([
  ...range(200).map((n) => [`.claude/agents/agent-${n}.md`, markdown(`agent-${n}`)]),
  ...range(200).map((n) => [`.claude/skills/skill-${n}/SKILL.md`, markdown(`skill-${n}`)]),
  ...range(50).map((n) => [`.claude/rules/rule-${n}.md`, `---\npaths: part${n}/**\n---\n${words(30)}`]),
]);

export function files(): Promise<Row[]> {
  return withWorkspace({}, (none) =>
    withWorkspace({ files: MANY }, async (many) => {
      for (const w of [none, many]) {
        w.configure({ providers: { mock: w.server.provider('openai-chat', { context_window: WINDOW }) } });
        await toFirstRequest(w);
      }
      // In pairs, so that a change in the machine's load falls on both.
      const warm = [];
      for (const _ of range(RUNS)) warm.push((await toFirstRequest(many)) - (await toFirstRequest(none)));
      const cold = [];
      for (const _ of range(5)) {
        for (const w of [none, many]) await w.brood('stop');
        cold.push((await toFirstRequest(many)) - (await toFirstRequest(none)));
      }
      const { system } = many.server.requests.at(-1);
      return [
        { name: '450 files: added to a warm start', value: median(warm), unit: 'ms', goal: 10 },
        { name: '450 files: added to a cold start', value: median(cold), unit: 'ms' },
        {
          name: '450 files: system prompt in a 32k window',
          value: system.length / 3,
          unit: 'tokens',
          goal: WINDOW / 10,
        },
      ];
    }),
  );
}
