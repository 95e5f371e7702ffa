import { MAKERS } from '../../src/agent/models';
import { redactor } from '../../src/agent/secrets';
import { UsageError } from '../../src/core/errors';
import { plural } from '../../src/core/text';
import { setting } from '../../src/environment';
import { parentOf, readRun } from '../../src/history/run/runs';
import { readSpans } from '../../src/trace/read';
import { spanOptions } from '../../worker/tracing';
import { groupsOf, Otlp } from '../../worker/tracing/otlp';
import { problemOf } from '../../worker/tracing/outbox';
import { exportSettings } from '../../worker/tracing/settings';
import type { CommonFlags } from '../input/flags';
import { print, printJson } from '../output/terminal';
import { openSession } from '../session';

const UNSET =
  'set OTEL_EXPORTER_OTLP_ENDPOINT to your collector, and do not turn traces off with OTEL_SDK_DISABLED or OTEL_TRACES_EXPORTER.';

const KEYS = ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', ...Object.values(MAKERS).map(({ key }) => key)];

export default async function trace(given: string, flags: CommonFlags): Promise<void> {
  const settings = exportSettings() ?? { problem: UNSET };
  if ('problem' in settings) throw new UsageError(`Cannot send a trace: ${settings.problem}`);
  const { store } = await openSession(flags);
  const view = await readRun(store, given, { text: false });
  const { id } = view.report;
  const parent = parentOf(view);
  if (parent) throw new UsageError(`"${id}" is a subagent, and is part of the trace of "${parent}".`);

  const otlp = new Otlp(settings.protocol);
  const options = spanOptions(redactor(KEYS.map(setting)));
  let spans = 0;
  let traceId: string | undefined;
  for await (const batch of groupsOf(readSpans(store, view.journal.execution, 'run', options))) {
    traceId = batch[0]?.traceId;
    spans += await otlp.send(batch).catch((error) => {
      throw new Error(`The collector did not take the trace: ${problemOf(error)}`);
    });
  }
  if (flags.json) printJson({ id, traceId, spans });
  else if (traceId) print(`Sent ${plural(spans, 'span')} of trace ${traceId}`);
  else print(`${id} has no spans yet. It has some once it ends, waits or rolls over.`);
}
