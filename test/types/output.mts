// What a report's `output` is typed as. These files are compiled against the built package, and never run.
import { defineAgent, type Agent, type AgentClient, type AsJson, type Report } from 'loopfuse';
import { testAgent } from 'loopfuse/testing';
import { runAgent } from 'loopfuse/workflows';
import { z } from 'zod';
import { typeOf } from './same.cjs';

declare const client: AgentClient;
const base = { name: 'a', model: 'claude-sonnet-5-6' };
const counter = defineAgent({ ...base, output: z.object({ n: z.number() }) });

export async function narrowing() {
  for (const report of [
    await client.run(counter, 'Go.'),
    await client.wait<{ n: number }>('id'),
    await runAgent<{ n: number }>({ agent: 'a', task: 'Go.' }),
    (await testAgent(counter, { task: 'Go.', script: ['{}'] })).report,
  ]) {
    // @ts-expect-error A run that has stopped has no output.
    typeOf(report.output.n);
    if (report.status === 'answered') typeOf(report.output.n).is<number>();
    else typeOf(report.output?.n).is<number | undefined>();
  }
  typeOf((await client.run('a', 'Go.')).output).is<unknown>();
  typeOf((await client.run(defineAgent(base), 'Go.')).output).is<unknown>();
}

const date = z.string().transform((text) => new Date(text));
const Tree = z.object({
  on: date,
  get children() {
    return z.array(Tree);
  },
});

export async function transforms() {
  const agent = defineAgent({
    ...base,
    output: z.object({
      date,
      set: z.array(z.string()).transform((tags) => new Set(tags)),
      map: z.string().transform((key) => new Map([[key, 1]])),
      length: z.string().transform((text) => text.length),
      nested: z.object({ dates: z.array(date), pair: z.tuple([date, z.number()]) }),
      optional: date.optional(),
      nullable: date.nullable(),
      branded: z.string().brand<'Id'>(),
      record: z.record(z.string(), date),
      choice: z.enum(['a', 'b']),
      json: z.json(),
      anything: z.unknown(),
      tree: Tree,
    }),
  });
  const tested = await testAgent(agent, { task: 'Go.', script: ['{}'] });
  for (const report of [await client.run(agent, 'Go.'), tested.report]) {
    if (report.status !== 'answered') continue;
    const { output } = report;
    typeOf(output.date).is<string>();
    // @ts-expect-error A Date arrives as text.
    output.date.getTime();
    typeOf(output.set).is<Record<string, never>>();
    typeOf(output.map).is<Record<string, never>>();
    typeOf(output.length).is<number>();
    typeOf(output.nested).is<{ dates: string[]; pair: [string, number] }>();
    typeOf(output.optional).is<string | undefined>();
    typeOf(output.nullable).is<string | null>();
    typeOf(output.branded).is<string & z.$brand<'Id'>>();
    typeOf(output.record['a']).is<string | undefined>();
    typeOf(output.choice).is<'a' | 'b'>();
    typeOf(output.anything).is<unknown>();
    typeOf(output.tree.children[0]!.children[0]!.on).is<string>();
  }
}

export async function onlySome() {
  const optional = defineAgent({ ...base, output: z.object({ on: date.optional() }) });
  typeOf((await client.run(optional, 'Go.')).output?.on).is<string | undefined>();
  const either = defineAgent({ ...base, output: z.object({ on: z.union([date, z.literal('never')]) }) });
  typeOf((await client.run(either, 'Go.')).output?.on).is<string | undefined>();
  const tree = defineAgent({ ...base, output: Tree });
  typeOf((await client.run(tree, 'Go.')).output?.children[0]?.on).is<string | undefined>();
  const json = defineAgent({ ...base, output: z.object({ value: z.json() }) });
  typeOf((await client.run(json, 'Go.')).output!.value).is<z.core.util.JSONType>();
  const nested = defineAgent({ ...base, output: z.custom<{ days: Days }>() });
  const days = (await client.run(nested, 'Go.')).output!.days;
  if (!Array.isArray(days)) typeOf(days).is<string>();
}

type Days = Date | Days[];

export const generic = <Output,>(agent: Agent<Output>): Promise<Report<AsJson<Output>>> =>
  client.run(agent, 'Go.');

export async function reassigned(): Promise<Report> {
  let report = await client.run('a', 'Go.');
  if (report.status === 'stopped') report = await client.show(report.id);
  return report;
}
