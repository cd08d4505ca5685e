/** What must hold before each prompt: the budgets, the limit on requests, and the authority to start the agent. */
import { statOf } from '../../../lib/base/stats.ts';
import type { AgentProgram, Model } from '../../../lib/providers/exchange.ts';
import { outranks, type PermissionMode } from '../../../lib/records/modes.ts';
import type { Requirement } from '../../../lib/records/requirement.ts';
import { admissionOf, refusedInReadOnly } from '../../../lib/rules/acp.ts';
import { authorize } from '../../../lib/rules/approvals.ts';
import { noteDenial } from '../../../lib/rules/calls.ts';
import { effectiveMode } from '../../../lib/rules/effective-mode.ts';
import { charge, reserve } from '../../../lib/rules/reservations.ts';
import { counterHolder, requestLimit } from '../../../lib/rules/workflows.ts';
import type { World } from '../../../lib/rules/world.ts';
import type { AcpHappening } from '../../acp/protocol.ts';
import { awaitPerson } from '../open-call.ts';
import type { SessionRun } from '../session-run.ts';
import type { LaunchTerms } from './live-agents.ts';

export type AgentModel = Model & { program: AgentProgram };

export interface Admitted extends LaunchTerms {
  model: AgentModel;
  mode: PermissionMode;
}

const ADMISSIONS = ['refused', 'asks', 'allowed'];

function requirementOf({ name, command, args, folders }: AgentProgram): Requirement {
  const own = folders.length > 0 ? ', and can change its own settings folder' : '';
  return {
    mode: 'yolo',
    summary: `start the agent ${name}`,
    detail: [command, ...args].join(' '),
    reason: 'it starts another agent, whose process has the network',
    scopes: [{ kind: 'agent', name }],
    gets: [`It runs in the sandbox with the network${own}. It decides by itself when to ask.`],
  };
}

/** Nothing is reserved, since nobody knows what a turn of another agent can cost. */
function spendingProblem(world: World, { session, parts }: SessionRun, model: AgentModel): AcpHappening | undefined {
  const limit = requestLimit(counterHolder(world.tree, session), parts.services.settings.current.limits);
  if (limit) return { type: 'failure', reason: 'limit', detail: limit };
  const priced = { ref: model.ref, cost: model.fixedCost ?? (model.program.reportsCost ? () => 0 : undefined) };
  const reservation = reserve(world, session, priced, 0, 1);
  charge(world, session);
  const detail = reservation.kind === 'exhausted' ? reservation.detail : spentDollars(world, session);
  return detail ? { type: 'failure', reason: 'budget', detail } : undefined;
}

function spentDollars({ tree }: World, session: SessionRun['session']): string | undefined {
  const holder = tree.line(session).find(({ budget, total }) => total.usd >= (budget?.usd ?? Infinity));
  return holder && `The budget of $${holder.budget?.usd} is used up. Raise it, then resume.`;
}

/** Undefined while a person is asked. */
function judge(world: World, run: SessionRun, model: AgentModel): Admitted | AcpHappening | undefined {
  const { session, parts } = run;
  const { tree } = world;
  const call = `${session.id}:start`;
  const mode = effectiveMode(tree, session);
  if (admissionOf(tree, session) === 'refused') return { type: 'failure', detail: refusedInReadOnly(model.ref) };
  if (admissionOf(tree, session) === 'asks' || world.approvals.get(call)?.answer?.allow === false) {
    const requirement = requirementOf(model.program);
    const answer = world.approvals.get(call)?.answer;
    // A parent that may ask can have a child that only reads.
    const request = { requirement, tool: 'agent', call, personOnly: mode === 'read_only' };
    const verdict = authorize(world, session, request, parts.services.settings.current.allow);
    if (verdict.kind === 'denied') {
      noteDenial(world, session, 'agent', model.program.name);
      return { type: 'failure', detail: `${model.ref} was not started. ${verdict.message}` };
    }
    if (verdict.kind !== 'run') return undefined;
    if (answer && !answer.released) world.edit(session).consent = 'approved';
  }
  const rank = (): number => ADMISSIONS.indexOf(admissionOf(tree, session));
  const rankThen = rank();
  // A worktree that was made anew is another folder at the same path.
  const folder = session.folder && statOf(session.folder);
  const place = folder && [folder.ino, folder.birthtimeMs];
  return {
    model,
    mode,
    key: JSON.stringify([model.ref, model.program, session.effort, mode, session.folder, place]),
    hold: () => !outranks(mode, effectiveMode(tree, session)) && rank() >= rankThen,
  };
}

export async function admit(run: SessionRun, model: AgentModel): Promise<Admitted | AcpHappening> {
  for (;;) {
    const verdict = run.decide((world) => spendingProblem(world, run, model) ?? judge(world, run, model));
    if (verdict) return verdict;
    await awaitPerson(run, run.signal);
  }
}
