import { snippet } from '../../lib/base/clip.ts';
import { listNames } from '../../lib/changes/failure.ts';
import type { TurnView } from '../../lib/protocol/results.ts';

const FILES_SHOWN = 8;

export function filesOfTurn({ files }: Pick<TurnView, 'files'>): string {
  return listNames(files, FILES_SHOWN);
}

export function titleOfTurn({ opening, rewound }: TurnView): string {
  return `${rewound ? '(rewound) ' : ''}${snippet(opening, 100)}`;
}

export function turnLines(turn: TurnView): string[] {
  const files = turn.files.length > 0 ? [`      ${filesOfTurn(turn).replaceAll('\n', '\\n')}`] : [];
  return [`${String(turn.turn).padStart(4)}  ${titleOfTurn(turn)}`, ...files];
}
