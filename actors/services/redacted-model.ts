import { extended } from '../../lib/base/extended.ts';
import type { ReplyPart } from '../../lib/records/parts.ts';
import type { Redactor } from '../../lib/secrets/redactor.ts';
import type { RequestReply } from '../gateway/gateway.ts';

/** Everything that goes to a model or comes from one passes through here, and loses brood's own keys. */
export function redactedModel(requestReply: RequestReply, redactor: Redactor): RequestReply {
  /** A signature does not hold for changed text, so it is dropped. */
  const redactPart = (part: ReplyPart): ReplyPart =>
    redactor.holdsKey(part.type === 'call' ? part.input : part.text)
      ? redactor.redact(part.type === 'call' ? part : { type: part.type, text: part.text })
      : part;
  return async (request) => {
    const onWritten = (): void => {
      request.onWritten?.();
      // The first reply probably calls a tool, whose result must be masked. What fails here fails again then.
      redactor.prepare().catch(() => {});
    };
    const result = await requestReply(extended(request, { system: redactor.redact(request.system), onWritten }));
    if (!result.ok) return redactor.redact(result);
    return extended(result, { parts: result.parts.map(redactPart), reason: redactor.redact(result.reason) });
  };
}
