import { Option } from 'clipanion';
import { fail } from '../actors/client/failure.ts';
import { EFFORTS } from '../lib/records/effort.ts';
import { PERMISSION_MODES } from '../lib/records/modes.ts';
import type { Budget } from '../lib/records/usage.ts';

const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export const flags = {
  model: (): string | undefined => Option.String('--model', { description: 'provider/model-id.' }),
  effort: (): string | undefined => Option.String('--effort', { description: `${EFFORTS.join(', ')}.` }),
  permissionMode: (): string | undefined =>
    Option.String('--permission-mode', { description: `${PERMISSION_MODES.join(', ')}.` }),
  plan: (): boolean | undefined =>
    Option.Boolean('--plan', {
      description: 'Plan mode: it changes nothing until you accept its plan. --no-plan ends that.',
    }),
  budgetTokens: (): string | undefined =>
    Option.String('--budget-tokens', { description: 'The most tokens for the session and all below it.' }),
  budgetUsd: (): string | undefined =>
    Option.String('--budget-usd', { description: 'The most dollars for the session and all below it.' }),
  allow: (): string[] =>
    Option.Array('--allow', [], {
      description:
        'Grant the tree a command ("npm run *"), class:install, class:commit, network:COMMAND, read:DIR, edit:DIR, fetch:HOST, agent:NAME or tool:NAME.',
    }),
  images: (): string[] =>
    Option.Array('--image', [], { description: 'Show the model a PNG, JPEG, WebP or GIF file. It can be repeated.' }),
  agent: (): string | undefined => Option.String('--agent', { description: 'Give it the role of an agent file.' }),
  operationId: (): string | undefined =>
    Option.String('--operation-id', {
      description: 'An identity of your own. Repeating the command under it does nothing twice.',
    }),
  notifications: (): string | undefined =>
    Option.String('--notifications', {
      description: 'What it passes up, as JSON: {"terminal":{"completed":false},"milestones":[]}.',
    }),
};

export function oneOf<T extends string>(flag: string, value: string | undefined, choices: readonly T[]): T | undefined {
  if (value === undefined || choices.includes(value as T)) return value as T | undefined;
  return fail('invalid_command', `${flag} must be one of ${choices.join(', ')}, not "${value}".`);
}

export function positive(flag: string, value: string | undefined): number | undefined {
  if (value === undefined) return undefined;
  const number = Number(value.replace(/^\$/, ''));
  return number > 0 && number < Infinity
    ? number
    : fail('invalid_command', `${flag} must be a number above zero, not "${value}".`);
}

/** In milliseconds. A bare number is seconds. */
export function duration(flag: string, value: string | undefined): number | undefined {
  if (value === undefined) return undefined;
  const [, amount, unit = 's'] = /^(\d+(?:\.\d+)?)(ms|s|m|h|d)?$/.exec(value) ?? [];
  if (!amount) return fail('invalid_command', `${flag} must be a time such as 30s, 5m, 12h or 7d, not "${value}".`);
  return Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS];
}

export interface ConfigurationFlags {
  model?: string;
  effort?: string;
  permissionMode?: string;
  plan?: boolean;
  budgetTokens?: string;
  budgetUsd?: string;
  notifications?: string;
}

/** The fields of `create` and `configure` that flags have set. The supervisor checks their values. */
export function configuration(given: ConfigurationFlags): Record<string, unknown> {
  const budget: Budget = {
    tokens: positive('--budget-tokens', given.budgetTokens),
    usd: positive('--budget-usd', given.budgetUsd),
  };
  const { model, effort, permissionMode, notifications } = given;
  if (permissionMode === 'plan') fail('invalid_command', 'Plan mode is not a permission mode. Give --plan.');
  const fields = {
    model,
    effort,
    permission_mode: permissionMode,
    plan: given.plan,
    notifications,
    budget: budget.tokens || budget.usd ? budget : undefined,
  };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}
